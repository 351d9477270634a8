"""The tables of a suite: entries by test sets, and one entry's scores on all of them."""

from dataclasses import replace

from harness.analysis import verdict_text
from harness.analysis.board import Board, BoardRow
from harness.analysis.ranking import Ranking
from harness.analysis.suite_board import SuiteBoard, SuiteRow
from harness.analysis.suite_results import SuiteResults
from harness.core.text import joined
from harness.metrics import formatting
from harness.metrics.summary import summarise
from harness.views.boards import LETTERS, context, interval_cell, marks_note, name_columns
from harness.views.headlines import shipped_notes
from harness.views.table import (
    LEVEL_MARK,
    MISSING,
    Cell,
    Column,
    Emphasis,
    Table,
    Value,
    plain_column,
)


def suite_table(board: SuiteBoard, *, paper: bool = False, roomy: bool = False) -> Table:
    rows, metric = board.rows, board.metric
    intervals = [interval_cell(row.mean) if row.mean else Cell(MISSING) for row in rows]
    marks = [
        Cell("".join(LETTERS[m] for m in r.marks), {"marks": "; ".join(r.marks)}) for r in rows
    ]
    columns = [
        Column("Rank", [_rank_cell(row) for row in rows], key="rank"),
        *name_columns([(row.submission, row.title) for row in rows], titled=paper or roomy),
        Column("Mean", [_mean_cell(board, row) for row in rows], key="mean"),
        Column("95 % CI", intervals, optional=True, key="ci"),
        *(
            Column(key, [_set_cell(each, row.sets.get(key)) for row in rows], key=f"set:{key}")
            for key, each in board.boards.items()
        ),
        plain_column("Seeds", "seeds", [row.seeds for row in rows]),
        plain_column("Tries", "tries", [row.tries for row in rows], optional=True),
        Column("Marks", marks, numeric=False, key="marks"),
    ]
    subgroup = next(iter(board.boards.values())).subgroup
    title = formatting.place(board.cohort) + (f", {subgroup}" if subgroup else "")
    title += f": {formatting.heading(metric)}, ranked by the mean over {joined(board.ranked_on)}"
    about = {"subgroup": subgroup, "ranked_by": metric.key, "ranked_on": " ".join(board.ranked_on)}
    return Table(title, columns, suite_notes(board, roomy), context(board.cohort) | about)


def choice_table(board: SuiteBoard) -> Table:
    """Checkpoints on a validation split."""
    whole = suite_table(board)
    wanted = ("rank", "submission", "mean", "ci", *(["set"] if len(board.boards) > 1 else []))
    columns = [column for column in whole.columns if column.key.partition(":")[0] in wanted]
    titles = {"submission": "Checkpoint", "mean": formatting.heading(board.metric)}
    columns = [replace(column, title=titles.get(column.key, column.title)) for column in columns]
    notes = [verdict_text.leak(c.entry) for r in board for c in r.sets.values() if c.leaked][:1]
    if board.ranking.level_with_leader:
        notes.append(f"{LEVEL_MARK} Not significantly worse than the best.")
    if board.ranking.names:
        best = board.ranking.names[0]
        notes.append(f"The best is {best}. Score only that one on the test split.")
    title = f"{formatting.place(board.cohort)}: {formatting.cases(board.cohort)}"
    return Table(title, columns, notes)


def emphasis_of(name: str, ranking: Ranking) -> Emphasis:
    if name in ranking.leaders:
        return "best"
    return "level" if name in ranking.level_with_leader else None


def _rank_cell(row: SuiteRow) -> Cell:
    best, worst = row.rank_range or (None, None)
    values = {"rank": row.rank, "rank_best": best, "rank_worst": worst}
    span = row.rank_range and formatting.rank_range(*row.rank_range)
    return Cell(f"{row.rank} ({span})" if span else MISSING, values)


def _mean_cell(board: SuiteBoard, row: SuiteRow) -> Cell:
    key, value = board.metric.key, row.mean.value if row.mean else None
    text = MISSING if value is None else formatting.score(value, board.metric)
    values: dict[str, Value] = {key: value}
    values[f"{key}_sd_seeds"] = row.mean.sd_seeds if row.mean else None
    return Cell(text, values, emphasis_of(row.submission, board.ranking))


def _set_cell(board: Board, row: BoardRow | None) -> Cell:
    name = board.cohort.benchmark
    if not row or (value := row.summaries[board.metric.key].value) is None:
        return Cell(MISSING, {name: None})
    best, worst = row.rank_range or (None, None)
    values = {name: value, f"{name}_rank_best": best, f"{name}_rank_worst": worst}
    text = formatting.score(value, board.metric)
    if row.entry.disqualified:
        text += " (leaked)" if row.leaked else " (truth)"
    elif row.rank_range and not board.ranking.untested:
        text += f" ({formatting.rank_range(*row.rank_range)})"
    return Cell(text, values, "best" if row.rank == 1 else None)


def suite_notes(board: SuiteBoard, roomy: bool = False) -> list[str]:
    cells = [cell for row in board for cell in row.sets.values()]
    notes = [" ".join(_reading_notes(board)), marks_note([row.marks for row in board], roomy)]
    notes += [each.cohort.caveat for each in board.boards.values()]
    notes += [f"{row.submission} has no mean: {row.why_no_mean}." for row in board if not row.mean]
    notes += [f"{budget}." for budget in shipped_notes(cell.entry for cell in cells)]
    notes += [
        f"On {key}, {verdict_text.leak(cell.entry)}"
        for row in board
        for key, cell in row.sets.items()
        if cell.leaked
    ]
    notes += [f"Set aside: {reason}" for reason in board.set_aside.values()]
    return [*filter(None, notes), *board.results.notes]


def _reading_notes(board: SuiteBoard) -> list[str]:
    boards = board.boards
    notes = ["In brackets: the ranks that paired, Holm-adjusted tests at 5 % leave open."]
    if board.ranking.level_with_leader:
        notes.append(f"{LEVEL_MARK} Not significantly worse than the best.")
    if filmed := [key for key, each in boards.items() if each.cohort.cluster == "video"]:
        notes.append(f"On {joined(filmed)} the tests count videos, not frames.")
    untested = {key: each.ranking.untested for key, each in boards.items()}
    untested["the mean"] = board.ranking.untested
    notes += [f"No ranks were tested on {key} ({why})." for key, why in untested.items() if why]
    if repeats := [key for key in boards if key in board.results.repeats]:
        notes.append(f"The images of {joined(repeats)} are in another set too, so no mean has it.")
    if len(board.ranking.names) > 1 and board.scope == "weights":
        notes.append("Training noise was not measured: ranks are about these weights.")
    if any(row.mean and row.mean.approximate for row in board):
        notes.append("Intervals and tests are approximate.")
    return notes


def entry_table(results: SuiteResults, name: str) -> Table:
    """One entry's main metrics on each of its sets."""
    entries, ranking = results.entries_of(name), results.metric()
    wanted = [*results.first.board_columns(ranking), *results.first.secondary_metrics(ranking)]
    metrics = [m for m in dict.fromkeys(wanted) if any(e.has(m) for e in entries.values())]
    columns = [plain_column("Metric", "metric", list(map(formatting.heading, metrics)))]
    for key, entry in entries.items():
        cohort, cells = results.sets[key].cohort, []
        for metric in metrics:
            summary = entry.has(metric) and summarise(cohort, entry.runs, metric, interval=False)
            value = summary.value if summary else None
            text = MISSING if value is None else formatting.score(value, metric)
            cells.append(Cell(text, {key: value}))
        columns.append(Column(key, cells))
    return Table(f"{name} on {formatting.place(results.cohort([]))}", columns)
