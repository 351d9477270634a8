"""The qualitative figure: predicted and true outlines on cases that no author picked."""

import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from harness.analysis.board import Board
from harness.analysis.cases import worst_first
from harness.benchmarks.benchmark import all_benchmarks
from harness.core.errors import HarnessError
from harness.core.records import Run
from harness.metrics import formatting
from harness.report import drawing
from harness.store.predictions import has_predictions
from harness.views.figures.theme import shortened
from harness.views.overlays import CONTOUR_KEY, preview

_MOST_ENTRIES = 4
_QUANTILES = {"best": 1, "upper quartile": 0.75, "median": 0.5, "lower quartile": 0.25, "worst": 0}


def drawable_runs(board: Board) -> list[Run]:
    """The first run of each of the best entries, where its masks and the truth are here."""
    here = all_benchmarks().get(board.cohort.benchmark)
    if not here or not here.is_ready(board.cohort.split):
        return []
    runs = [row.entry.runs[0] for row in board]
    return [run for run in runs if has_predictions(run)][:_MOST_ENTRIES]


def overlay_grid(board: Board) -> tuple[str, dict[str, bytes]]:
    """The caption, and the picture by file type."""
    cohort, metric = board.cohort, board.metric
    if not (runs := drawable_runs(board)):
        raise HarnessError(
            f"Overlays need predicted masks and the data of {cohort.benchmark} in this workspace. "
            "Leave out --images."
        )
    order = worst_first(np.mean([run.columns[metric.key] for run in runs], axis=0), metric)
    rows = {int(order[round(q * (len(order) - 1))]): name for name, q in _QUANTILES.items()}
    cases = all_benchmarks()[cohort.benchmark].cases(cohort.split)
    pictures = [[preview(cases[at], run).contours() for run in runs] for at in rows]
    heights = [row[0].shape[0] / row[0].shape[1] for row in pictures]
    side = min(drawing.WIDTH_IN / len(runs), 5.6 / sum(heights))

    with drawing.styled():
        size = max(side * len(runs) + 0.3, 2.2), side * sum(heights) + 0.2 * len(rows) + 0.5
        figure = Figure(figsize=size)
        grid = figure.subplots(len(rows), len(runs), squeeze=False, height_ratios=heights)
        for line, row, (at, name) in zip(grid, pictures, rows.items(), strict=True):
            line[0].set_ylabel(name)
            for axes, picture, run in zip(line, row, runs, strict=True):
                axes.imshow(picture)
                axes.set(xticks=[], yticks=[], frame_on=False)
                axes.set_xlabel(formatting.score(run.columns[metric.key][at], metric), labelpad=1)
        for axes, run in zip(grid[0], runs, strict=True):
            axes.set_title(textwrap.fill(shortened(run.submission), 18), size="medium")
        key = [Patch(color=tuple(np.divide(c, 255)), label=k) for k, c in CONTOUR_KEY.items()]
        figure.legend(handles=key, loc="outside lower center", ncols=2)
        files = {kind: drawing.saved(figure, kind) for kind in ("pdf", "jpg")}
    caption = (
        f"Images of {formatting.place(cohort)}, chosen by rule from best to worst by the mean "
        f"{metric.label} of the entries shown. Under each is its {formatting.heading(metric)}"
        + (", for the entry's first seed" if any(row.seeds > 1 for row in board) else "")
        + f". From the top: {', '.join(cohort.ids[at] for at in rows)}."
    )
    return caption, files
