"""Compare: is A better than B, and where?"""

from dataclasses import replace
from itertools import groupby

import streamlit as st

from harness.analysis import subsets, verdict_text
from harness.analysis.cases import differing_most
from harness.analysis.compare import Verdict
from harness.analysis.entries import Entry, Results
from harness.analysis.pair_test import PairTest
from harness.analysis.suite_verdict import SuiteVerdict
from harness.metrics import formatting
from harness.views import verdicts
from harness.views.figures import pairs as figures
from harness.views.figures.by_task import FIGURES
from harness.views.headlines import shipped_notes
from harness.views.table import Table

from .. import address, controls, curve_panel, elements, gallery, snapshot
from ..controls import Scope
from ..elements import tag


def show() -> None:
    with controls.row():
        scope = controls.scope(suites=True)
        titles, metric = controls.entries(scope, least=2), scope.any_board.metric
        labels = controls.labels(titles)
        a = address.select("Entry A", "a", labels, swaps_with="b")
        b = address.select(
            "Entry B", "b", labels, next(n for n in labels if n != a), swaps_with="a"
        )
        unit = formatting.difference_unit(metric)
        margin = address.amount(f"Margin ({unit})", "margin", formatting.scaled(1, metric))
    answer = st.container()
    if scope.is_suite:
        verdict = snapshot.verdict(scope.benchmark, scope.split, a, b, scope.metric, None, margin)
        with answer:
            _answer(scope, verdict, titles)
        _on_each_set(verdict)
        return

    results = scope.board.results
    details = st.container()
    with st.container(width=320):
        groupings = {name: name for name in results.cohort.groups}
        by = address.select("Subgroups by", "by", groupings) or None
    verdict = snapshot.verdict(scope.benchmark, scope.split, a, b, scope.metric, by, margin)
    with answer:
        _answer(scope, verdict, titles)
    # Nothing below may rest on images that a side trained on.
    if pair := subsets.unseen(results.cohort, [results.entry(a), results.entry(b)]):
        with details:
            _image_by_image(pair, verdict.unseen or verdict)
        _in_detail(scope, pair, verdict.unseen or verdict)


def _answer(scope: Scope, verdict: Verdict, titles: dict[str, str]) -> None:
    """The finding and its picture, then all that limits it, then the figures behind it."""
    a, b, place = titles[verdict.a], titles[verdict.b], formatting.place(verdict.cohort)
    lead, limits = verdict.sentence, ""
    if isinstance(verdict, SuiteVerdict):
        place = verdict.place
    if lead.startswith(by_name := verdict_text.finding(verdict, verdict.a, verdict.b, place)):
        lead, limits = verdict_text.finding(verdict, a, b, place), lead.removeprefix(by_name)
    elements.headline(f"{a} against {b}", lead)
    shown = verdict.unseen or verdict
    if verdict.unseen:
        elements.notice(f"Everything below is about the {shown.n:,} unseen images only.")
    rows: dict[str, PairTest] = {shown.metric.label: shown}
    if isinstance(shown, SuiteVerdict):
        rows = {"Mean": shown} | {each.cohort.benchmark: each for each in shown.benchmarks}
    if shown.difference is not None:
        defined = {label: row for label, row in rows.items() if row.difference is not None}
        elements.chart(figures.verdict_plot(defined), "The difference and its interval")
    sides = (e for each in scope.sets for e in each.entries if e.name in (verdict.a, verdict.b))
    made = [f"{line}." for line in shipped_notes(sides)]
    elements.note(limits, *verdict.notes, *(shown.notes if verdict.unseen else []), *made)
    elements.facts(verdicts.in_words(replace(shown, titles=(a, b))), css="answers")


def _on_each_set(verdict: Verdict) -> None:
    assert isinstance(verdict, SuiteVerdict)
    table, names = verdicts.sets_table(verdict), [v.cohort.benchmark for v in verdict.benchmarks]
    elements.heading(table.title)
    links = [tag("a", name, href=address.here(benchmark=name)) for name in names]
    elements.table(table, {"set": links.__getitem__})
    _forest(verdict.secondary, verdicts.secondary_table(verdict))


def _image_by_image(pair: Results, verdict: Verdict) -> None:
    (a, b), metric = pair.entries, verdict.metric
    viewer = address.link("viewer", entries=f"{a.name},{b.name}")
    elements.heading(
        "Image by image", f"{FIGURES[pair.cohort.task].per_image} Click a point to see its image."
    )
    left, right = st.columns(2, gap="large")
    with left:
        elements.chart(figures.paired_scatter(pair.cohort, a, b, metric), "Paired scores", viewer)
    with right:
        elements.chart(figures.differences_plot(a, b, metric), "Differences")


def _in_detail(scope: Scope, pair: Results, verdict: Verdict) -> None:
    (a, b), metric = pair.entries, verdict.metric
    _forest(verdict.subgroups, verdicts.subgroup_table(verdict))
    _forest(verdict.secondary, verdicts.secondary_table(verdict))

    left, right = st.columns(2, gap="large")
    with left:
        if max(verdict.seeds) > 1:
            elements.heading("Seeds", "Each point is a training run; the bar is their mean.")
            elements.chart(figures.seeds_plot([a, b], metric), "Scores by seed")
        else:
            elements.heading("Seeds", "One run each. To measure training noise, add more of both:")
            elements.commands(f"harness eval PATH {scope.options} --name NAME --seed 1")
    if verdict.conventions:
        with right:
            conventions = verdicts.verdict_conventions_table(verdict)
            elements.heading(conventions.title)
            elements.table(conventions)

    curve_panel.show(pair.cohort, [a, b], metric)
    _widest_gaps(pair, a, b, verdict)


def _forest(rows: list[PairTest], table: Table) -> None:
    if not rows:
        return
    if all(row.difference is None for row in rows):
        link = tag("a", "Compare their accuracy instead.", href=address.here(metric="accuracy"))
        elements.heading(table.title)
        elements.notice(f"In each of them it is {rows[0].untested}.", link)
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
    elements.heading("Where they differ most", f"The widest wins of {a.title}, then of {b.title}.")
    overlay = gallery.overlay_choice(pair.cohort)
    sides = [[a], [b]] if masks else [[a, b]]  # classifiers draw nothing, so they share a picture
    tiles = [(position, entries) for position in positions for entries in sides]
    gallery.show(pair.cohort, verdict.metric, tiles, overlay)
