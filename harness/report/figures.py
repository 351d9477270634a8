"""Which of the leaderboard's figures a report shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import plotly.graph_objects as go

from harness.analysis.board import Board
from harness.analysis.curves import class_curve
from harness.metrics import formatting
from harness.views.figures import boards, curves, entries, pairs

_MOST_PAIRED = 10


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: go.Figure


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
    best = ranked[:2]
    names = " and ".join(entry.name for entry in best)
    for number, name in enumerate(cohort.classes, 1):
        lines = {e.name: [c for run in e.runs if (c := class_curve(run, name))] for e in best}
        if any(lines.values()):
            caption = f"ROC curves of {names} for {name} on {place}, with a line for each seed."
            yield Chart(f"roc-{number}", caption, curves.roc_plot(lines))
    if cohort.task == "segmentation" and best:
        caption = f"{metric.label} of {names} on each image of {place}"
        caption += ", averaged over seeds." if any(len(e.runs) > 1 for e in best) else "."
        if len(best) == 2:
            yield Chart(
                "per-image", caption, pairs.paired_scatter(cohort, best[0], best[1], metric)
            )
        else:
            yield Chart("per-image", caption, entries.distribution_plot(best[0], metric))


def _cut(count: int, most: int) -> str:
    return f", for the best {most} entries" * (count > most)
