"""Leaderboard: who wins."""

import re
from dataclasses import replace

import streamlit as st

from harness.analysis.board import Board
from harness.analysis.mean_ranks import Across, mean_ranks
from harness.analysis.pair_test import UNDEFINED
from harness.analysis.suite_board import SuiteBoard
from harness.core.errors import listed
from harness.core.text import joined
from harness.metrics import formatting
from harness.published.papers import papers
from harness.views import boards, formats
from harness.views.figures import boards as figures
from harness.views.headlines import who_leads
from harness.views.latex import to_latex

from .. import address, claims_panel, controls, elements, snapshot, standings
from ..controls import Scope
from ..elements import tag

_VIEWS = {"ranking": "Ranking", "cost": "Cost", "across": "Across benchmarks"}
_TRIES = (
    "Tries counts how often an entry's predictions on these images have changed. The best of many "
    "tries is flattered."
)


def show() -> None:
    with controls.row():
        if address.chosen("view") == "across":  # each benchmark has a metric of its own there
            place, scope = controls.place(suites=True), None
        else:
            scope = controls.scope(subgroups=True, suites=True)
        view = address.switch("View", "view", _VIEWS)
    if not scope:
        _across(*place)
    elif view == "cost":
        _cost(scope)
    else:
        _ranking(scope)


def _ranking(scope: Scope) -> None:
    board = scope.any_board
    elements.headline(scope.title, who_leads(board), [_basis(scope, board)])
    if board.ranking.untested == UNDEFINED:
        link = tag("a", "Rank by accuracy instead.", href=address.here(metric="accuracy"))
        elements.notice(
            f"These images are all of one class, so {board.metric.label} is undefined.", link
        )
    page = _page(board)
    standings.show(page)
    reading, *notes = standings.table_of(page, roomy=True).notes or [""]
    elements.note(reading)
    for reason in board.set_aside.values():
        elements.notice(f"Not listed: {reason}")
    columns = board.columns if isinstance(board, Board) else [board.metric]
    meanings = [f"{controls.metric_label(m, scope.sets[0])}: {m.definition}." for m in columns]
    elements.folded(
        "What the columns and marks mean, and each entry's limits", [*meanings, _TRIES, *notes]
    )
    elements.downloads(_files(scope))
    if isinstance(page, Board) and any(r.summaries[scope.metric].value is not None for r in page):
        elements.heading(
            "Which entries can be told apart",
            "Colours and links follow paired tests, which can separate entries whose intervals "
            "overlap.",
        )
        elements.chart(figures.interval_plot(page, links=True), "Scores with their intervals")
    claimed = {paper.claim.benchmark for paper in papers().values()}
    if scope.is_suite and claimed & {*snapshot.suites()[scope.benchmark].spec.tests}:
        claims_panel.show()


def _basis(scope: Scope, board: Board | SuiteBoard) -> str:
    metric = controls.metric_label(board.metric, scope.sets[0])
    if isinstance(board, Board):
        return f"Ranked by {metric}, on {formatting.cases(board.cohort)}. {board.cohort.caveat}"
    return (
        f"Ranked by the mean {metric} over {joined(board.ranked_on)}. Each score leads to its "
        "verdict against the leader."
    )


def _page(board: Board | SuiteBoard) -> Board | SuiteBoard:
    """The rows of the chosen group, a page at a time. Their ranks stay those of the whole board."""
    present = {standings.entry_of(row).group for row in board}
    groups = {key: label for key, label in standings.groups().items() if key in present}
    with controls.row():
        group = (
            address.switch("Show", "show", {"all": "All"} | groups) if len(groups) > 1 else "all"
        )
        rows = [row for row in board if group in ("all", standings.entry_of(row).group)]
        return replace(board, rows=rows[controls.rows_shown(len(rows), "from")])  # type: ignore[arg-type]


@snapshot.remembered(32)
def _files(scope: Scope) -> dict[str, tuple[str, str]]:
    board, parts = scope.any_board, [scope.benchmark, scope.split, scope.metric, scope.subgroup]
    stem = re.sub(r"\W+", "-", " ".join(filter(None, parts))).strip("-")
    return {
        "CSV": (f"{stem}.csv", formats.to_csv(standings.table_of(board))),
        "LaTeX": (f"{stem}.tex", to_latex(standings.table_of(board, paper=True))),
    }


def _cost(scope: Scope) -> None:
    board = scope.any_board
    if isinstance(board, SuiteBoard):
        links = (tag("a", key, href=address.here(benchmark=key)) for key in board.boards)
        elements.notice("Cost is shown for one benchmark at a time:", *links)
        return
    elements.headline(
        scope.title,
        f"{board.metric.label} against cost, from the cheapest entry down.",
        ["Latency depends on the device: compare it only between entries run on the same one."],
    )
    columns = st.columns(2, gap="large")
    for column, (cost, label) in zip(columns, figures.COSTS.items(), strict=True):
        with column:
            elements.heading(label)
            if not (shown := {row.submission for row in figures.with_cost(board, cost)}):
                elements.note("No ranked entry has this. It is measured when a model is run here.")
                continue
            elements.chart(figures.cost_plot(board, cost), f"Score against {cost}")
            if others := [row.entry.title for row in board if row.submission not in shown]:
                elements.note(f"Left out, as unranked or not measured: {listed(others, 20)}.")


def _across(place: str, split: str) -> None:
    places = snapshot.places()
    names = {n: n for n in places if split in places[n] and n not in snapshot.suites()}
    own = {entry.name for results in snapshot.sets(place, split) for entry in results.entries}
    related = [
        name
        for name in names
        if any(entry.name in own for entry in snapshot.results(name, split).entries)
    ]
    elements.headline(
        "Across benchmarks", "Mean rank, on all images of each benchmark and by its own metric."
    )
    chosen = address.several("Benchmarks", "among", names, related)
    if len(chosen) < 2:
        elements.note("Choose two or more benchmarks that share entries.")
    if chosen:
        across = _mean_ranks(split, tuple(chosen))
        rows = across.rows[controls.rows_shown(len(across.rows), "across-from")]
        titles = across.boards[0].results.titles
        table = boards.across_table(replace(across, rows=rows))
        elements.table(table, {"submission": lambda row: titles[rows[row].submission]})


@snapshot.remembered(8)
def _mean_ranks(split: str, names: tuple[str, ...]) -> Across:
    return mean_ranks([snapshot.board(name, split, None, None) for name in names])
