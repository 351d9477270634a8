"""The tables of a report."""

from dataclasses import replace

from harness.analysis.board import Board
from harness.core.records import Run
from harness.metrics import formatting
from harness.views.boards import board_table, context
from harness.views.runs import per_image_records
from harness.views.table import MISSING, Cell, Column, Table, plain_column


def main_table(board: Board) -> Table:
    table = board_table(board, paper=True)
    columns = [column for column in table.columns if any(cell.text for cell in column.cells)]
    return replace(table, columns=columns, notes=["The best is in bold.", *table.notes])


def tests_table(board: Board) -> Table:
    """The evidence behind the first column's marks."""
    metric, ranking = board.metric, board.ranking
    detailed = {column.key: column for column in board_table(board).columns}
    gaps, ps = [], []
    for row in board:
        at = ranking.names.index(row.submission) if row.rank else 0
        gap = float(ranking.differences[at, 0]) if at else None
        p = float(ranking.p[at, 0]) if at and not ranking.untested else None
        gaps.append(Cell(MISSING if gap is None else formatting.signed(gap, metric), {"gap": gap}))
        ps.append(Cell(MISSING if p is None else formatting.p_value(p), {"p_adjusted": p}))
    summaries = [row.summaries[metric.key] for row in board]

    def scores(title: str, name: str, values: list[float | None]) -> Column:
        texts = [MISSING if value is None else formatting.score(value, metric) for value in values]
        return Column(title, [Cell(t, {name: v}) for t, v in zip(texts, values, strict=True)])

    columns = [
        *([] if all(row.rank for row in board) else [detailed["rank"]]),  # says "leaked"
        detailed["submission"],
        scores(formatting.heading(metric), metric.key, [each.value for each in summaries]),
        detailed["ci"],
        scores("SD over seeds", f"{metric.key}_sd_seeds", [each.sd_seeds for each in summaries]),
        Column("Gap to best", gaps),
        Column("Holm p", ps),
        plain_column("Tries", "tries", [row.tries for row in board]),
    ]
    note = (
        "The tests are paired, so they can separate entries whose intervals overlap. "
        "Tries are the versions of an entry that were scored on these images."
    )
    title = f"{metric.label} on {formatting.place(board.cohort)}, against the best entry"
    shown = [column for column in columns if any(cell.text != MISSING for cell in column.cells)]
    return Table(title, shown, [note], context(board.cohort))


def scores_table(board: Board, runs: list[Run]) -> Table:
    """A row for each run and image, in the order given."""
    cells = [
        Cell("", {"submission": run.submission, **record})
        for run in runs
        for record in per_image_records(board.cohort, [run])
    ]
    return Table("Per-image scores", [Column("Image", cells)])
