"""Scores shipped predictions on the masks that are here, where those are not the ones they had."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.cache import cached
from harness.data.benchmark import Case
from harness.evaluation.scoring import MaskScorer, ScoredImage
from harness.hashing import hash_file
from harness.metrics.prediction import Prediction
from harness.metrics.segmentation import METRICS
from harness.parallel import ordered_map
from harness.store import shipped
from harness.store.records import Run, Sample


def scored_here(run: Run, sample: Sample, cases: Sequence[Case]) -> Run:
    """This takes seconds for each run at native size, so it is done once and cached."""

    def score() -> bytes:
        with TemporaryDirectory() as folder:
            label = f"{run.submission} on {sample.benchmark}, seed {run.seed}"
            scorer = MaskScorer(cases, Path(folder, "unused"), label)

            def score_image(case: Case) -> ScoredImage:
                mask = shipped.read_mask(run, case.id)
                return scorer.score(case, Prediction.from_mask(mask, case.shape))

            scorer.collect(ordered_map(score_image, cases))
        arrays: dict = scorer.scores.columns
        np.savez(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    versions = {key: metric.version for key, metric in METRICS.items()}
    key = hash_file(shipped.masks_path(run)), sample.fingerprint, versions
    columns = dict(np.load(io.BytesIO(cached("shipped", key, score))))
    return replace(
        run,
        benchmark=sample.benchmark,
        fingerprint=sample.fingerprint,
        columns=columns,
        metric_versions={key: version for key, version in versions.items() if key in columns},
    )
