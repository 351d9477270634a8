"""Metrics of a classifier, for each class and as the mean over classes.

Every formula takes a matrix of case counts, one row per resample, so that the plain score and a
whole bootstrap come from the same code. Inside a formula, NaN stands for "undefined".
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from harness.metrics.declaration import Metric

THRESHOLD = 0.5

Columns = Mapping[str, np.ndarray]
Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""(is each case positive, its probability, resamples × cases of counts) → a value per resample."""


@dataclass(frozen=True, kw_only=True)
class ClassMetric(Metric):
    family: str
    """The key without its class, such as "auc"."""
    formula: Formula = field(compare=False, repr=False)
    classes: tuple[str, ...] = ()
    """The classes averaged over: one, or all of the benchmark's."""

    def value(self, columns: Columns) -> float | None:
        """A run's score, or None where it is undefined."""
        once_each = np.ones_like(columns[f"label_{self.classes[0]}"])[None]
        score = self.resampled(columns, once_each)[0]
        return None if np.isnan(score) else float(score)

    def resampled(self, columns: Columns, counts: np.ndarray) -> np.ndarray:
        """The score when each case counts as often as a row of `counts` says; NaN if undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = [self.formula(*class_columns(columns, name), counts) for name in self.classes]
        return np.mean(scores, axis=0)


def class_columns(columns: Columns, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Whether each case belongs to the class, and the probability predicted for that."""
    return columns[f"label_{name}"] == 1, columns[f"probability_{name}"]


def _reaching(
    thresholds: np.ndarray, among: np.ndarray, p: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many of the cases `among` are at or above each threshold, and how many there are."""
    cases = np.flatnonzero(among)
    cases = cases[np.argsort(-p[cases])]
    running = np.zeros((len(counts), len(cases) + 1))
    np.cumsum(counts.take(cases, axis=1), axis=1, out=running[:, 1:])
    return running.take(np.searchsorted(-p[cases], -thresholds, "right"), axis=1), running[:, -1]


def _thresholds(positive: np.ndarray, p: np.ndarray) -> np.ndarray:
    """From the highest down, the start of the curve and the points where sensitivity rises."""
    return np.append(np.inf, np.unique(p[positive])[::-1])


def _auc(positive: np.ndarray, p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    thresholds = _thresholds(positive, p)
    tp, positives = _reaching(thresholds, positive, p, counts)
    fp, negatives = _reaching(thresholds[1:], ~positive, p, counts)
    above, _ = _reaching(np.nextafter(thresholds[1:], np.inf), ~positive, p, counts)
    misordered = (np.diff(tp) * (fp + above) / 2).sum(axis=1)  # a tie counts half
    return 1 - misordered / (positives * negatives)


def _average_precision(positive: np.ndarray, p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    thresholds = _thresholds(positive, p)
    tp, positives = _reaching(thresholds, positive, p, counts)
    fp, negatives = _reaching(thresholds, ~positive, p, counts)
    precision = tp / np.maximum(tp + fp, 1)
    area = (np.diff(tp) * precision[:, 1:]).sum(axis=1) / positives
    return np.where(negatives > 0, area, np.nan)


def _specificity_at(
    percent: int, positive: np.ndarray, p: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    thresholds = _thresholds(positive, p)
    tp, positives = _reaching(thresholds, positive, p, counts)
    fp, negatives = _reaching(thresholds, ~positive, p, counts)
    first = np.argmax(100 * tp >= percent * positives[:, None], axis=1)
    return np.where(positives > 0, 1 - fp[np.arange(len(fp)), first] / negatives, np.nan)


def _share(hits: np.ndarray, among: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return counts @ (hits * among) / (counts @ among)


def _accuracy(positive: np.ndarray, p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return _share((p > THRESHOLD) == positive, np.ones_like(p), counts)


def _sensitivity(positive: np.ndarray, p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return _share(p > THRESHOLD, positive, counts)


def _specificity(positive: np.ndarray, p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return _share(p <= THRESHOLD, ~positive, counts)


def _precision(positive: np.ndarray, p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    share = _share(positive, p > THRESHOLD, counts)
    return np.where(np.isnan(share) & (counts @ positive > 0), 0.0, share)


def _f1(positive: np.ndarray, p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    called = p > THRESHOLD
    return 2 * (counts @ (called & positive)) / (counts @ called + counts @ positive)


def _brier(positive: np.ndarray, p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return _share((p - positive) ** 2, np.ones_like(p), counts)


def _family(key: str, label: str, definition: str, empty: str, formula: Formula) -> ClassMetric:
    return ClassMetric(
        key=key, family=key, label=label, definition=definition, empty_rule=empty, formula=formula
    )


_NEEDS_BOTH = "undefined without both positive and negative cases"
_FAMILIES = [
    replace(_family("auc", "AUC", "Area under the ROC curve", _NEEDS_BOTH, _auc), calibrated=True),
    _family(
        "ap",
        "AP",
        "Average precision: precision at each threshold, weighted by the recall gained",
        _NEEDS_BOTH,
        _average_precision,
    ),
    _family("accuracy", "Accuracy", "(TP + TN) / all cases, at p > 0.5", "", _accuracy),
    _family(
        "sensitivity",
        "Sensitivity",
        "TP / (TP + FN), at p > 0.5",
        "undefined without positive cases",
        _sensitivity,
    ),
    _family(
        "specificity",
        "Specificity",
        "TN / (TN + FP), at p > 0.5",
        "undefined without negative cases",
        _specificity,
    ),
    _family(
        "precision",
        "Precision",
        "TP / (TP + FP), at p > 0.5",
        "nothing predicted: 0, or undefined if no case is positive either",
        _precision,
    ),
    _family(
        "f1",
        "F1",
        "2TP / (2TP + FP + FN), at p > 0.5",
        "undefined if no case is positive or predicted so",
        _f1,
    ),
    *(
        _family(
            f"specificity_at_{percent}",
            f"Specificity at {percent} % sensitivity",
            f"Specificity at the first ROC point whose sensitivity reaches {percent} %",
            _NEEDS_BOTH,
            partial(_specificity_at, percent),
        )
        for percent in (82, 89, 95)
    ),
    replace(
        _family("brier", "Brier score", "Mean squared error of the probabilities", "", _brier),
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
