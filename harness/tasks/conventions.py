"""Dice and Jaccard as other papers average them: for comparison, never for ranking."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.core.records import Run
from harness.metrics.pooled import POOLED

LABELS = {
    "per_image": "per image at native size",
    "pooled": "pixels pooled over the test set",
    "resized_256": "both masks resized to 256 × 256",
    "two_class": "mean of lesion and background",
    "sweep": "mean over 256 thresholds (mDice, mIoU)",
}


def conventions(runs: Sequence[Run], overlap: str = "dice") -> dict[str, float]:
    """The overlap ("dice" or "jaccard") under each convention that all runs allow, over seeds."""
    each = [_of_run(run.columns, overlap) for run in runs]
    shared = [key for key in LABELS if all(key in values for values in each)]
    return {key: float(np.mean([values[key] for values in each])) for key in shared}


def _of_run(columns: Mapping[str, np.ndarray], overlap: str) -> dict[str, float]:
    pooled = POOLED[f"pooled_{overlap}"]

    def per_image(**counts: np.ndarray) -> float:
        return float(pooled.case_scores({**columns, **counts}).mean())

    values = {
        "per_image": per_image(),
        "pooled": pooled.value(columns),
        "resized_256": per_image(**{name: columns[f"{name}_256"] for name in ("tp", "fp", "fn")}),
        "two_class": (per_image() + per_image(tp=columns["tn"])) / 2,
    }
    if f"{overlap}_sweep" in columns:
        values["sweep"] = float(columns[f"{overlap}_sweep"].mean())
    return values
