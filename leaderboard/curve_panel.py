"""ROC and precision-recall curves, as the Entry and Compare pages show them."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from harness.analysis.curves import Curve
from harness.analysis.entries import Entry, distinct_titles
from harness.core.errors import listed
from harness.core.records import Cohort
from harness.metrics.declaration import Metric
from harness.views.figures import curves as figures
from harness.views.figures.by_task import FIGURES

from . import address, elements, snapshot


def show(cohort: Cohort, entries: Sequence[Entry], metric: Metric) -> str:
    """`cohort` may be part of its benchmark. Returns the class chosen, if there are classes."""
    kind, where = FIGURES[cohort.task].curves, (cohort.benchmark, cohort.split, tuple(cohort.ids))
    elements.heading("ROC and precision-recall curves", kind.caption)
    # A metric of one class takes the curves with it.
    name = next((c for c in cohort.classes if metric.key == f"{metric.family}_{c}"), "")
    if name:
        elements.note(f"These are the curves of {name}, which the metric is about.")
    else:
        with st.container(width=320):
            name = address.select("Class", "class", {name: name for name in cohort.classes})
    titles = distinct_titles({entry.name: entry.title for entry in entries})
    curves = {titles[entry.name]: _curves(*where, entry.name, name) for entry in entries}
    if lacking := [entry for entry, seeds in curves.items() if not seeds]:
        elements.note(f"No curves for {listed(lacking)}: {kind.why_none}.")
    if any(curves.values()):
        left, right = st.columns(2, gap="large")
        with left:
            elements.chart(figures.roc_plot(curves), "ROC curves")
        with right:
            elements.chart(figures.precision_recall_plot(curves), "Precision-recall curves")
    return name


@snapshot.remembered(32)
def _curves(benchmark: str, split: str, ids: tuple[str, ...], entry: str, name: str) -> list[Curve]:
    results = snapshot.results(benchmark, split)
    keep, of_run = np.isin(results.cohort.ids, ids), FIGURES[results.cohort.task].curves.of_run
    return [curve for run in results.entry(entry).runs if (curve := of_run(run, keep, name))]
