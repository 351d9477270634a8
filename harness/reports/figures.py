"""Which of the leaderboard's figures a report shows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from harness.analysis.board import Board, board
from harness.metrics import formatting
from harness.reports.grid import Grid
from harness.views.figures import boards
from harness.views.figures.by_task import FIGURES, Chart

_MOST_PAIRED = 10


def charts(grid: Grid) -> Iterator[Chart]:
    """Of a table's first metric. For a suite, they are the intervals on each set."""
    for number, key in enumerate(grid.sets, 1):
        results = grid.results.sets[key]
        titled = replace(results, entries=list(map(grid.titled, results.entries)))
        found = _of_board(board(titled, grid.metrics[0].key, others=()))
        if len(grid.sets) == 1:
            yield from found
        else:
            yield from (replace(chart, name=f"{chart.name}-{number}") for chart in islice(found, 1))


def _of_board(board: Board) -> Iterator[Chart]:
    metric, cohort, place = board.metric, board.cohort, formatting.place(board.cohort)
    ranked = [row.entry for row in board if row.rank]
    if any(row.summaries[metric.key].value is not None for row in board):
        caption = f"{metric.label} on {place}, with 95 % intervals{_cut(len(board), boards.MOST)}."
        yield Chart("intervals", caption, boards.interval_plot(board))
    if len(ranked) > 2 and not board.ranking.untested:
        caption = (
            f"Differences in {metric.label} on {place}{_cut(len(ranked), _MOST_PAIRED)}: row minus "
            f"column, in {formatting.difference_unit(metric)}. Coloured cells are significant "
            "after Holm's correction."
        )
        yield Chart("pairs", caption, boards.pairs_matrix(board, _MOST_PAIRED))
    if ranked:
        yield from FIGURES[cohort.task].of_the_best(cohort, ranked[:2], metric)


def _cut(count: int, most: int) -> str:
    return f", for the best {most} entries" if count > most else ""
