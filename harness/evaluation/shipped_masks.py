"""Scores shipped predictions on the masks that are here, where those are not the ones they had."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.core.cache import cached
from harness.core.hashing import hash_file
from harness.core.parallel import ordered_map
from harness.core.records import Cohort, Run
from harness.data.case import Case
from harness.metrics.prediction import Prediction
from harness.metrics.segmentation import METRICS
from harness.store import shipped
from harness.tasks.registry import task_of
from harness.tasks.task import Predictions, PredictionSource, Scoring


def scored_here(run: Run, cohort: Cohort, cases: Sequence[Case]) -> Run:
    """This takes seconds for each run at native size, so it is done once and cached."""

    def predictions() -> Predictions:
        yield from ordered_map(
            lambda case: (case, Prediction.from_mask(shipped.read_mask(run, case.id), case.shape)),
            cases,
        )

    def score() -> bytes:
        with TemporaryDirectory() as folder:
            label = f"{run.submission} on {cohort.benchmark}, seed {run.seed}"
            scoring = Scoring(cases, label, Path(folder, "unused"))
            arrays: dict = task_of(cohort).score(PredictionSource(predictions), scoring).columns
        np.savez(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    versions = {key: metric.version for key, metric in METRICS.items()}
    key = hash_file(shipped.masks_path(run)), cohort.fingerprint, versions
    columns = dict(np.load(io.BytesIO(cached("shipped", key, score))))
    return replace(
        run,
        benchmark=cohort.benchmark,
        fingerprint=cohort.fingerprint,
        columns=columns,
        metric_versions={key: version for key, version in versions.items() if key in columns},
    )
