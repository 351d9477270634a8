"""ROC and precision-recall curves, as the Entry and Compare pages show them."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from harness.analysis.curves import Curve, class_curve, pixel_curve
from harness.analysis.entries import Entry
from harness.core.errors import listed
from harness.core.records import Cohort
from harness.store.folders import read_histograms
from harness.views.figures import curves as figures

from . import address, elements, snapshot


def show(cohort: Cohort, entries: Sequence[Entry]) -> str:
    """`cohort` may be part of its benchmark. Returns the class chosen, if there are classes."""
    if cohort.classes:
        elements.heading("ROC and precision-recall curves", "One class against the rest, by seed.")
        with st.container(width=320):
            name = address.select("Class", "class", {name: name for name in cohort.classes})
        curves = {e.name: [c for run in e.runs if (c := class_curve(run, name))] for e in entries}
        why = "these images do not include both positive and negative cases"
    else:
        name, where = "", (cohort.benchmark, cohort.split, tuple(cohort.ids))
        curves = {entry.name: _pixel_curves(*where, entry.name) for entry in entries}
        how = "Over the pixels of all images, each image weighing the same, by seed."
        elements.heading("ROC and precision-recall curves", how if any(curves.values()) else "")
        why = "that needs soft maps scored in this workspace, not hard masks or shipped scores"

    if lacking := [entry for entry, seeds in curves.items() if not seeds]:
        elements.note(f"No curves for {listed(lacking)}: {why}.")
    if any(curves.values()):
        left, right = st.columns(2, gap="large")
        with left:
            elements.chart(figures.roc_plot(curves), "ROC curves")
        with right:
            elements.chart(figures.precision_recall_plot(curves), "Precision-recall curves")
    return name


@snapshot.remembered(32)
def _pixel_curves(benchmark: str, split: str, ids: tuple[str, ...], name: str) -> list[Curve]:
    results = snapshot.results(benchmark, split)
    keep = np.isin(results.cohort.ids, ids)
    stored = (read_histograms(run) for run in results.entry(name).runs)
    curves = (pixel_curve(histograms[keep]) for histograms in stored if histograms is not None)
    return [curve for curve in curves if curve]
