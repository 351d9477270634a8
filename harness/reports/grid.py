"""The numbers of one table: each row's score in each column, and the tests among those rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from harness.analysis.board import MARKS, marks
from harness.analysis.entries import Entry, distinct_titles
from harness.analysis.pair_test import PairTest, adjusted, carried_out
from harness.analysis.ranking import Ranking, rank_evidence
from harness.analysis.suite_results import SuiteResults
from harness.core.errors import HarnessError, unknown
from harness.core.records import Cohort
from harness.core.text import joined
from harness.metrics.declaration import Metric
from harness.metrics.summary import Summary, summarise, summarise_evidence
from harness.reports.paper import COSTS, MEAN, PaperTable, Style

Block = str
"""The name of a test set, or `MEAN`."""


@dataclass(frozen=True)
class Measure:
    """One column. Its tests are one family, of the rows that it shows and no others."""

    summaries: dict[str, Summary]
    ranking: Ranking
    tests: dict[str, PairTest]
    """Against the table's chosen row, if it has one."""


@dataclass(frozen=True)
class Grid:
    spec: PaperTable
    style: Style
    results: SuiteResults
    _measures: dict[tuple[Block, str], Measure] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.spec.entries:
            self.results.check_has(name)
        for metric in self.metrics:
            entries = [e for key in self.sets for e in self.results.sets[key].entries]
            if not any(entry.has(metric) for entry in entries):
                raise HarnessError(entries[0].why_lacking(metric))

    @cached_property
    def metrics(self) -> list[Metric]:
        keys = (key for key in self.spec.columns if key not in COSTS)
        return list(dict.fromkeys(map(self.results.metric, keys)))

    @cached_property
    def sets(self) -> list[str]:
        had = [key for key, results in self.results.sets.items() if results.entries]
        for key in self.spec.sets or ():
            if key not in had:
                raise unknown(f"set of {self.results.name} that these entries have", key, had)
        return list(dict.fromkeys(self.spec.sets or had))

    @cached_property
    def mean_over(self) -> list[str]:
        """Empty where the table has no mean."""
        if self.spec.mean_over is not None:
            chosen = self.results.chosen(self.spec.mean_over)
        else:
            chosen = self.results.ranked_on if {*self.results.ranked_on} <= {*self.sets} else []
        return chosen if len(chosen) > 1 else []

    @property
    def blocks(self) -> list[Block]:
        return [*self.sets, *([MEAN] if self.mean_over else [])]

    @property
    def main_block(self) -> Block:
        """The one whose evidence is shown in full."""
        return MEAN if self.mean_over else self.sets[0]

    @property
    def cohorts(self) -> list[Cohort]:
        used = dict.fromkeys([*self.sets, *self.mean_over])
        return [self.results.sets[key].cohort for key in used]

    @property
    def cohort(self) -> Cohort:
        """For naming the place."""
        return self.cohorts[0] if len(self.cohorts) == 1 else self.results.cohort(self.sets)

    @cached_property
    def entries(self) -> dict[str, list[Entry]]:
        """By name and in the order of the rows: the entry on each of its sets that counts."""
        used = {cohort.benchmark for cohort in self.cohorts}
        found = {name: self.results.entries_of(name) for name in self.spec.entries}
        for name, each in found.items():
            if used.isdisjoint(each):
                raise HarnessError(f"{name} has none of the sets of the table '{self.spec.name}'.")
        return {name: [e for key, e in each.items() if key in used] for name, each in found.items()}

    @cached_property
    def titles(self) -> dict[str, str]:
        rows = (row for row in self.spec.rows if row.entry)
        return distinct_titles({r.entry: r.title or self.entries[r.entry][0].title for r in rows})

    def spoken(self, *blocks: Block) -> str:
        """As the table calls them, for a sentence."""
        return joined(["the mean" if b == MEAN else self.spec.headings.get(b, b) for b in blocks])

    def marks(self, name: str) -> list[str]:
        return [mark for mark in MARKS if any(mark in marks(e) for e in self.entries[name])]

    @cached_property
    def with_mark(self) -> dict[str, list[str]]:
        """The titles of the rows that have each mark."""
        marked = {title: self.marks(name) for name, title in self.titles.items()}
        return {mark: [title for title, own in marked.items() if mark in own] for mark in MARKS}

    @cached_property
    def by_seeds(self) -> dict[int, list[str]]:
        """The titles of the rows that have each number of seeds, the largest number first."""
        counts = {title: self.seeds(name) for name, title in self.titles.items()}
        numbers = sorted(set(counts.values()), reverse=True)
        return {k: [title for title, count in counts.items() if count == k] for k in numbers}

    def seeds(self, name: str) -> int:
        return min(len(entry.runs) for entry in self.entries[name])

    def tries(self, name: str) -> int:
        return max(entry.tries for entry in self.entries[name])

    def measure(self, block: Block, metric: Metric) -> Measure:
        if (block, metric.key) not in self._measures:
            self._measures[block, metric.key] = self._measured(block, metric)
        return self._measures[block, metric.key]

    def _measured(self, block: Block, metric: Metric) -> Measure:
        results, over = self.results, self.mean_over if block == MEAN else [block]
        names = [name for name in self.entries if not results.why_no_mean(name, over, metric)]
        evidence = {name: results.evidence(name, over, metric) for name in names}
        n = len(results.cohort(over).ids)
        if block == MEAN:
            summaries = {k: summarise_evidence(e, metric, n) for k, e in evidence.items() if e}
        else:
            cohort, entries = results.sets[block].cohort, results.sets[block].entries
            summaries = {
                e.name: summarise(cohort, e.runs, metric) for e in entries if e.has(metric)
            }
        ranking, against, tests = rank_evidence(evidence, metric), self.spec.against, {}
        if against in evidence:
            blank, others = (
                PairTest(metric=metric, n=n),
                [name for name in names if name != against],
            )
            found = adjusted(
                [carried_out(blank, evidence[name], evidence[against]) for name in others]
            )
            tests = dict(zip(others, found, strict=True))
        return Measure(summaries, ranking, tests)

    def titled(self, entry: Entry) -> Entry:
        """For text and figures that call entries by their names."""
        title = self.titles[entry.name]
        return replace(entry, name=title, runs=[replace(run, title=title) for run in entry.runs])
