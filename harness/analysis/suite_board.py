"""The leaderboard of a suite: entries by test sets, ranked by their mean over some of those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.analysis.board import MARKS, Board, BoardRow, board, standing_of
from harness.analysis.pair_test import UNDEFINED
from harness.analysis.ranking import Ranking, rank_evidence
from harness.analysis.suite_results import SuiteResults
from harness.core.records import Cohort
from harness.core.result import Result, flattened
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.summary import Summary, summarise_evidence


@dataclass(frozen=True)
class SuiteRow:
    submission: str
    rank: int | None
    rank_range: tuple[int, int] | None
    mean: Summary | None = field(repr=False)
    why_no_mean: str
    sets: dict[str, BoardRow] = field(repr=False)
    """Its row on the board of each set that it has."""

    @property
    def title(self) -> str:
        return next(iter(self.sets.values())).entry.title

    @property
    def seeds(self) -> int:
        return min(row.seeds for row in self.sets.values())

    @property
    def tries(self) -> int:
        return max(row.tries for row in self.sets.values())

    @property
    def marks(self) -> list[str]:
        return [mark for mark in MARKS if any(mark in row.marks for row in self.sets.values())]


@dataclass(frozen=True, repr=False)
class SuiteBoard(Result):
    results: SuiteResults
    metric: Metric
    ranked_on: list[str]
    boards: dict[str, Board]
    rows: list[SuiteRow]
    """Ranked entries from the best down, then the unranked."""
    ranking: Ranking

    @property
    def cohort(self) -> Cohort:
        return self.results.cohort(self.ranked_on)

    @property
    def set_aside(self) -> dict[str, str]:
        return {n: why for each in self.boards.values() for n, why in each.set_aside.items()}

    @property
    def scope(self) -> str:
        return "method" if any(row.rank and row.seeds > 1 for row in self) else "weights"

    def __iter__(self) -> Iterator[SuiteRow]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> SuiteRow:
        return self.rows[position]

    def __repr__(self) -> str:
        lines = [f"{formatting.place(self.cohort)}, by mean {formatting.heading(self.metric)}"]
        for row in self:
            value = row.mean.value if row.mean else None
            score = "–" if value is None else formatting.score(value, self.metric)
            lines.append(f"{row.rank or '–':>3}  {score:>6}  {row.submission}")
        return "\n".join(lines)

    def records(self) -> list[dict[str, Any]]:
        return [
            standing_of(row, row.title)
            | {"mean": row.mean.value if row.mean else None}
            | {key: each.summaries[self.metric.key].value for key, each in row.sets.items()}
            for row in self
        ]

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """For a logger: each entry's mean."""
        return flattened({row.submission: row.mean.value for row in self if row.mean}, prefix)

    def to_json(self) -> list[dict[str, Any]]:
        cohort = self.cohort
        each = {key: {r["submission"]: r for r in b.to_json()} for key, b in self.boards.items()}
        return [
            {
                "submission": row.submission,
                "title": row.title,
                "benchmark": cohort.benchmark,
                "split": cohort.split,
                "synthetic": cohort.synthetic,
                "n": len(cohort.ids),
                "ranked_by": self.metric.key,
                "ranked_on": self.ranked_on,
                "rank": row.rank,
                "rank_range": row.rank_range and list(row.rank_range),
                "unranked": row.why_no_mean or None,
                "seeds": row.seeds,
                "tries": row.tries,
                "marks": row.marks,
                "metrics": {self.metric.key: row.mean.to_json()} if row.mean else {},
                "benchmarks": [each[key][row.submission] for key in row.sets],
            }
            for row in self
        ]


def suite_board(
    results: SuiteResults,
    metric: str | None = None,
    subgroup: str | None = None,
    over: Sequence[str] = (),
) -> SuiteBoard:
    """`over` names the sets whose mean ranks it, if not the suite's usual ones."""
    chosen, ranked_on = results.metric(metric), results.chosen(over) or results.ranked_on
    boards = {key: board(each, chosen.key, subgroup, ()) for key, each in results.sets.items()}
    results = replace(results, sets={key: each.results for key, each in boards.items()})
    cells: dict[str, dict[str, BoardRow]] = defaultdict(dict)
    for key, each in boards.items():
        for row in each:
            cells[row.submission][key] = row
    reasons = {name: results.why_no_mean(name, ranked_on, chosen) for name in cells}
    evidence = {n: results.evidence(n, ranked_on, chosen) for n in cells if not reasons[n]}
    ranking, n = rank_evidence(evidence, chosen), len(results.cohort(ranked_on).ids)
    rows = [
        SuiteRow(name, rank, span, summarise_evidence(found, chosen, n), "", cells[name])
        for name, rank, span in zip(ranking.names, ranking.ranks, ranking.ranges, strict=True)
        if (found := evidence[name])
    ]
    for name in sorted(cells.keys() - {*ranking.names}):
        why = reasons[name] or f"{chosen.label} is {UNDEFINED}"
        rows.append(SuiteRow(name, None, None, None, why, cells[name]))
    return SuiteBoard(results, chosen, ranked_on, boards, rows, ranking)
