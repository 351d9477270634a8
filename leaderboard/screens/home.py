"""Home: what this is, who leads the real boards, and how to join them."""

from dataclasses import replace
from urllib.parse import urlencode

import streamlit as st

from harness.analysis.entries import Results
from harness.analysis.suite_board import SuiteBoard
from harness.core.text import joined
from harness.metrics import formatting
from harness.views.headlines import who_leads

from .. import elements, snapshot, standings
from ..controls import Scope
from ..elements import tag

_SHIPPED = {
    "skin": "Skin-lesion segmentation",
    "polyp": "Polyp segmentation",
    "isic2017-diagnosis": "Skin-lesion diagnosis",
}
_COLUMNS, _ROWS, _MOST_OTHERS = 3, 5, 6


def show() -> None:
    elements.headline(
        "lesionbench",
        "Which skin-lesion and polyp models are really better? Every entry here is scored on the "
        "same images in the same way, and a lead counts only if it passes a statistical test.",
    )
    places = snapshot.places()
    _cards([name for name in _SHIPPED if name in places])
    elements.note(
        "In brackets are the ranks that the evidence leaves open. The shaded entries cannot be "
        "told apart from the leader. Where entries have one training run each, the ranks are about "
        "those weights and not the methods. The reference models were trained on small budgets, "
        "and each board states its entries' limits."
    )
    _how_to_join()
    members = {each.cohort.benchmark for name in _SHIPPED if name in places for each in _sets(name)}
    if others := [name for name in places if name not in {*_SHIPPED, *members}]:
        elements.heading("Other boards here")
        _cards(others[:_MOST_OTHERS])
        if others[_MOST_OTHERS:]:
            elements.note(f"The Leaderboard page has {len(others) - _MOST_OTHERS:,} more.")


def _sets(name: str) -> list[Results]:
    return snapshot.sets(name, snapshot.places()[name][0])


def _cards(names: list[str]) -> None:
    for start in range(0, len(names), _COLUMNS):
        for column, name in zip(st.columns(_COLUMNS, gap="medium"), names[start:], strict=False):
            with column:
                _card(name)


def _card(name: str) -> None:
    split = snapshot.places()[name][0]
    scope = Scope(name, split, next(iter(snapshot.metrics(name, split))))
    board, link = scope.any_board, f"leaderboard?{urlencode({'benchmark': name, 'split': split})}"
    sets = board.ranked_on if isinstance(board, SuiteBoard) else [board.cohort.benchmark]
    basis = f"{formatting.heading(board.metric)} on {joined(sets)}."
    title = tag("h2", tag("a", _SHIPPED.get(name, scope.title), href=link))
    elements.write(
        title,
        tag("p", basis, css="note"),
        tag("p", who_leads(board).replace(" %", "\N{NO-BREAK SPACE}%")),
        css="card",
    )
    if ranked := [row for row in board if row.rank][:_ROWS]:
        standings.show(replace(board, rows=ranked), brief=True)  # type: ignore[arg-type]
    elements.write(tag("a", "The whole board →", href=link))


def _how_to_join() -> None:
    elements.heading(
        "Add your own model",
        "Bring in the test sets, score a folder of your predicted masks, and ask for a verdict. "
        "The Benchmarks page has the steps for each data set, and for running a model.",
    )
    steps = [
        "harness data import polyp TestDataset/",
        "harness eval results/MyNet -b polyp --trained-on polyp/train",
        "harness compare MyNet shipped/fednet -b polyp",
    ]
    if snapshot.is_shared():
        steps.append("harness runs pack MyNet --no-predictions -o packs/MyNet.zip  # and send that")
    elements.commands(*steps)
