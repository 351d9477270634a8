"""Dice and Jaccard as other papers average them: for comparison, never for ranking."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.core.records import Run

LABELS = {
    "per_image": "per image at native size",
    "pooled": "pixels pooled over the test set",
    "resized_256": "both masks resized to 256 × 256",
    "two_class": "mean of lesion and background",
    "sweep": "mean over 256 thresholds (mDice)",
}


def conventions(runs: Sequence[Run], overlap: str = "dice") -> dict[str, float]:
    """The overlap ("dice" or "jaccard") under each convention that all runs allow, over seeds."""
    each = [_of_run(run.columns, overlap) for run in runs]
    shared = [key for key in LABELS if all(key in values for values in each)]
    return {key: float(np.mean([values[key] for values in each])) for key in shared}


def _of_run(columns: Mapping[str, np.ndarray], overlap: str) -> dict[str, float]:
    weight = {"dice": 2, "jaccard": 1}[overlap]

    def score(agreed: np.ndarray, wrong: np.ndarray) -> float:
        total = weight * agreed + wrong
        return float(np.where(total > 0, weight * agreed / np.maximum(total, 1), 1).mean())

    tp, wrong = columns["tp"], columns["fp"] + columns["fn"]
    values = {
        "per_image": score(tp, wrong),
        "pooled": score(tp.sum(), wrong.sum()),
        "resized_256": score(columns["tp_256"], columns["fp_256"] + columns["fn_256"]),
        "two_class": (score(tp, wrong) + score(columns["tn"], wrong)) / 2,
    }
    if f"{overlap}_sweep" in columns:
        values["sweep"] = float(columns[f"{overlap}_sweep"].mean())
    return values
