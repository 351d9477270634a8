"""One test of two entries, on one metric and one set of cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from harness.analysis.entries import Entry
from harness.core.errors import counted
from harness.core.records import Cohort
from harness.metrics.declaration import Metric
from harness.metrics.summary import Interval, comparable
from harness.metrics.testable import Testable
from harness.stats import binomial, mean_test
from harness.stats.mean_test import ALPHA, FEWEST_DIFFERENCES
from harness.stats.multiple import holm
from harness.stats.sides import TINY

Outcome = Literal["better", "worse", "inconclusive", "equivalent"]

UNDEFINED = "undefined with one class only"


@dataclass(frozen=True, kw_only=True)
class PairTest:
    metric: Metric
    n: int
    subgroup: str | None = None
    values: tuple[float, float] | None = None
    difference: float | None = None
    """A minus B, whichever direction is better."""
    wins: int = 0
    ties: int = 0
    losses: int = 0
    untested: str = ""
    """Why there is no test, if there is none."""
    test: str | None = None
    ci: Interval | None = None
    se: float | None = None
    df: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    """By Holm, for a row of a table of tests. The verdict then follows this one."""
    detectable: float | None = None
    """The smallest true difference that this test would find with 80 % power."""
    approximate: bool = False
    small: str = ""
    """What there is too little of to show equivalence."""
    ci_90: Interval | None = None
    margin: float | None = None

    @property
    def significant(self) -> bool:
        p = self.p if self.p_adjusted is None else self.p_adjusted
        return p is not None and p < ALPHA

    @property
    def within_margin(self) -> bool:
        if self.margin is None or self.ci_90 is None or self.small:
            return False
        return -self.margin < self.ci_90[0] and self.ci_90[1] < self.margin

    @property
    def verdict(self) -> Outcome:
        """About A."""
        if self.significant and self.difference:
            return "better" if (self.difference > 0) == self.metric.higher_is_better else "worse"
        return "equivalent" if self.within_margin else "inconclusive"

    def record(self) -> dict[str, Any]:
        (a, b), (low, high) = (pair or (None, None) for pair in (self.values, self.ci))
        about = {"metric": self.metric.key, "subgroup": self.subgroup, "n": self.n}
        sizes = {"a": a, "b": b, "difference": self.difference, "ci_low": low, "ci_high": high}
        outcome = {"p": self.p, "p_adjusted": self.p_adjusted, "verdict": self.verdict}
        return {**about, **sizes, **outcome, "approximate": self.approximate}

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in PairTest.__dataclass_fields__}
        plain = {name: list(v) if isinstance(v, tuple) else v for name, v in fields.items()}
        return plain | {
            "metric": self.metric.key,
            "untested": self.untested or None,
            "small": bool(self.small),
            "within_margin": None if self.margin is None else self.within_margin,
            "verdict": self.verdict,
        }


def pair_test(
    cohort: Cohort, a: Entry, b: Entry, metric: Metric, margin: float | None = None
) -> PairTest:
    first, second = comparable(cohort, a.runs, metric), comparable(cohort, b.runs, metric)
    blank = PairTest(metric=metric, n=len(cohort.ids), margin=margin)
    return carried_out(blank, first, second, a.disqualified or b.disqualified)


def carried_out(
    blank: PairTest, first: Testable | None, second: Testable | None, disqualified: str = ""
) -> PairTest:
    """A test that has only its metric, size and margin, filled in from both sides' evidence."""
    metric = blank.metric
    if first is None or second is None:
        return replace(blank, untested=UNDEFINED)

    gains = (first.cases - second.cases) * (1 if metric.higher_is_better else -1)
    wins, losses = int((gains > TINY).sum()), int((gains < -TINY).sum())
    described = replace(
        blank,
        values=(first.side.value, second.side.value),
        difference=first.side.value - second.side.value,
        wins=wins,
        ties=len(gains) - wins - losses,
        losses=losses,
    )
    if disqualified:
        return replace(described, untested=f"not tested: {disqualified}")
    if first.too_few:
        return replace(described, untested=f"too few to test: {first.too_few}")
    if wins + losses == 0:
        return replace(described, p=1.0, untested="too few to test: identical on every image")
    if wins + losses < FEWEST_DIFFERENCES:
        reason = f"they differ on only {counted(wins + losses, 'image')}"
        return replace(described, untested=f"too few to test: {reason}")

    estimate = mean_test.difference(first.side, second.side)
    exact = first.right_or_wrong and second.right_or_wrong
    interval = partial(binomial.mcnemar_interval, wins, losses, len(gains))
    return replace(
        described,
        test="exact McNemar test" if exact else _test_name(metric),
        ci=interval() if exact else estimate.interval(),
        ci_90=interval(1 - 2 * ALPHA) if exact else estimate.interval(1 - 2 * ALPHA),
        p=float(binomial.mcnemar_p(wins, losses)) if exact else estimate.p,
        se=estimate.se,
        df=None if exact else estimate.df,
        detectable=estimate.detectable(),
        approximate=first.approximate,
        small=first.small,
    )


def _test_name(metric: Metric) -> str:
    if metric.test == "bootstrap":
        return "paired bootstrap"
    if metric.test == "DeLong":
        return "paired t-test on DeLong pseudo-values"
    return "paired t-test"


def adjusted(table: Sequence[PairTest]) -> list[PairTest]:
    """The rows of one table, with Holm's adjustment over those that were tested."""
    p = iter(holm([row.p for row in table if row.test and row.p is not None]))
    return [replace(row, p_adjusted=float(next(p))) if row.test else row for row in table]
