"""Which of the leaderboard's figures a report shows."""

from collections.abc import Iterator

from harness.analysis.board import Board
from harness.metrics import formatting
from harness.views.figures import boards
from harness.views.figures.by_task import FIGURES, Chart

_MOST_PAIRED = 10


def charts(board: Board) -> Iterator[Chart]:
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
