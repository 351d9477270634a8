"""ROC and precision-recall curves, and confusion matrices."""

from dataclasses import dataclass

import numpy as np

from harness.core.records import Run
from harness.metrics.class_metric import THRESHOLD, class_columns
from harness.metrics.multiclass import decisions
from harness.metrics.segmentation import sweep


@dataclass(frozen=True)
class Curve:
    """A point for each threshold, from one that nothing reaches down to one that all do."""

    fpr: np.ndarray
    recall: np.ndarray
    precision: np.ndarray
    """The first point, where nothing is predicted, repeats the second."""

    @property
    def prevalence(self) -> float:
        return float(self.precision[-1])


def class_curve(run: Run, name: str, keep: np.ndarray | slice = slice(None)) -> Curve | None:
    """None without both positive and negative cases."""
    positive, probability = (column[keep] for column in class_columns(run.columns, name))
    _, levels = np.unique(probability, return_inverse=True)
    return _curve(np.stack([np.bincount(levels, among) for among in (~positive, positive)]))


def pixel_curve(histograms: np.ndarray) -> Curve | None:
    """From a run's cases × 2 × 256 histograms. Every image weighs the same, whatever its size."""
    return _curve((histograms / histograms.sum(axis=(1, 2), keepdims=True)).sum(axis=0))


def _curve(histogram: np.ndarray) -> Curve | None:
    """From the weight of negatives and of positives at each level, the lowest first."""
    if not histogram.any(axis=1).all():
        return None
    false, true = sweep(histogram[:, histogram.any(axis=0)])
    precision = true / (true + false)
    return Curve(
        fpr=np.append(0, false / false[-1]),
        recall=np.append(0, true / true[-1]),
        precision=np.append(precision[0], precision),
    )


def confusion(runs: list[Run], name: str) -> np.ndarray:
    """[[TP, FN], [FP, TN]] of one class against the rest, as the mean over seeds."""
    matrices = []
    for run in runs:
        positive, probability = class_columns(run.columns, name)
        called = probability > THRESHOLD
        matrices.append([[(t & c).sum() for c in (called, ~called)] for t in (positive, ~positive)])
    return np.mean(matrices, axis=0)


def whole_confusion(runs: list[Run], classes: list[str]) -> np.ndarray:
    """Truth × decision, as the mean over seeds. The last column counts ties."""
    truth = np.argmax([class_columns(runs[0].columns, name)[0] for name in classes], axis=0)
    counts = np.zeros((len(classes), len(classes) + 1))
    for run in runs:
        np.add.at(counts, (truth, decisions(run.columns, classes)), 1 / len(runs))
    return counts
