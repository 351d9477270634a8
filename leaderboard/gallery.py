"""Grids of image previews. Only the small previews ever reach the browser."""

import base64
from collections.abc import Sequence
from statistics import median

from harness.analysis.cases import case_scores
from harness.analysis.entries import Entry
from harness.core.records import Cohort
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.store.predictions import has_predictions
from harness.tasks.registry import task_of
from harness.views import overlays
from harness.views.figures.by_task import FIGURES

from . import address, elements, snapshot
from .elements import Html, tag

COLUMNS = 4
Tile = tuple[int, list[Entry]]
"""The position of an image in the cohort, and whose scores to give. The first entry is drawn."""


def overlay_choice(cohort: Cohort) -> str:
    if not FIGURES[cohort.task].outlines:
        return "contours"
    return address.switch("Overlay", "overlay", {"contours": "Contours", "errors": "Errors"})


def show(cohort: Cohort, metric: Metric, tiles: Sequence[Tile], overlay: str) -> None:
    cases = snapshot.cases(cohort.benchmark, cohort.split)
    shown = [cases.get(cohort.ids[position]) for position, _ in tiles]
    if not all(shown):
        elements.notice(f"The images of {cohort.benchmark} are not on disk. See: harness data list")
    elif not all(case and case.record.image for case in shown):
        elements.note("The photographs are not on disk, so this shows the masks alone.")
    if FIGURES[cohort.task].outlines and any(shown):
        for entry in {entries[0].name: entries[0] for _, entries in tiles}.values():
            if not has_predictions(entry.runs[0]):
                elements.notice(_why_no_predictions(entry))
        _key(overlays.ERROR_KEY if overlay == "errors" else overlays.CONTOUR_KEY)
    figures = (_figure(cohort, metric, *tile, overlay) for tile in tiles)
    shape = median([case.shape[1] / case.shape[0] for case in shown if case] or [1])
    elements.write(*figures, css="gallery", style=f"--columns: {COLUMNS}; --shape: {shape:.3f}")


def _why_no_predictions(entry: Entry) -> str:
    if entry.is_shipped:
        return f"{entry.name} is a shipped result: it has scores, but no predictions to show."
    return f"{entry.name} has scores in this workspace, but no predictions to show."


def _key(colours: dict[str, overlays.Colour]) -> None:
    items = (
        tag("span", tag("span", css="swatch", style=f"background: rgb{colour}"), label.capitalize())
        for label, colour in colours.items()
    )
    elements.write(*items, css="key")


def _figure(
    cohort: Cohort, metric: Metric, position: int, entries: list[Entry], overlay: str
) -> Html:
    case_id = cohort.ids[position]
    scores = (_scores(cohort, entry, metric, position) for entry in entries)
    caption = tag("figcaption", *scores, tag("small", case_id))
    if case_id not in snapshot.cases(cohort.benchmark, cohort.split):
        return tag("figure", caption)
    layers = snapshot.preview(cohort.benchmark, cohort.split, case_id)
    layers = overlays.with_run(layers, case_id, entries[0].runs[0], FIGURES[cohort.task].outlines)
    picture = overlays.to_jpeg(layers.errors() if overlay == "errors" else layers.contours())
    source = f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"
    return tag("figure", tag("img", src=source, alt=case_id), caption)


def _scores(cohort: Cohort, entry: Entry, metric: Metric, position: int) -> Html:
    unit = metric.of_one_case
    value = formatting.score(case_scores(entry, metric)[position], unit)
    score = tag("span", f"{unit.label} {value} {formatting.score_unit(unit)}")
    details = (tag("small", line) for line in task_of(cohort).remarks(entry.runs, position, metric))
    return tag("div", tag("b", entry.title), score, *details)
