"""Images: what the scores look like."""

from harness.analysis.cases import best_of, case_scores, finer_scores, worst_first
from harness.core.errors import HarnessError
from harness.store.predictions import has_predictions

from .. import address, controls, elements, gallery, snapshot
from ..controls import Scope

SHOWN = 3 * gallery.COLUMNS
_PICKS = {"worst": "Worst", "best": "Best", "hardest": "Hardest for all"}


def show() -> None:
    with controls.row():
        scope = controls.scope(subgroups=True)
        board = scope.board
        pick = address.switch("Images", "pick", _PICKS)
        drawable = (row.submission for row in board if has_predictions(row.entry.runs[0]))
        name = "" if pick == "hardest" else controls.entry(scope, next(drawable, ""))
        overlay = gallery.overlay_choice(board.cohort)

    label, task = board.metric.of_one_case.label, board.results.task
    if name:
        entry = board.results.entry(name)
        scores = case_scores(entry, board.metric)
        order = worst_first(scores, board.metric, finer_scores([entry], task))
        tiles = [(position, [entry]) for position in (order[::-1] if pick == "best" else order)]
        sentence = f"The {pick} images of {entry.title}, by {label}."
    else:
        tiles = _hardest(scope)
        sentence = f"The images on which no ranked entry does well, each with its best {label}."
    finer = task.metric(task.ranked_by).of_one_case.label
    ties = "" if finer == label else f"Ties are ordered by {finer}. "
    elements.headline(scope.title, sentence, [f"{ties}Click an image to see it large."])
    rows = controls.rows_shown(len(tiles), "first", "Places", SHOWN)
    gallery.show(board.cohort, board.metric, tiles[rows], overlay)


@snapshot.remembered(16)
def _hardest(scope: Scope) -> list[gallery.Tile]:
    """Where the best entry on an image keeps no predictions, the best that does is drawn."""
    board = scope.board
    if not (entries := [row.entry for row in board if row.rank]):
        raise HarnessError(f"No entry is ranked on {scope.title}.")
    drawable = [entry for entry in entries if has_predictions(entry.runs[0])] or entries
    (scores, best), (_, drawn) = best_of(entries, board.metric), best_of(drawable, board.metric)
    tiles = []
    for at in worst_first(scores, board.metric, finer_scores(entries, board.results.task)):
        first, second = drawable[drawn[at]], entries[best[at]]
        tiles.append((at, [first] if first is second else [first, second]))
    return tiles
