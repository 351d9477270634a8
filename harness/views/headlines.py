"""One-line summaries: who leads a board, and what training an entry had."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from harness.analysis.board import Board, BoardRow
from harness.analysis.entries import Entry, distinct_titles
from harness.analysis.suite_board import SuiteBoard, SuiteRow
from harness.core.errors import counted, listed
from harness.core.text import joined
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.summary import Summary


def titles_of(board: Board | SuiteBoard) -> dict[str, str]:
    if isinstance(board, Board):
        return board.results.titles
    return distinct_titles({row.submission: row.title for row in board})


def summary_of(row: BoardRow | SuiteRow, metric: Metric) -> Summary | None:
    return row.summaries[metric.key] if isinstance(row, BoardRow) else row.mean


def who_leads(board: Board | SuiteBoard) -> str:
    ranking, titles = board.ranking, titles_of(board)
    if not ranking.names:
        return f"No entry is ranked: {ranking.untested or 'none is eligible'}."
    best = summary_of(board[0], board.metric)
    score = formatting.stated((best and best.value) or 0, board.metric)
    score = score if isinstance(board, Board) else f"mean {score}"
    first = [titles[name] for name in ranking.leaders]
    leaders = joined(first) if len(first) <= 3 else listed(first, 3)
    if len(ranking.names) == 1:
        return f"{leaders} is the only ranked entry: its {score}."
    verb = "leads: its" if len(ranking.leaders) == 1 else "share the lead: their"
    lead = f"{leaders} {verb} {score}."
    if ranking.untested:
        return f"{lead} The lead was not tested ({ranking.untested})."
    if level := [titles[name] for name in ranking.level_with_leader]:
        return f"{lead} Not significantly worse: {listed(level, 3)}."
    if len(ranking.leaders) < len(ranking.names):
        return f"{lead} Every other ranked entry is significantly worse."
    return lead


def training_budget(entry: Entry, *, timed: bool = True) -> str:
    """What one seed cost, where the harness trained it. Early stopping makes seeds differ."""
    records = [record for run in entry.runs if (record := run.provenance.get("training"))]
    if not records:
        return "training budget not recorded" if entry.is_shipped else ""
    epochs, first = sorted(record["epochs"] for record in records), records[0]
    fewest = f"{epochs[0]:,}–" if epochs[0] < epochs[-1] else ""
    size = " at {} × {}".format(*first["input_size"]) if first["input_size"] else ""
    cost = ""
    if timed and all("seconds" in record for record in records):
        seconds = round(sum(record["seconds"] for record in records) / len(records))
        cost = f", {timedelta(seconds=seconds)} a seed on {first['hardware']}"
    return (
        f"{fewest}{counted(epochs[-1], 'epoch')} of {counted(first['images'], 'image')}{size}, "
        f"recipe {first['recipe']}{cost}"
    )


def shipped_notes(entries: Iterable[Entry]) -> list[str]:
    """Whoever beats a shipped entry, and their readers, should know how it was made."""
    budgets: dict[str, dict[str, None]] = defaultdict(dict)
    caveats: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in (entry for entry in entries if entry.is_shipped):
        provenance = entry.runs[0].provenance
        if "source" not in provenance:
            budgets[training_budget(entry, timed=False)][entry.name] = None
        for text in filter(None, (provenance.get("source"), provenance.get("caveat"))):
            caveats[text][entry.name] = None
    said = [f"Training of {', '.join(names)}: {budget}" for budget, names in budgets.items()]
    return said + [f"{', '.join(names)}: {caveat}" for caveat, names in caveats.items()]
