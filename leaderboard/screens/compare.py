"""Compare: is A better than B, and where?"""

from itertools import groupby

import streamlit as st

from harness.analysis import subsets
from harness.analysis.cases import differing_most
from harness.analysis.compare import Verdict
from harness.analysis.entries import Entry, Results
from harness.analysis.pair_test import PairTest
from harness.views import verdicts
from harness.views.figures import pairs as figures
from harness.views.figures.by_task import FIGURES
from harness.views.table import Table

from .. import address, controls, curve_panel, elements, gallery, snapshot


def show() -> None:
    with controls.row():
        scope = controls.scope()
        results = scope.board.results
        a = controls.entry(scope.board, "Entry A", "a")
        b = controls.entry(scope.board, "Entry B", "b", unlike=a)
        groupings = {name: name for name in results.cohort.groups}
        by = address.select("Subgroups by", "by", groupings) or None

    verdict = snapshot.verdict(scope.benchmark, scope.split, a, b, scope.metric, by)
    notes = verdict.notes + (verdict.unseen.notes if verdict.unseen else [])
    elements.headline(
        " against ".join(results.titles[name] for name in (a, b)), verdict.sentence, notes
    )

    # Nothing below may rest on images that a side trained on.
    pair = subsets.unseen(results.cohort, [results.entry(a), results.entry(b)])
    if pair is None:
        return
    if verdict.unseen:
        elements.notice(f"Everything below is about the {verdict.unseen.n:,} unseen images only.")
    _in_detail(pair, verdict.unseen or verdict)


def _in_detail(pair: Results, verdict: Verdict) -> None:
    (a, b), metric = pair.entries, verdict.metric
    elements.facts(verdicts.facts(verdict), css="paired")

    elements.heading("Image by image", FIGURES[pair.cohort.task].per_image)
    left, right = st.columns(2, gap="large")
    with left:
        elements.chart(figures.paired_scatter(pair.cohort, a, b, metric), "Paired scores")
    with right:
        elements.chart(figures.differences_plot(a, b, metric), "Differences")

    _forest(verdict.subgroups, verdicts.subgroup_table(verdict))
    _forest(verdict.secondary, verdicts.secondary_table(verdict))

    left, right = st.columns(2, gap="large")
    with left:
        if max(verdict.seeds) > 1:
            elements.heading("Seeds", "Each point is a training run; the bar is their mean.")
            elements.chart(figures.seeds_plot([a, b], metric), "Scores by seed")
        else:
            elements.heading("Seeds", "One run each. To measure training noise, add more of both:")
            elements.commands("harness eval PATH --name NAME --seed 1")
    if verdict.conventions:
        with right:
            conventions = verdicts.verdict_conventions_table(verdict)
            elements.heading(conventions.title)
            elements.table(conventions)

    curve_panel.show(pair.cohort, [a, b])
    _widest_gaps(pair, a, b, verdict)


def _forest(rows: list[PairTest], table: Table) -> None:
    if not rows:
        return
    if all(row.difference is None for row in rows):
        elements.heading(table.title, f"In each of them it is {rows[0].untested}.")
        return
    elements.heading(table.title)
    left, right = st.columns([2, 3], gap="large")
    with left:
        # Points and pixels cannot share an axis.
        for unit, group in groupby(sorted(rows, key=_unit), key=_unit):
            if defined := [row for row in group if row.difference is not None]:
                kind = "subgroup" if rows[0].subgroup else "metric"
                figure = figures.forest_plot(defined, "A", "B")
                elements.chart(figure, f"Differences by {kind} ({unit})")
    with right:
        elements.table(table)


def _unit(row: PairTest) -> str:
    return row.metric.unit


def _widest_gaps(pair: Results, a: Entry, b: Entry, verdict: Verdict) -> None:
    masks = FIGURES[pair.cohort.task].outlines
    most = gallery.COLUMNS // 2 if masks else gallery.COLUMNS
    won_by_a, won_by_b = (won[:most] for won in differing_most(a, b, verdict.metric))
    if not (positions := [*won_by_a, *won_by_b]):
        return
    elements.heading("Where they differ most", f"The widest wins of {a.name}, then of {b.name}.")
    overlay = gallery.overlay_choice(pair.cohort)
    sides = [[a], [b]] if masks else [[a, b]]  # classifiers draw nothing, so they share a picture
    tiles = [(position, entries) for position in positions for entries in sides]
    gallery.show(pair.cohort, verdict.metric, tiles, overlay)
