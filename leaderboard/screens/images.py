"""Images: what the scores look like."""

from harness.analysis.cases import best_of, case_scores, worst_first
from harness.core.errors import HarnessError

from .. import address, controls, elements, gallery, snapshot
from ..controls import Scope

SHOWN = 3 * gallery.COLUMNS
_PICKS = {"worst": "Worst", "best": "Best", "hardest": "Hardest for all"}


def show() -> None:
    with controls.row():
        scope = controls.scope(subgroups=True)
        board = scope.board
        pick = address.switch("Images", "pick", _PICKS)
        name = "" if pick == "hardest" else controls.entry(board)
        overlay = gallery.overlay_choice(board.cohort)

    label = board.metric.of_one_case.label
    if name:
        entry = board.results.entry(name)
        order = worst_first(case_scores(entry, board.metric), board.metric)
        order = order[::-1] if pick == "best" else order
        tiles = [(position, [entry]) for position in order[:SHOWN]]
        sentence = f"The {pick} images of {name}, by {label}."
    else:
        tiles = _hardest(scope)
        sentence = f"The images on which no ranked entry does well, each with its best {label}."
    elements.headline(scope.title, sentence)
    gallery.show(board.cohort, board.metric, tiles, overlay)


@snapshot.remembered(16)
def _hardest(scope: Scope) -> list[gallery.Tile]:
    board = scope.board
    if not (entries := [row.entry for row in board if row.rank]):
        raise HarnessError(f"No entry is ranked on {scope.title}.")
    scores, who = best_of(entries, board.metric)
    return [(p, [entries[who[p]]]) for p in worst_first(scores, board.metric)[:SHOWN]]
