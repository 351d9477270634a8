"""Puts an entry's runs, on any metric, into the form that intervals, verdicts and ranks share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.core.errors import counted
from harness.core.records import Cohort, Run
from harness.metrics.classification import THRESHOLD, ClassMetric, Columns, class_columns
from harness.metrics.declaration import Metric
from harness.stats import bootstrap, jackknife, sides
from harness.stats.mean_test import FEWEST_UNITS

RELIABLE_UNITS = 100
"""A smaller sample may miss the rare failures that decide a mean."""
RELIABLE_PER_CLASS = 30
FEWEST_PER_CLASS = 2

_RIGHT_OR_WRONG = {"accuracy", "sensitivity", "specificity"}
_AT_THRESHOLD = _RIGHT_OR_WRONG | {"precision", "f1"}
_MEANS = _RIGHT_OR_WRONG | {"auc", "brier"}


@dataclass(frozen=True)
class Testable:
    side: sides.Side
    cases: np.ndarray
    """How each case that counts went, averaged over seeds, for wins, ties and losses."""
    approximate: bool
    too_few: str = ""
    """Why these cases allow no test, if they do not."""
    right_or_wrong: bool = False
    """One run of independent cases that score 0 or 1, so exact methods apply."""
    small: str = ""
    """What there is too little of for a reliable test."""


def needs_bootstrap(metric: Metric) -> bool:
    return isinstance(metric, ClassMetric) and metric.family not in _MEANS


def run_values(runs: Sequence[Run], metric: Metric) -> np.ndarray | None:
    """Each run's score, or None where the metric is undefined on these cases."""
    if not isinstance(metric, ClassMetric):
        return np.array([run.columns[metric.key].mean() for run in runs])
    values = [metric.value(run.columns) for run in runs]
    return None if None in values else np.array(values)


def resampled(cohort: Cohort, runs: Sequence[Run], metric: Metric) -> np.ndarray:
    """Seeds × bootstrap resamples of the score. Every entry gets the same resamples."""
    counts = bootstrap.case_counts(len(cohort.ids), cohort.patients)
    if not isinstance(metric, ClassMetric):
        return np.stack([run.columns[metric.key] for run in runs]) @ counts.T / counts.sum(axis=1)
    # A resample that lost a whole class has no score.
    groups = np.stack([group for group in _class_groups(runs[0].columns, metric) if group.any()])
    complete = (counts @ groups.T).all(axis=1)
    counts = counts if complete.all() else counts[complete]
    return np.stack([metric.resampled(run.columns, counts) for run in runs])


def gather(cohort: Cohort, runs: Sequence[Run], metric: Metric) -> Testable | None:
    """None where the metric is undefined on these cases."""
    if isinstance(metric, ClassMetric):
        return _of_classifier(cohort, runs, metric)
    scores = np.stack([run.columns[metric.key] for run in runs])
    side = sides.from_cases(scores, cohort.patients)
    small = _small(side)
    approximate = bool(small) or not metric.calibrated
    return Testable(side, scores.mean(axis=0), approximate, _too_few(cohort, side), small=small)


def _of_classifier(cohort: Cohort, runs: Sequence[Run], metric: ClassMetric) -> Testable | None:
    values = run_values(runs, metric)
    if values is None:
        return None
    labels, patients = runs[0].columns, cohort.patients
    # Seeds × classes × cases, and classes × cases.
    scores = np.array([[_scores(r.columns, metric, c) for c in metric.classes] for r in runs])
    counting = np.array([_counting(labels, metric, name) for name in metric.classes])
    keep = counting.sum(axis=0) > 0

    if needs_bootstrap(metric):
        side = sides.from_bootstrap(values, resampled(cohort, runs, metric), len(keep), patients)
    else:
        pseudo = np.array([_pseudo_values(run, labels, metric, keep) for run in scores])
        side = sides.from_cases(pseudo, None if patients is None else np.array(patients)[keep])

    sizes = [
        sides.independent(int(g.sum()), _among(patients, g)) for g in _class_groups(labels, metric)
    ]
    smallest, unit = min(units for units, _ in sizes), "case" if patients is None else "patient"
    too_few = _too_few(cohort, side)
    if patients is not None or smallest < RELIABLE_PER_CLASS:
        # The variance rests mostly on the rarer class, and so do its degrees of freedom.
        most = min(min(units - 1, df) for units, df in sizes)
        side = replace(side, max_df=max(min(side.max_df, most), 1))
        too_few = too_few or ("one patient has most of a class's images" if most < 1 else "")
    if smallest < FEWEST_PER_CLASS:
        too_few = f"a class has only {counted(smallest, unit)}"
    small = _small(side) or (f"so few {unit}s of a class" if smallest < RELIABLE_PER_CLASS else "")
    exact = len(runs) == len(metric.classes) == 1 and side.units == keep.sum()
    return Testable(
        side,
        cases=(scores.mean(axis=0) * counting).sum(axis=0)[keep] / counting.sum(axis=0)[keep],
        small=small,
        approximate=bool(small) or not metric.calibrated,
        too_few=too_few,
        right_or_wrong=exact and metric.family in _RIGHT_OR_WRONG,
    )


def _among(patients: list[str] | None, group: np.ndarray) -> np.ndarray | None:
    return None if patients is None or not group.any() else np.array(patients)[group]


def _scores(columns: Columns, metric: ClassMetric, name: str) -> np.ndarray:
    positive, probability = class_columns(columns, name)
    if metric.family == "brier":
        return (probability - positive) ** 2
    if metric.family in _AT_THRESHOLD:
        return ((probability > THRESHOLD) == positive).astype(float)
    return jackknife.placements(positive, probability)


def _counting(labels: Columns, metric: ClassMetric, name: str) -> np.ndarray:
    """The cases on which one class's score depends."""
    positive = class_columns(labels, name)[0]
    within = {"sensitivity": positive, "specificity": ~positive}
    return within.get(metric.family, np.ones_like(positive))


def _pseudo_values(
    scores: np.ndarray, labels: Columns, metric: ClassMetric, keep: np.ndarray
) -> np.ndarray:
    """One value per kept case, whose mean is a run's score, from classes × cases."""
    per_class = []
    for row, name in zip(scores[:, keep], metric.classes, strict=True):
        positive = class_columns(labels, name)[0][keep]
        within = _counting(labels, metric, name)[keep]
        groups = (positive, ~positive) if metric.family == "auc" else (within,)
        per_class.append(jackknife.pseudo_values(row, *groups))
    return np.mean(per_class, axis=0)


def _class_groups(labels: Columns, metric: ClassMetric) -> list[np.ndarray]:
    """The positive and the negative cases of each class, where the metric needs them."""
    if metric.family in ("sensitivity", "specificity"):
        return [_counting(labels, metric, name) for name in metric.classes]
    positives = [class_columns(labels, name)[0] for name in metric.classes]
    return positives + [~positive for positive in positives]


def _small(side: sides.Side) -> str:
    return f"under {RELIABLE_UNITS} independent cases" if side.units < RELIABLE_UNITS else ""


def _too_few(cohort: Cohort, side: sides.Side) -> str:
    if side.units < FEWEST_UNITS:
        return f"only {counted(side.units, 'image' if cohort.patients is None else 'patient')}"
    return "one patient has most of the images" if side.max_df < 1 else ""
