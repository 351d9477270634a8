"""The leaderboard of one benchmark."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import TYPE_CHECKING, Any

from harness.analysis import subsets, verdict_text
from harness.analysis.entries import Entry, Results
from harness.analysis.pair_test import pair_test
from harness.analysis.ranking import Ranking, rank
from harness.core.records import Cohort
from harness.core.result import Result, flattened
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.summary import Summary, summarise

if TYPE_CHECKING:
    from harness.analysis.suite_board import SuiteRow

MARKS = {
    "leaked": "trained on scored images, so not ranked",
    "undeclared": "may have trained on scored images",
    "equals truth": "predictions equal the ground truth, so not ranked",
    "warned": "predictions look wrong and were scored as given; see `harness show`",
    "resized": "predictions were resized to the ground truth",
    "single-run": "one training seed",
    "shipped": "came with the package",
    "imported": "scored in another workspace",
    "not isolated": "the model ran outside a sandbox",
}


@dataclass(frozen=True)
class BoardRow:
    submission: str
    rank: int | None
    rank_range: tuple[int, int] | None
    seeds: int
    tries: int
    leaked: int | None
    """Scored images in the training data; None where that is undeclared."""
    marks: list[str]
    """Keys of MARKS."""
    parameters: int | None
    latency_ms: float | None
    summaries: dict[str, Summary] = field(repr=False)
    """Of those of the board's columns that the entry has."""
    unseen: Summary | None = field(repr=False)
    """A leaked entry's score on the images that it did not train on, where they are known."""
    entry: Entry = field(repr=False)


@dataclass(frozen=True, repr=False)
class Board(Result):
    results: Results
    """Narrowed to the subgroup, if there is one."""
    metric: Metric
    columns: list[Metric]
    """The ranking metric, and a few to show beside it."""
    subgroup: str | None
    rows: list[BoardRow]
    """Ranked entries from the best down, then the unranked."""
    ranking: Ranking
    """The all-pairs matrix of the ranked entries."""
    set_aside: dict[str, str]
    """Entries that cannot be listed, each with the reason and what to run."""

    @property
    def cohort(self) -> Cohort:
        return self.results.cohort

    @property
    def scope(self) -> str:
        """Whether training noise was measured, in the words of a verdict."""
        return "method" if any(row.rank and row.seeds > 1 for row in self) else "weights"

    def __iter__(self) -> Iterator[BoardRow]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> BoardRow:
        return self.rows[position]

    def __repr__(self) -> str:
        lines = [f"{formatting.place(self.cohort)}, by {formatting.heading(self.metric)}"]
        for row in self:
            value = row.summaries[self.metric.key].value
            score = "undefined" if value is None else formatting.score(value, self.metric)
            lines.append(f"{row.rank or '–':>3}  {score:>6}  {row.submission}")
        return "\n".join(lines)

    def to_json(self) -> list[dict[str, Any]]:
        """Every metric of every row. Only the columns' intervals are worth a bootstrap."""
        metrics = self.results.metrics.values()
        return [
            {
                "submission": row.submission,
                "title": row.entry.title,
                "benchmark": self.cohort.benchmark,
                "split": self.cohort.split,
                "synthetic": self.cohort.synthetic,
                "subgroup": self.subgroup,
                "n": len(self.cohort.ids),
                "ranked_by": self.metric.key,
                "rank": row.rank,
                "rank_range": row.rank_range and list(row.rank_range),
                "seeds": row.seeds,
                "tries": row.tries,
                "leaked": row.leaked,
                "unseen": row.unseen and {"n": row.unseen.n, **row.unseen.to_json()},
                "marks": row.marks,
                "parameters": row.parameters,
                "latency_ms": row.latency_ms,
                "metrics": {
                    m.key: self._summary(row, m).to_json() for m in metrics if row.entry.has(m)
                },
            }
            for row in self
        ]

    def records(self) -> list[dict[str, Any]]:
        records = []
        for row in self:
            low, high = row.summaries[self.metric.key].ci or (None, None)
            scores = {key: summary.value for key, summary in row.summaries.items()}
            records.append(
                standing_of(row, row.entry.title) | scores | {"ci_low": low, "ci_high": high}
            )
        return records

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """For a logger: each entry's score."""
        return flattened({r.submission: r.summaries[self.metric.key].value for r in self}, prefix)

    def _summary(self, row: BoardRow, metric: Metric) -> Summary:
        return row.summaries.get(metric.key) or summarise(
            self.cohort, row.entry.runs, metric, interval=metric.test != "bootstrap"
        )


def standing_of(row: "BoardRow | SuiteRow", title: str) -> dict[str, Any]:
    best, worst = row.rank_range or (None, None)
    ranks = {"rank": row.rank, "rank_best": best, "rank_worst": worst}
    facts = {"seeds": row.seeds, "tries": row.tries, "marks": "; ".join(row.marks)}
    return {"submission": row.submission, "title": title} | ranks | facts


def board(
    results: Results,
    metric: str | None = None,
    subgroup: str | None = None,
    others: Sequence[str] | None = None,
) -> Board:
    """`subgroup` is written "diagnosis=melanoma", or "melanoma" where that is unambiguous.

    `others` are the metrics to show beside the ranking one, if not the usual.
    """
    chosen = results.metric(metric)
    if subgroup is not None:
        subgroup, keep = subsets.find_subgroup(results.cohort, subgroup)
        results = subsets.restrict(results, keep)
    ranking, columns = rank(results, chosen), results.board_columns(chosen)
    if others is not None:
        columns = list(dict.fromkeys([chosen, *map(results.metric, others)]))
    order = {name: position for position, name in enumerate(ranking.names)}
    rows = [
        _row(results.cohort, entry, columns, ranking, order.get(entry.name))
        for entry in sorted(results.entries, key=lambda e: (order.get(e.name, len(order)), e.name))
        if entry.has(chosen)
    ]
    lacking = {e.name: e.why_lacking(chosen) for e in results.entries if not e.has(chosen)}
    return Board(results, chosen, columns, subgroup, rows, ranking, results.set_aside | lacking)


def _row(
    cohort: Cohort, entry: Entry, columns: list[Metric], ranking: Ranking, position: int | None
) -> BoardRow:
    rest = subsets.unseen(cohort, [entry]) if entry.leaked else None
    latencies = [ms for run in entry.runs if (ms := run.provenance.get("latency_ms")) is not None]
    return BoardRow(
        submission=entry.name,
        rank=None if position is None else ranking.ranks[position],
        rank_range=None if position is None else ranking.ranges[position],
        seeds=len(entry.runs),
        tries=entry.tries,
        leaked=entry.leak.count if entry.leak else None,
        marks=marks(entry),
        parameters=entry.runs[0].provenance.get("parameters"),
        latency_ms=mean(latencies) if latencies else None,
        summaries={m.key: summarise(cohort, entry.runs, m) for m in columns if entry.has(m)},
        unseen=summarise(rest.cohort, rest.entries[0].runs, columns[0]) if rest else None,
        entry=entry,
    )


def marks(entry: Entry) -> list[str]:
    origins = {run.origin for run in entry.runs}
    applies = {
        "leaked": entry.leaked,
        "undeclared": entry.leak is None,
        "equals truth": entry.equals_truth,
        "warned": any(run.warnings for run in entry.runs),
        "resized": any(run.provenance.get("resized") for run in entry.runs),
        "single-run": len(entry.runs) == 1,
        "shipped": "shipped" in origins,
        "imported": "imported" in origins,
        "not isolated": any(not run.provenance.get("isolated", True) for run in entry.runs),
    }
    return [mark for mark in MARKS if applies[mark]]


def standing(results: Results, name: str) -> str:
    """Where an entry stands against the leader or, if it leads, against the runner-up."""
    entry, metric, place = results.entry(name), results.metric(), formatting.place(results.cohort)
    if not entry.has(metric):
        return entry.why_lacking(metric)
    if entry.equals_truth:
        return f"{name} is listed on {place} but not ranked: its {entry.disqualified}."
    if entry.leaked:
        return _leaked_standing(results.cohort, entry, metric)
    ranking = rank(results, metric)
    if name not in ranking.names:
        return f"{name} is not ranked on {place}: {metric.label} is {ranking.untested}."
    if len(ranking.names) == 1:
        alone = f"{name} is the only ranked entry on {place} so far, and so the leader."
        return " ".join([alone, *verdict_text.reservations([entry])])

    position = ranking.names.index(name)
    rival = results.entry(ranking.names[0 if position else 1])
    test = pair_test(results.cohort, entry, rival, metric)
    role = f"{'the leader' if position else 'the runner-up'}, {rival.name},"
    span = formatting.rank_range(*ranking.ranges[position])
    said = [
        f"{name} ranks {ranking.ranks[position]} of {len(ranking.names)} (rank range {span}).",
        verdict_text.finding(test, name, role, place),
        *verdict_text.caveats(test, entry, rival),
        *verdict_text.reservations([entry, rival]),
        *verdict_text.against_the_board(test, name, rival.name, ranking),
    ]
    return " ".join(said)


def _leaked_standing(cohort: Cohort, entry: Entry, metric: Metric) -> str:
    said = [verdict_text.leak(entry), f"It is listed on {formatting.place(cohort)} but not ranked."]
    rest = subsets.unseen(cohort, [entry])
    if rest and (value := summarise(rest.cohort, rest.entries[0].runs, metric).value) is not None:
        said.append(
            f"On the other {len(rest.cohort.ids):,} its {formatting.stated(value, metric)}."
        )
    return " ".join(said)
