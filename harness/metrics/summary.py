"""One entry's score on one metric, with its spread and interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.core.records import Cohort, Run
from harness.core.splits import FOLD, folds_of
from harness.metrics.declaration import Metric
from harness.metrics.testable import Testable
from harness.stats import binomial, mean_test
from harness.stats.sides import TINY, widened

Interval = tuple[float, float]


@dataclass(frozen=True)
class Summary:
    metric: Metric
    value: float | None
    """The mean over seeds; None where the metric is undefined on these cases."""
    n: int
    sd: float | None = None
    """Over images: each run's, averaged over seeds. A classifier's metrics have none."""
    sd_seeds: float | None = None
    ci: Interval | None = None
    """95 %, counting seeds and patients."""
    approximate: bool = False
    folds: list[float] | None = None
    """In a cross-validation, each fold's score, where all are defined."""

    def to_json(self) -> dict[str, Any]:
        return {
            "value": self.value,
            "sd": self.sd,
            "sd_seeds": self.sd_seeds,
            "ci": self.ci and list(self.ci),
            "approximate": self.approximate,
        } | ({"folds": self.folds} if self.folds else {})


def testable(cohort: Cohort, runs: Sequence[Run], metric: Metric) -> Testable | None:
    found = metric.testable([run.columns for run in runs], cohort.patients)
    if found is None:
        return None
    too_few, small = (
        why.replace("patient", cohort.cluster) for why in (found.too_few, found.small)
    )
    return replace(found, too_few=too_few, small=small)


def comparable(cohort: Cohort, runs: Sequence[Run], metric: Metric) -> Testable | None:
    """Like `testable`, for a difference between two entries."""
    found, folds = testable(cohort, runs, metric), len(folds_of(cohort.split))
    if found is None or not folds:
        return found
    return replace(found, side=widened(found.side, fold_widening(folds)), right_or_wrong=False)


def fold_widening(folds: int) -> float:
    """Each case also trains the models that score the others, which the cases alone do not show.

    This factor on the variance held the error rate in scripts/simulate.py's refitted models.
    """
    return 1 + 2 / folds


def summarise(
    cohort: Cohort, runs: Sequence[Run], metric: Metric, *, interval: bool = True
) -> Summary:
    """`runs` are replicates of one entry, each of which has the metric."""
    n, each = len(cohort.ids), [metric.value(run.columns) for run in runs]
    if None in each:
        return Summary(metric, None, n)
    values, sd = np.array(each), None
    if n > 1 and metric.per_image:
        sd = sum(float(run.columns[metric.key].std(ddof=1)) for run in runs) / len(runs)
    sd_seeds = float(values.std(ddof=1)) if len(runs) > 1 else None
    evidence = testable(cohort, runs, metric) if interval else None
    summary = Summary(metric, float(values.mean()), n, sd, sd_seeds)
    summary = replace(summary, folds=_by_fold(cohort, runs, metric))
    return _with_interval(summary, evidence) if evidence else summary


def summarise_evidence(evidence: Testable, metric: Metric, n: int) -> Summary:
    """For a mean over several test sets, which has no spread over images."""
    side = evidence.side
    sd_seeds = float(side.by_seed.std(ddof=1)) if side.seeds > 1 else None
    return _with_interval(Summary(metric, side.value, n, sd_seeds=sd_seeds), evidence)


def _by_fold(cohort: Cohort, runs: Sequence[Run], metric: Metric) -> list[float] | None:
    if not (folds := folds_of(cohort.split)):
        return None
    numbers, means = np.array(cohort.groups[FOLD], int), []
    for keep in (numbers == fold.number for fold in folds):
        parts = ({key: column[keep] for key, column in run.columns.items()} for run in runs)
        if not keep.any() or None in (values := list(map(metric.value, parts))):
            return None
        means.append(float(np.array(values).mean()))
    return means


def _with_interval(summary: Summary, evidence: Testable) -> Summary:
    ci = _interval(evidence, summary.metric)
    return replace(summary, ci=ci, approximate=bool(ci and evidence.approximate))


def _interval(evidence: Testable, metric: Metric) -> Interval | None:
    if (
        evidence.side.units < 2
        or min(evidence.side.max_df, *(p.df for p in evidence.side.parts)) < 1
    ):
        return None
    if evidence.too_few and not metric.per_image:
        return None
    if evidence.right_or_wrong:
        return binomial.clopper_pearson(int(evidence.cases.sum()), len(evidence.cases))
    estimate = mean_test.mean(evidence.side)
    if metric.test == "DeLong":
        return estimate.logit_interval()
    if not metric.per_image and estimate.se < TINY:
        return None  # a classifier without one mistake is not known to be perfect
    low, high = np.clip(estimate.interval(), *metric.bounds)
    return float(low), float(high)
