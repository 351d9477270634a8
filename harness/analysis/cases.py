"""How entries did on single images: the best, the worst, and where two of them differ."""

from collections.abc import Sequence

import numpy as np

from harness.analysis.entries import Entry
from harness.metrics.classification import ClassMetric
from harness.metrics.declaration import Metric

PROBABILITY_ERROR = Metric(
    key="error",
    label="Error",
    definition="the largest gap between a class's label and its probability",
    higher_is_better=False,
)


def case_metric(metric: Metric) -> Metric:
    """What `case_scores` measures. One image has no AUC, so a classifier's error stands in."""
    return PROBABILITY_ERROR if isinstance(metric, ClassMetric) else metric


def case_scores(entry: Entry, metric: Metric) -> np.ndarray:
    """One value an image, averaged over seeds."""
    if not isinstance(metric, ClassMetric):
        return entry.matrix(metric.key).mean(axis=0)
    errors = [
        np.abs(entry.matrix(f"label_{name}") - entry.matrix(f"probability_{name}")).mean(axis=0)
        for name in metric.classes
    ]
    return np.max(errors, axis=0)


def worst_first(scores: np.ndarray, metric: Metric) -> np.ndarray:
    """The positions of `case_scores`, or of their differences, in that order."""
    return np.argsort(scores if case_metric(metric).higher_is_better else -scores, kind="stable")


def best_of(entries: Sequence[Entry], metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    """Each image's best score and which entry has it. Where even that is poor, all fail."""
    scores = np.stack([case_scores(entry, metric) for entry in entries])
    who = scores.argmax(axis=0) if case_metric(metric).higher_is_better else scores.argmin(axis=0)
    return scores[who, np.arange(len(who))], who


def differing_most(a: Entry, b: Entry, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the images that A wins and of those that B wins, the widest gap first."""
    gaps = case_scores(a, metric) - case_scores(b, metric)
    gains = gaps if case_metric(metric).higher_is_better else -gaps
    order = np.argsort(-np.abs(gains), kind="stable")
    return order[gains[order] > 0], order[gains[order] < 0]


def lesion_shares(entry: Entry) -> np.ndarray:
    """The fraction of each image that the true lesion covers."""
    counts = entry.runs[0].columns
    lesion = counts["tp"] + counts["fn"]
    return lesion / (lesion + counts["fp"] + counts["tn"])
