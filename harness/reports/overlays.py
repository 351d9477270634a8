"""The qualitative figure: each case's image, its truth, and what each method predicted."""

import textwrap
from typing import NamedTuple

import matplotlib.figure
import numpy as np
from matplotlib.patches import Patch

from harness.analysis.cases import worst_first
from harness.benchmarks.benchmark import all_benchmarks
from harness.core.errors import HarnessError, listed, unknown
from harness.core.records import Run
from harness.core.text import joined
from harness.data.case import Case
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.reports import captions, drawing, numbers
from harness.reports.grid import Grid
from harness.reports.paper import Figure
from harness.store.predictions import has_predictions
from harness.views.figures.theme import shortened
from harness.views.overlays import CONTOUR_KEY, preview, with_run

_RULES = {
    "spread": "spread evenly from the best to the worst by the mean {} of the methods shown",
    "worst": "with the worst mean {} of the methods shown",
    "best": "with the best mean {} of the methods shown",
    "differing": "on which the methods shown differ most in {}",
}


class _Line(NamedTuple):
    """One row of the figure."""

    benchmark: str
    case: Case
    runs: list[Run]
    """The first seed of each method."""
    scores: list[float]


def drawable(grid: Grid) -> dict[str, dict[str, Run]]:
    """For each set whose truth is here, the first run of each entry that keeps its masks."""
    known, found = all_benchmarks(), {}
    for key in grid.sets:
        results = grid.results.sets[key]
        if key in known and known[key].is_ready(results.cohort.split):
            runs = {e.name: e.runs[0] for e in results.entries if has_predictions(e.runs[0])}
            found[key] = {name: runs[name] for name in grid.entries if name in runs}
    return {key: runs for key, runs in found.items() if runs}


def overlay_grid(grid: Grid, figure: Figure) -> tuple[str, dict[str, bytes]]:
    """The caption, and the picture by file type."""
    available, metric = drawable(grid), grid.metrics[0].of_one_case
    possible = [name for name in grid.entries if any(name in runs for runs in available.values())]
    if not possible or not {*figure.entries} <= {*possible}:
        raise HarnessError(
            f"The figure needs the data of {grid.results.name} in this workspace, and the "
            f"predicted masks of {listed(figure.entries or ['a row of the first table'])}. It can "
            f"show: {listed(possible) or 'none'}."
        )
    names = list(dict.fromkeys(figure.entries or possible))
    metric = (
        metric
        if all(e.has(metric) for n in names for e in grid.entries[n])
        else grid.results.metric()
    )
    lines = _lines(
        grid,
        {k: [r[n] for n in names] for k, r in available.items() if {*names} <= r.keys()},
        metric,
    )
    chosen = _named(lines, figure.cases) if figure.cases else _by_rule(lines, figure, metric)
    how = "chosen by the authors" if figure.cases else _RULES[figure.rule].format(metric.label)
    seeds = ", for the first seed" if any(grid.seeds(name) > 1 for name in names) else ""
    caption = f"Images of {formatting.place(grid.cohort)}, {how}. "
    caption += f"The numbers are {numbers.heading(metric)}{seeds}."
    titles = [grid.titles[name] + captions.raised(grid, name) for name in names]
    return caption, _drawn(grid, chosen, titles, figure.draw == "contours", metric)


def _lines(grid: Grid, runs_on: dict[str, list[Run]], metric: Metric) -> list[_Line]:
    if not runs_on:
        raise HarnessError("The figure's entries share no test set. Choose others under `entries`.")
    lines = []
    for key, runs in runs_on.items():
        cases = all_benchmarks()[key].cases(grid.cohort.split)
        scores = np.stack([metric.case_scores(run.columns) for run in runs], axis=1).tolist()
        lines += [_Line(key, case, runs, each) for case, each in zip(cases, scores, strict=True)]
    return lines


def _named(lines: list[_Line], wanted: list[str]) -> list[_Line]:
    chosen = []
    for name in wanted:
        found = [
            each for each in lines if name in (each.case.id, f"{each.benchmark}/{each.case.id}")
        ]
        if not found:
            raise unknown("image", name, (each.case.id for each in lines))
        if len(found) > 1:
            choices = [f"{each.benchmark}/{name}" for each in found]
            raise HarnessError(f"{joined(choices)} are each called {name}. Name one of them so.")
        chosen += found
    return chosen


def _by_rule(every: list[_Line], figure: Figure, metric: Metric) -> list[_Line]:
    # A set that repeats another's frames must not put one image in twice.
    lines = list({(each.case.dataset, each.case.id): each for each in reversed(every)}.values())[
        ::-1
    ]
    scores = np.array([each.scores for each in lines])
    best_first = worst_first(scores.mean(axis=1), metric)[::-1]
    spread = np.linspace(0, len(lines) - 1, figure.count) if figure.count > 1 else [len(lines) // 2]
    order = {
        "spread": best_first[np.unique(np.round(spread).astype(int))],
        "worst": best_first[::-1],
        "best": best_first,
        "differing": np.argsort(-np.ptp(scores, axis=1), kind="stable"),
    }
    return [lines[at] for at in order[figure.rule][: figure.count]]


def _pictures(line: _Line, contours: bool) -> list[np.ndarray | None]:
    layers = preview(line.case)
    each = [with_run(layers, line.case.id, run) for run in line.runs]
    if contours:
        return [layers.photograph, layers.contours(), *(one.contours() for one in each)]
    return [layers.photograph, layers.truth, *(one.prediction for one in each)]


def _drawn(
    grid: Grid, lines: list[_Line], titles: list[str], contours: bool, metric: Metric
) -> dict[str, bytes]:
    rows = [_pictures(line, contours) for line in lines]
    first = 0 if all(row[0] is not None for row in rows) else 1  # the photographs may be absent
    headings = ["Image", "Truth", *titles][first:]
    heights = [line.case.shape[0] / line.case.shape[1] for line in lines]
    side = min((drawing.WIDTH_IN - 0.2) / len(headings), 6 / sum(heights))
    size = min(8, max(side * 11, 5))
    wrapped = [textwrap.fill(shortened(text), max(int(side * 125 / size), 6)) for text in headings]
    top = size / 60 * (1 + max(text.count("\n") for text in wrapped)) + 0.1
    with drawing.styled():
        inches = side * len(headings) + 0.2, side * sum(heights) + top + 0.25 * contours
        figure = matplotlib.figure.Figure(figsize=inches)
        figure.set_layout_engine("compressed", w_pad=0.01, h_pad=0.01, wspace=0, hspace=0)
        cells = figure.subplots(len(rows), len(headings), squeeze=False, height_ratios=heights)
        for cell_row, pictures, line in zip(cells, rows, lines, strict=True):
            place = f"{line.benchmark}\n" if len(grid.sets) > 1 else ""
            cell_row[0].set_ylabel(place + textwrap.fill(line.case.id, 14), size=5, labelpad=1)
            scores = ["", "", *(numbers.written(each, metric, grid.style) for each in line.scores)]
            for axes, picture, score in zip(
                cell_row, pictures[first:], scores[first:], strict=True
            ):
                axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
                axes.set(xticks=[], yticks=[], frame_on=False)
                ground = {"facecolor": "black", "linewidth": 0, "pad": 1}
                look: dict = {"color": "white", "size": size - 1, "ha": "right", "bbox": ground}
                axes.text(0.97, 0.05, score, transform=axes.transAxes, **look)
        for axes, heading in zip(cells[0], wrapped, strict=True):
            axes.set_title(heading, size=size, pad=3)
        if contours:
            key = [Patch(color=tuple(np.divide(c, 255)), label=k) for k, c in CONTOUR_KEY.items()]
            figure.legend(handles=key, loc="outside lower center", ncols=2)
        return {kind: drawing.saved(figure, kind) for kind in ("pdf", "jpg")}
