"""Metrics of a classifier, for each class and as the mean over classes.

Every formula takes the counts of the cases in each resample, so that the plain score and a
whole bootstrap come from the same code. Inside a formula, NaN stands for "undefined".
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from harness.metrics.class_metric import THRESHOLD, ClassMetric, Formula
from harness.stats.bootstrap import Counts


def _reaching(
    thresholds: np.ndarray, among: np.ndarray, p: np.ndarray, counts: Counts
) -> tuple[np.ndarray, np.ndarray]:
    """How many of the cases `among` are at or above each threshold, and how many there are."""
    first_reached = np.searchsorted(-thresholds, -p[among])
    running = counts.in_bins(among, first_reached, len(thresholds) + 1).cumsum(axis=1)
    return running[:, :-1], running[:, -1]


def _thresholds(positive: np.ndarray, p: np.ndarray) -> np.ndarray:
    """From the highest down, the start of the curve and the points where sensitivity rises."""
    return np.append(np.inf, np.unique(p[positive])[::-1])


def _auc(positive: np.ndarray, p: np.ndarray, counts: Counts) -> np.ndarray:
    thresholds = _thresholds(positive, p)
    tp, positives = _reaching(thresholds, positive, p, counts)
    fp, negatives = _reaching(thresholds[1:], ~positive, p, counts)
    above, _ = _reaching(np.nextafter(thresholds[1:], np.inf), ~positive, p, counts)
    misordered = (np.diff(tp) * (fp + above) / 2).sum(axis=1)  # a tie counts half
    return 1 - misordered / (positives * negatives)


def _average_precision(positive: np.ndarray, p: np.ndarray, counts: Counts) -> np.ndarray:
    thresholds = _thresholds(positive, p)
    tp, positives = _reaching(thresholds, positive, p, counts)
    fp, negatives = _reaching(thresholds, ~positive, p, counts)
    precision = tp / np.maximum(tp + fp, 1)
    area = (np.diff(tp) * precision[:, 1:]).sum(axis=1) / positives
    return np.where(negatives > 0, area, np.nan)


def _specificity_at(
    percent: int, positive: np.ndarray, p: np.ndarray, counts: Counts
) -> np.ndarray:
    thresholds = _thresholds(positive, p)
    tp, positives = _reaching(thresholds, positive, p, counts)
    fp, negatives = _reaching(thresholds, ~positive, p, counts)
    first = np.argmax(100 * tp >= percent * positives[:, None], axis=1)
    return np.where(positives > 0, 1 - fp[np.arange(len(fp)), first] / negatives, np.nan)


def _share(hits: np.ndarray, among: np.ndarray, counts: Counts) -> np.ndarray:
    return counts @ (hits * among) / (counts @ among)


def _accuracy(positive: np.ndarray, p: np.ndarray, counts: Counts) -> np.ndarray:
    return _share((p > THRESHOLD) == positive, np.ones_like(p), counts)


def _sensitivity(positive: np.ndarray, p: np.ndarray, counts: Counts) -> np.ndarray:
    return _share(p > THRESHOLD, positive, counts)


def _specificity(positive: np.ndarray, p: np.ndarray, counts: Counts) -> np.ndarray:
    return _share(p <= THRESHOLD, ~positive, counts)


def _precision(positive: np.ndarray, p: np.ndarray, counts: Counts) -> np.ndarray:
    share = _share(positive, p > THRESHOLD, counts)
    return np.where(np.isnan(share) & (counts @ positive > 0), 0.0, share)


def _f1(positive: np.ndarray, p: np.ndarray, counts: Counts) -> np.ndarray:
    called = p > THRESHOLD
    return 2 * (counts @ (called & positive)) / (counts @ called + counts @ positive)


def _brier(positive: np.ndarray, p: np.ndarray, counts: Counts) -> np.ndarray:
    return _share((p - positive) ** 2, np.ones_like(p), counts)


def _family(key: str, label: str, definition: str, formula: Formula, **more: Any) -> ClassMetric:
    more = {"empty_rule": "undefined without both positive and negative cases"} | more
    return ClassMetric(
        key=key, family=key, label=label, definition=definition, formula=formula, **more
    )


def _of_decisions(
    key: str, definition: str, empty: str, formula: Formula, **more: Any
) -> ClassMetric:
    label, definition = key.capitalize(), f"{definition}, at p > 0.5"
    return _family(key, label, definition, formula, empty_rule=empty, decides=True, **more)


_FAMILIES = [
    _family("auc", "AUC", "Area under the ROC curve", _auc, test="DeLong", calibrated=True),
    _family(
        "ap",
        "AP",
        "Average precision: precision at each threshold, weighted by the recall gained",
        _average_precision,
    ),
    _of_decisions("accuracy", "(TP + TN) / all cases", "", _accuracy, test="right-or-wrong"),
    _of_decisions(
        "sensitivity",
        "TP / (TP + FN)",
        "undefined without positive cases",
        _sensitivity,
        test="right-or-wrong",
        among="positives",
    ),
    _of_decisions(
        "specificity",
        "TN / (TN + FP)",
        "undefined without negative cases",
        _specificity,
        test="right-or-wrong",
        among="negatives",
    ),
    _of_decisions(
        "precision",
        "TP / (TP + FP)",
        "nothing predicted: 0, or undefined if no case is positive either",
        _precision,
    ),
    _of_decisions(
        "f1", "2TP / (2TP + FP + FN)", "undefined if no case is positive or predicted so", _f1
    ),
    *(
        _family(
            f"specificity_at_{percent}",
            f"Specificity at {percent} % sensitivity",
            f"Specificity at the first ROC point whose sensitivity reaches {percent} %",
            partial(_specificity_at, percent),
        )
        for percent in (82, 89, 95)
    ),
    _family(
        "brier",
        "Brier score",
        "Mean squared error of the probabilities",
        _brier,
        empty_rule="",
        test="per-case",
        higher_is_better=False,
    ),
]


def metrics(classes: Sequence[str]) -> dict[str, ClassMetric]:
    """`<metric>` is the mean over classes, and `<metric>_<class>` is one class's."""
    means = [replace(family, classes=tuple(classes)) for family in _FAMILIES]
    singles = [
        replace(
            family, key=f"{family.key}_{name}", label=f"{family.label} ({name})", classes=(name,)
        )
        for name in classes
        for family in _FAMILIES
    ]
    return {metric.key: metric for metric in means + singles}
