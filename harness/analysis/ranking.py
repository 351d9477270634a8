"""Orders the entries that may be ranked, and tests every pair of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from harness.analysis.entries import Results
from harness.analysis.pair_test import UNDEFINED
from harness.metrics.declaration import Metric
from harness.metrics.summary import comparable
from harness.metrics.testable import Testable
from harness.stats import multiple
from harness.stats.bootstrap import competition_ranks
from harness.stats.mean_test import ALPHA


@dataclass(frozen=True)
class Ranking:
    """Every list and both axes of every matrix run from the best entry to the worst."""

    names: list[str]
    ranks: list[int]
    ranges: list[tuple[int, int]]
    differences: np.ndarray
    """Row minus column."""
    p: np.ndarray
    """Holm-adjusted over all pairs; 1 where a pair cannot be tested."""
    untested: str = ""
    """Why no pair was tested, if none was."""

    def separates(self, a: str, b: str) -> bool:
        return bool(self.p[self.names.index(a), self.names.index(b)] < ALPHA)

    @property
    def leaders(self) -> list[str]:
        return [name for name, rank in zip(self.names, self.ranks, strict=True) if rank == 1]

    @property
    def level_with_leader(self) -> list[str]:
        """The others that are not significantly worse than the best, where that was tested."""
        if self.untested or not self.names:
            return []
        rows = zip(self.names, self.ranks, self.p[0], strict=True)
        return [name for name, rank, p in rows if rank > 1 and p >= ALPHA]


def rank(results: Results, metric: Metric) -> Ranking:
    """Disqualified entries, and those without the metric, take no part."""
    eligible = [entry for entry in results.entries if entry.has(metric) and not entry.disqualified]
    gathered = {entry.name: comparable(results.cohort, entry.runs, metric) for entry in eligible}
    return rank_evidence(gathered, metric)


def rank_evidence(gathered: Mapping[str, Testable | None], metric: Metric) -> Ranking:
    found = {name: evidence for name, evidence in gathered.items() if evidence}
    if not found:
        untested = UNDEFINED if gathered else ""
        return Ranking([], [], [], np.zeros((0, 0)), np.ones((0, 0)), untested)

    sign = 1 if metric.higher_is_better else -1
    names = sorted(found, key=lambda name: (-sign * found[name].side.value, name))
    evidence = [found[name] for name in names]
    values = np.array([each.side.value for each in evidence])
    differences = values[:, None] - values
    too_few = evidence[0].too_few
    p = np.ones_like(differences) if too_few else multiple.holm_pairs(_unadjusted(evidence))
    ranges = multiple.rank_ranges((p < ALPHA) & (sign * differences > 0))
    return Ranking(
        names,
        ranks=competition_ranks(sign * values).tolist(),
        ranges=[(best, worst) for best, worst in ranges.tolist()],
        differences=differences,
        p=p,
        untested=too_few and f"too few to test: {too_few}",
    )


def _unadjusted(evidence: list[Testable]) -> np.ndarray:
    cases = np.stack([each.cases for each in evidence])
    if all(each.right_or_wrong for each in evidence):
        p = multiple.all_pairs_mcnemar(cases)
    else:
        p = multiple.all_pairs([each.side for each in evidence])
    return np.where(multiple.differ_enough(cases), p, 1.0)


def cliques(p: np.ndarray) -> list[tuple[int, int]]:
    """The first and last position of each longest stretch of a ranking with no pair told apart."""
    found: list[tuple[int, int]] = []
    last = 0
    for first in range(len(p)):
        reached = last = max(last, first)
        while last + 1 < len(p) and (p[last + 1, first : last + 1] >= ALPHA).all():
            last += 1
        if last > reached:
            found.append((first, last))
    return found
