"""Whether a gain between two single runs would outlast training both again."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from harness.analysis.entries import Entry, Results
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.summary import comparable
from harness.metrics.testable import Testable
from harness.stats.mean_test import ALPHA, SEEDS_TO_LEND, difference_with_noise


@dataclass(frozen=True)
class SeedNoise:
    sd: float
    """Between the seeds of the shipped entries."""
    ci: tuple[float, float]
    p: float

    def sentence(self, metric: Metric) -> str:
        outcome = "would also stand" if self.p < ALPHA else "would not stand"
        return (
            f"If both vary between seeds as the shipped entries do (SD "
            f"{formatting.amount(self.sd, metric)}), the difference {outcome} as a claim about the "
            f"methods (95 % interval {formatting.signed_interval(self.ci, metric)}, "
            f"{formatting.p_equals(self.p)})."
        )


def lends_noise(entry: Entry) -> bool:
    return entry.is_shipped and len(entry.runs) >= SEEDS_TO_LEND


def borrow_seed_noise(results: Results, a: Entry, b: Entry, metric: Metric) -> SeedNoise | None:
    """None unless both are single runs, and shipped entries measure the spread between seeds."""
    lenders = [entry for entry in results.entries if lends_noise(entry) and entry.has(metric)]
    if not lenders or len(a.runs) > 1 or len(b.runs) > 1:
        return None
    return seed_noise_of([comparable(results.cohort, e.runs, metric) for e in (a, b, *lenders)])


def seed_noise_of(gathered: Sequence[Testable | None]) -> SeedNoise:
    """From the evidence of A, of B and of those that lend their noise."""
    first, second, *others = (evidence.side for evidence in gathered if evidence)
    estimate = difference_with_noise(first, second, others)
    variances = [side.seeds * side.seed_variance for side in others]
    sd = fmean(variances, [side.seeds - 1 for side in others]) ** 0.5
    return SeedNoise(sd, estimate.interval(), estimate.p)
