"""Pictures of cases, small in a grid or large in the viewer. No original reaches the browser."""

import base64
from collections.abc import Sequence
from statistics import median

from harness.analysis.cases import case_scores
from harness.analysis.entries import Entry, distinct_titles
from harness.core.errors import listed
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


def show(
    cohort: Cohort, metric: Metric, tiles: Sequence[Tile], overlay: str, large: bool = False
) -> None:
    preview = snapshot.picture if large else snapshot.thumbnail
    previews = [preview(cohort.benchmark, cohort.split, cohort.ids[at]) for at, _ in tiles]
    _explain(cohort, tiles, previews, overlay)
    titles = distinct_titles({each.name: each.title for _, shown in tiles for each in shown})
    figures = []
    for (position, entries), layers in zip(tiles, previews, strict=True):
        case_id = cohort.ids[position]
        scores = (
            _scores(cohort, e, titles[e.name], metric, position, e is entries[0]) for e in entries
        )
        picture = [_picture(cohort, case_id, layers, entries, overlay)] if layers else []
        if large:
            parts = [tag("button", *picture, css="frame", title="Zoom")] if picture else []
            figures.append(tag("figure", *parts, tag("figcaption", *scores)))
        else:
            drawn = ",".join(
                dict.fromkeys(e.name for at, es in tiles if at == position for e in es)
            )
            link = address.link("viewer", image=case_id, entries=drawn, overlay=overlay)
            caption = tag("figcaption", *scores, tag("small", tag("a", case_id, href=link)))
            figures.append(tag("figure", tag("a", *picture, href=link), caption))
    shapes = [layers.shape[1] / layers.shape[0] for layers in previews if layers]
    columns = min(len(tiles), 2) if large else COLUMNS
    style = f"--columns: {columns}; --shape: {median(shapes or [1]):.3f}"
    elements.write(*figures, css="gallery viewer" if large else "gallery", style=style)


def _explain(
    cohort: Cohort, tiles: Sequence[Tile], previews: list[overlays.Preview | None], overlay: str
) -> None:
    ids = [cohort.ids[position] for position, _ in tiles]
    lacking = [i for i, p in zip(ids, previews, strict=True) if not p or p.photograph is None]
    if not any(previews):
        how = "" if snapshot.is_shared() else " `harness data list` says how to get them."
        elements.notice(f"The images of {cohort.benchmark} are not here, so these are scores.{how}")
        return
    if lacking == ids:
        elements.note("The photographs are not on disk, so this shows the masks alone.")
    elif lacking:
        elements.note(f"There is no readable photograph of {listed(dict.fromkeys(lacking))}.")
    if not FIGURES[cohort.task].outlines:
        return
    drawn = {entries[0].title: entries[0] for _, entries in tiles if entries}
    bare = [title for title, entry in drawn.items() if not has_predictions(entry.runs[0])]
    if bare:
        elements.notice(f"There are scores, but no predictions to show, for {listed(bare)}.")
    key = {"truth": overlays.TRUTH}
    if overlay == "errors":
        key = overlays.ERROR_KEY if len(bare) < len(drawn) else {}
        key = key | ({"truth's outline": overlays.TRUTH_ALONE} if bare or not drawn else {})
    elif len(bare) < len(drawn):
        key = overlays.CONTOUR_KEY
    items = (
        tag("span", tag("span", css="swatch", style=f"background: rgb{colour}"), label.capitalize())
        for label, colour in key.items()
    )
    elements.write(*items, css="key")


def _picture(
    cohort: Cohort, case_id: str, layers: overlays.Preview, entries: list[Entry], overlay: str
) -> Html:
    if entries:
        outlines = FIGURES[cohort.task].outlines
        layers = overlays.with_run(layers, case_id, entries[0].runs[0], outlines)
    picture = overlays.to_jpeg(layers.errors() if overlay == "errors" else layers.contours())
    return tag(
        "img", src=f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}", alt=case_id
    )


def _scores(
    cohort: Cohort, entry: Entry, title: str, metric: Metric, position: int, is_first: bool
) -> Html:
    unit, score = metric.of_one_case, f"has no {metric.label}"
    remarks = []
    if entry.has(metric):
        value = formatting.score(case_scores(entry, metric)[position], unit)
        score = f"{unit.label} {value} {formatting.score_unit(unit)}"
        is_drawn = is_first and has_predictions(entry.runs[0])
        remarks = task_of(cohort).remarks(entry.runs, position, metric, is_drawn)
        remarks += ["Not drawn"] if not is_first and FIGURES[cohort.task].outlines else []
    details = (tag("small", line) for line in remarks)
    return tag("div", tag("b", title), tag("span", score), *details)
