"""Figures of one entry."""

import numpy as np
import plotly.graph_objects as go

from harness.analysis.cases import case_scores, lesion_shares
from harness.analysis.entries import Entry
from harness.core.records import Cohort, Run
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.views.figures import theme
from harness.views.figures.theme import BLUE, shown, text


def distribution_plot(entry: Entry, metric: Metric) -> go.Figure:
    unit = metric.of_one_case
    scores = shown(case_scores(entry, metric), unit).round(6)  # a narrower range cannot be binned
    counts, edges = np.histogram(scores, bins=30)
    drawn = theme.figure(formatting.heading(unit), "Images")
    drawn.add_bar(x=(edges[1:] + edges[:-1]) / 2, y=counts, marker_color=BLUE, hoverinfo="x+y")
    return drawn.update_layout(bargap=0.08)


def size_plot(cohort: Cohort, entry: Entry, metric: Metric) -> go.Figure:
    """A segmenter's score against the size of the true lesion. A log axis omits empty masks."""
    drawn = theme.figure("Lesion size (% of the image)", formatting.heading(metric))
    drawn.add_scatter(
        x=100 * lesion_shares(entry),
        y=shown(case_scores(entry, metric), metric),
        mode="markers",
        marker={"color": BLUE, "size": 6, "opacity": 0.55},
        hovertext=[text(case_id) for case_id in cohort.ids],
        customdata=cohort.ids,
        hovertemplate="%{hovertext}<br>%{y:.2f} at %{x:.2f} % of the image<extra></extra>",
    )
    return drawn.update_xaxes(type="log", tickvals=[0.01, 0.1, 0.3, 1, 3, 10, 30, 100])


def confusion_plot(counts: np.ndarray, labels: list[str]) -> go.Figure:
    """From truth × prediction, and perhaps a column of ties. The shade is the share of the row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    drawn = theme.rows_figure(labels, "Predicted", row_px=80 if len(labels) == 2 else 44)
    drawn.update_xaxes(theme.ticks_of([*labels, "tie"][: counts.shape[1]]))
    drawn.update_yaxes(title_text="Truth")
    cells = [
        [f"{round(count, 1):,g} ({share:.0%})" for count, share in zip(*row, strict=True)]
        for row in zip(counts, shares, strict=True)
    ]
    return drawn.add_heatmap(z=shares, text=cells, **theme.SHARE_CELLS | {"hoverinfo": "skip"})


def training_curves(runs: list[Run]) -> dict[int, list[dict]]:
    """By seed, for the runs that the harness trained."""
    curves = {run.seed: run.provenance.get("training", {}).get("curve") for run in runs}
    return {seed: curve for seed, curve in curves.items() if curve}


def training_plot(runs: list[Run], field: str, title: str) -> go.Figure:
    """One field of each epoch's record, "loss" or "validation", with a line a seed."""
    drawn = theme.figure("Epoch", title, height=300)
    for seed, curve in training_curves(runs).items():
        drawn.add_scatter(
            x=list(range(1, len(curve) + 1)),
            y=[epoch.get(field) for epoch in curve],
            name=f"Seed {seed}",
            mode="lines" if len(curve) > 1 else "markers",
        )
    return drawn
