"""Leaderboard: who wins."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from harness.analysis.board import BoardRow
from harness.analysis.mean_ranks import Across, mean_ranks
from harness.core.errors import counted
from harness.views import boards, formats
from harness.views.figures import boards as figures
from harness.views.headlines import training_budget, who_leads
from harness.views.latex import to_latex

from .. import address, controls, elements, snapshot
from ..controls import Scope
from ..elements import Html, tag


def show() -> None:
    with controls.row():
        scope = controls.scope(subgroups=True)
        views = {"ranking": "Ranking", "cost": "Cost", "across": "Across benchmarks"}
        view = address.switch("View", "view", views)
    {"ranking": _ranking, "cost": _cost, "across": _across}[view](scope)


def _ranking(scope: Scope) -> None:
    board = scope.board
    basis = f"Ranked by {board.metric.label} on {counted(len(board.cohort.ids), 'image')}."
    elements.headline(scope.title, who_leads(board), [basis])
    page = replace(board, rows=board.rows[controls.rows_shown(len(board), "from")])
    drawn: elements.Custom = {
        "submission": lambda row: _name(page[row]),
        "marks": lambda row: elements.marks(page[row].marks),
    }
    elements.table(boards.board_table(page, roomy=True), drawn, css="board")
    with controls.row():
        stem = f"{scope.benchmark}-{scope.metric}"
        _download("CSV", f"{stem}.csv", lambda: formats.to_csv(boards.board_table(board)))
        _download("LaTeX", f"{stem}.tex", lambda: to_latex(boards.board_table(board, paper=True)))
    if any(row.summaries[scope.metric].value is not None for row in page):
        elements.heading(
            "Which entries can be told apart",
            "Colours and links follow paired tests, which can separate entries whose intervals "
            "overlap.",
        )
        elements.chart(figures.interval_plot(page, links=True), "Scores with their intervals")


def _name(row: BoardRow) -> Html:
    title = tag("a", row.entry.title, href=address.link("entry", entry=row.submission))
    name = "" if row.entry.title == row.submission else row.submission
    return tag(
        "span", title, tag("small", " · ".join(filter(None, [name, training_budget(row.entry)])))
    )


def _download(label: str, name: str, write: Callable[[], str]) -> None:
    """The file is written only when it is asked for."""
    st.download_button(label, write, name, icon=":material/download:", on_click="ignore")


def _cost(scope: Scope) -> None:
    board = scope.board
    elements.headline(
        scope.title,
        f"{board.metric.label} against cost. Blue entries are beaten by nothing cheaper.",
        ["Latency depends on the device: compare it only between entries run on the same one."],
    )
    columns = st.columns(2, gap="large")
    for column, (cost, label) in zip(columns, figures.COSTS.items(), strict=True):
        with column:
            elements.heading(label)
            if figures.with_cost(board, cost):
                elements.chart(figures.cost_plot(board, cost), f"Score against {cost}")
            else:
                elements.note("No ranked entry has this. It is measured when a model is run here.")


def _across(scope: Scope) -> None:
    names = snapshot.stored_benchmarks(scope.split)
    own = {row.submission for row in scope.board if row.rank}
    related = [
        name
        for name in names
        if any(entry.name in own for entry in snapshot.results(name, scope.split).entries)
    ]
    elements.headline(
        "Across benchmarks", "Mean rank, on all images of each benchmark and by its own metric."
    )
    chosen = address.several("Benchmarks", "among", names, related)
    if len(chosen) < 2:
        elements.note("Choose two or more benchmarks that share entries.")
    if chosen:
        across = _mean_ranks(scope.split, tuple(chosen))
        rows = across.rows[controls.rows_shown(len(across.rows), "across-from")]
        elements.table(boards.across_table(replace(across, rows=rows)))


@snapshot.remembered(8)
def _mean_ranks(split: str, names: tuple[str, ...]) -> Across:
    boards = [
        snapshot.board(name, split, snapshot.results(name, split).metric().key, None)
        for name in names
    ]
    return mean_ranks(boards)
