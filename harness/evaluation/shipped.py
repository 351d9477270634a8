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
from harness.evaluation.scoring import MaskScorer, ScoredImage
from harness.metrics.prediction import Prediction
from harness.metrics.segmentation import METRICS
from harness.store import shipped


def scored_here(run: Run, cohort: Cohort, cases: Sequence[Case]) -> Run:
    """This takes seconds for each run at native size, so it is done once and cached."""

    def score() -> bytes:
        with TemporaryDirectory() as folder:
            label = f"{run.submission} on {cohort.benchmark}, seed {run.seed}"
            scorer = MaskScorer(cases, Path(folder, "unused"), label)

            def score_image(case: Case) -> ScoredImage:
                mask = shipped.read_mask(run, case.id)
                return scorer.score(case, Prediction.from_mask(mask, case.shape))

            scorer.collect(ordered_map(score_image, cases))
        arrays: dict = scorer.scores.columns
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
