"""Significance: which differences are real."""

from functools import partial
from itertools import combinations

import streamlit as st

from harness.analysis import verdict_text
from harness.analysis.board import Board
from harness.analysis.pair_test import pair_test
from harness.metrics import formatting
from harness.views.figures import boards as figures
from harness.views.headlines import who_leads
from harness.views.table import Table, plain_column

from .. import address, controls, elements, snapshot
from ..controls import Scope
from ..elements import Html, tag

SIZES = (10, 20, 40)
_ALONE = "*"


def show() -> None:
    with controls.row():
        scope = controls.scope(subgroups=True)
        board, most = scope.board, SIZES[0]
        if (ranked := len(board.ranking.names)) > most:
            sizes = {str(size): f"The best {min(size, ranked)} of {ranked:,}" for size in SIZES}
            most = int(address.select("Entries", "best", sizes))
    basis = f"Tested on {formatting.cases(board.cohort)}. {board.cohort.caveat}"
    elements.headline(scope.title, who_leads(board), [basis, *_limits(board)])
    if ranked < 2 or board.ranking.untested:
        elements.note("There is no pair of ranked entries to test.")
        return

    elements.heading(
        "Who beats whom",
        f"By paired tests at 5 %, Holm-adjusted over all pairs of the {ranked:,} ranked entries.",
    )
    _who_beats_whom(scope, most)
    with st.container(key="wide-screens-only"):  # the table above says the same on a phone
        unit = formatting.difference_unit(board.metric)
        elements.heading(
            "Every pair", f"{board.metric.label} of the row minus the column, in {unit}."
        )
        elements.chart(figures.pairs_matrix(board, most), "All pairs")
        elements.heading(
            "Rank stability",
            "How often each entry takes each rank when images and seeds are resampled.",
        )
        with st.spinner("Resampling"):
            shares = snapshot.stability(scope.benchmark, scope.split, scope.metric, scope.subgroup)
        elements.chart(figures.stability_plot(shares, most, board.results.titles), "Rank stability")


def _limits(board: Board) -> list[str]:
    said = []
    if board.scope == "weights":
        said.append(
            "Training noise was not measured: this is about these weights, not the methods."
        )
    if any(row.summaries[board.metric.key].approximate for row in board):
        said.append(
            "The tests are approximate, since there are few cases or the metric is erratic."
        )
    said += [
        f"Not tested: {row.entry.title}, {row.entry.disqualified}."
        for row in board
        if row.entry.disqualified
    ]
    said += verdict_text.reservations([row.entry for row in board if row.rank][: SIZES[0]])
    return said + [f"Not listed: {reason}" for reason in board.set_aside.values()]


def _who_beats_whom(scope: Scope, most: int) -> None:
    board, alone = scope.board, _separated_alone(scope, most)
    ranking, titles = board.ranking, board.results.titles
    names = ranking.names[:most]

    def links(row: int, separated: bool) -> Html:
        a, parts = names[row], list[str]()
        for b in names[row + 1 :] if separated else names:
            if b != a and ranking.separates(a, b) == separated:
                words = titles[b] + (_ALONE if frozenset((a, b)) in alone else "")
                parts += [", ", tag("a", words, href=address.link("compare", a=a, b=b))]
        return tag("span", *(parts[1:] or ["none"]))

    columns = [
        plain_column("Rank", "rank", ranking.ranks[:most]),
        plain_column("Entry", "submission", [titles[name] for name in names]),
        plain_column("Is better than", "beats", names),
        plain_column("Cannot be told apart from", "level", names),
    ]
    notes = [
        f"{_ALONE} Tested alone, this pair differs. The board asks more of each pair, since it "
        "tests many. Trust the single test only if you planned that comparison."
    ]
    drawn = {"beats": partial(links, separated=True), "level": partial(links, separated=False)}
    elements.table(Table("", columns, notes if alone else []), drawn, css="lists", stacks=True)


@snapshot.remembered(16)
def _separated_alone(scope: Scope, most: int) -> set[frozenset[str]]:
    """The pairs that `compare` separates, and the board does not."""
    board, found = scope.board, set()
    for a, b in combinations(board.ranking.names[:most], 2):
        if not board.ranking.separates(a, b):
            first, second = map(board.results.entry, (a, b))
            if pair_test(board.cohort, first, second, board.metric).significant:
                found.add(frozenset((a, b)))
    return found
