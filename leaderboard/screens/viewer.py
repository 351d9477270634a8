"""Viewer: one image, large, with the chosen entries side by side."""

from harness.core.errors import HarnessError, listed
from harness.store.predictions import has_predictions
from harness.views.figures.by_task import FIGURES

from .. import address, controls, elements, gallery
from ..elements import tag

_AT_FIRST, _MOST = 2, 12


def show() -> None:
    with controls.row():
        scope = controls.scope()
        board, titles = scope.board, controls.entries(scope)
        cohort, results = board.cohort, board.results
        wanted = address.typed("Image ID", "image", default=cohort.ids[0])
        overlay = gallery.overlay_choice(cohort)
    drawable = [name for name in titles if has_predictions(results.entry(name).runs[0])]
    first = (drawable or [*titles])[:_AT_FIRST]
    chosen = address.several("Entries", "entries", controls.labels(titles), first)
    entries = list(map(results.entry, chosen[:_MOST]))

    position = _find(wanted, cohort.ids, scope.title)
    facts = [f"{name}: {values[position]}" for name, values in cohort.groups.items()]
    where = f"Image {position + 1:,} of {len(cohort.ids):,} in {scope.title}"
    notes = ["Click a picture to zoom, and move the pointer to look around."]
    notes += [f"The first {_MOST} entries are shown."] if chosen[_MOST:] else []
    elements.headline(cohort.ids[position], f"{'; '.join([where, *facts])}.", notes)
    neighbours = {"← Previous": position - 1, "Next →": (position + 1) % len(cohort.ids)}
    links = (
        tag("a", word, href=address.here(image=cohort.ids[at])) for word, at in neighbours.items()
    )
    elements.write(*links, css="buttons")

    # Classifiers draw nothing, so they share a picture.
    sides = [[entry] for entry in entries] if FIGURES[cohort.task].outlines else []
    tiles = [(position, side) for side in sides or [entries]]
    gallery.show(cohort, board.metric, tiles, overlay, large=True)


def _find(wanted: str, ids: list[str], place: str) -> int:
    """By the whole ID or by a part that only one has, in any letter case."""
    if wanted in ids:
        return ids.index(wanted)
    part = wanted.strip().casefold()
    found = [at for at, each in enumerate(ids) if part == each.casefold()]
    found = found or [at for at, each in enumerate(ids) if part in each.casefold()]
    if len(found) == 1:
        return found[0]
    alike = f" These contain it: {listed(ids[at] for at in found)}." if found else ""
    raise HarnessError(f"No image of {place} has the ID “{wanted}”.{alike}")
