"""Entry: what it is, how it was made, and where it fails."""

import streamlit as st

from harness.analysis.board import BoardRow
from harness.analysis.entries import Entry
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.views import runs
from harness.views.figures import entries as figures
from harness.views.figures.by_task import FIGURES
from harness.views.headlines import training_budget
from harness.views.table import Table

from .. import address, controls, curve_panel, elements, snapshot
from ..controls import Scope
from ..elements import tag


def show() -> None:
    with controls.row():
        scope = controls.scope(subgroups=True)
        board, name = scope.board, controls.entry(scope)
    row = next(row for row in board if row.submission == name)
    entry, cohort = row.entry, board.cohort

    elements.headline(entry.title, _standing(scope, row), [tag("span", entry.runs[-1].description)])
    elements.write(elements.marks(row.marks))
    made = entry.runs[0].provenance.get("source") or training_budget(entry)
    facts = {"Name": name, "Made from": made, "Limit": entry.runs[0].provenance.get("caveat", "")}
    facts["Tries"] = f"{entry.tries:,}, counting each change in its predictions on these images"
    elements.facts({label: text for label, text in facts.items() if text})
    for warning in dict.fromkeys(warning for run in entry.runs for warning in run.warnings):
        elements.notice(warning)

    left, right = st.columns(2, gap="large")
    with left:
        elements.heading("Scores")
        elements.table(_scores(scope, name))
    with right:
        elements.heading("Image by image", _spread_of(board.metric))
        elements.chart(figures.distribution_plot(entry, board.metric), "Distribution of scores")
    chosen = curve_panel.show(cohort, [entry], board.metric)
    chart = FIGURES[cohort.task].of_an_entry(cohort, entry, board.metric, chosen)
    elements.heading(chart.name, chart.caption)
    elements.chart(chart.figure, chart.name, address.link("viewer", entries=name))
    _training(entry)
    elements.heading("Runs and earlier versions", "Each score is on all the images of its split.")
    elements.table(runs.history_table(snapshot.history(scope.benchmark, name), board.metric))
    _provenance(entry)


def _spread_of(metric: Metric) -> str:
    unit = metric.of_one_case
    return f"{unit.label}: {unit.definition}."


def _standing(scope: Scope, row: BoardRow) -> str:
    board = scope.board
    place, value = scope.title, row.summaries[board.metric.key].value
    score = f"{board.metric.label} is undefined"
    if value is not None:
        score = formatting.stated(value, board.metric)
    if row.rank_range:
        span, ranked = formatting.rank_range(*row.rank_range), len(board.ranking.names)
        return f"Ranks {row.rank} of {ranked:,} on {place} (rank range {span}): its {score}."
    why = f", since it trained on {row.leaked:,} of the scored images" if row.leaked else ""
    if row.entry.equals_truth:
        why = f", since its {row.entry.disqualified}"
    return f"Not ranked on {place}{why}. Its {score}."


@snapshot.remembered(64)
def _scores(scope: Scope, name: str) -> Table:
    results = scope.board.results
    return runs.scores_table(results, results.entry(name))


def _training(entry: Entry) -> None:
    if not figures.training_curves(entry.runs):
        return
    elements.heading("Training")
    plots = {"loss": "Training loss", "validation": "Validation score"}
    for column, (field, title) in zip(st.columns(2, gap="large"), plots.items(), strict=True):
        with column:
            elements.chart(figures.training_plot(entry.runs, field, title), title)


def _provenance(entry: Entry) -> None:
    elements.heading("How it was made")
    by_seed = {str(run.seed): run for run in entry.runs}
    seed = next(iter(by_seed))
    if len(by_seed) > 1:
        with st.container(width=160):
            seed = address.select("Seed", "seed", {seed: seed for seed in by_seed})
    elements.facts(runs.provenance_facts(by_seed[seed]), css="paired")
