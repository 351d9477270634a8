"""One entry's score on one metric, with its spread and interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.core.records import Cohort, Run
from harness.metrics.declaration import Metric
from harness.metrics.testable import Testable
from harness.stats import binomial, mean_test
from harness.stats.sides import TINY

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

    def to_json(self) -> dict[str, Any]:
        return {
            "value": self.value,
            "sd": self.sd,
            "sd_seeds": self.sd_seeds,
            "ci": self.ci and list(self.ci),
            "approximate": self.approximate,
        }


def testable(cohort: Cohort, runs: Sequence[Run], metric: Metric) -> Testable | None:
    return metric.testable([run.columns for run in runs], cohort.patients)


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
    ci = _interval(evidence, metric) if evidence else None
    approximate = bool(ci and evidence and evidence.approximate)
    return Summary(metric, float(values.mean()), n, sd, sd_seeds, ci, approximate)


def _interval(evidence: Testable, metric: Metric) -> Interval | None:
    if evidence.side.units < 2 or evidence.side.max_df < 1:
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
