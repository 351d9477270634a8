"""Figures of two entries."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from harness.analysis.cases import case_scores
from harness.analysis.entries import Entry
from harness.analysis.pair_test import PairTest
from harness.core.records import Cohort
from harness.metrics import formatting
from harness.metrics.class_metric import PROBABILITY_ERROR
from harness.metrics.declaration import Metric
from harness.views.figures import theme
from harness.views.figures.theme import BLUE, GREY, ORANGE, hover, shortened, shown, text

_BINS_A_SIDE = 20


def paired_scatter(cohort: Cohort, a: Entry, b: Entry, metric: Metric) -> go.Figure:
    """A point for each image, with A upwards."""
    unit = metric.of_one_case
    first, second = (shown(case_scores(entry, metric), unit) for entry in (a, b))
    x, y = (f"{shortened(entry.title)}: {formatting.heading(unit)}" for entry in (b, a))
    drawn = theme.figure(x, y, height=380)
    for name, colour, won in _winners(a, b, first - second, unit):
        drawn.add_scatter(
            x=second[won],
            y=first[won],
            name=name,
            mode="markers",
            marker={"color": colour, "size": 6, "opacity": 0.65},
            hovertext=[text(cohort.ids[position]) for position in np.flatnonzero(won)],
            customdata=np.array(cohort.ids, object)[won],
            hovertemplate="%{hovertext}<br>%{y:.2f} against %{x:.2f}<extra></extra>",
        )
    low, high = min(first.min(), second.min()), max(first.max(), second.max())
    return drawn.add_shape(type="line", x0=low, y0=low, x1=high, y1=high, line=theme.GUIDE)


def differences_plot(a: Entry, b: Entry, metric: Metric) -> go.Figure:
    """A histogram of A minus B on each image. Ties, which have no side, are left out."""
    unit = metric.of_one_case
    gaps = shown(case_scores(a, metric) - case_scores(b, metric), unit)
    edges = np.linspace(-1, 1, 2 * _BINS_A_SIDE + 1) * (np.abs(gaps).max() or 1)
    title = f"{unit.label}, A − B ({formatting.difference_unit(unit)})"
    drawn = theme.figure(title, "Images", height=380)
    for name, colour, won in _winners(a, b, gaps, unit)[:2]:
        counts, _ = np.histogram(gaps[won], edges)
        drawn.add_bar(x=(edges[1:] + edges[:-1]) / 2, y=counts, name=name, marker_color=colour)
    return drawn.update_layout(barmode="stack", bargap=0.08, legend_traceorder="normal")


def _winners(
    a: Entry, b: Entry, gaps: np.ndarray, metric: Metric
) -> list[tuple[str, str, np.ndarray]]:
    wins = "is closer" if metric is PROBABILITY_ERROR else "wins"
    gains = gaps.round(9) * (1 if metric.higher_is_better else -1)
    return [
        (text(f"{shortened(a.title)} {wins}"), BLUE, gains > 0),
        (text(f"{shortened(b.title)} {wins}"), ORANGE, gains < 0),
        ("Tie", GREY, gains == 0),
    ]


def verdict_plot(rows: Mapping[str, PairTest]) -> go.Figure:
    """The answer: each difference against zero and the margin, and what each side means."""
    # The verdicts stand in the labels, since a legend would cover the plot on a narrow screen.
    labels = [f"{name}: {row.verdict if row.test else 'no test'}" for name, row in rows.items()]
    drawn, main = _intervals(list(rows.values()), labels, "A", "B", 44), next(iter(rows.values()))
    metric = main.metric
    ends = [end for row in rows.values() for end in row.ci or [row.difference or 0]]
    reach = 1.2 * formatting.scaled(max(*map(abs, ends), main.margin or 0), metric) or 1
    if main.margin:
        margin = formatting.scaled(main.margin, metric)
        band = {"fillcolor": theme.faint(theme.GREEN, 0.16), "line_width": 0, "layer": "below"}
        drawn.add_vrect(-margin, margin, **band)
        drawn.layout.xaxis.title.text += "<br>The margin is shaded"
    left, right = ("B", "A") if metric.higher_is_better else ("A", "B")
    for x, words, anchor in (
        (0, f"← {left} is better", "left"),
        (1, f"{right} is better →", "right"),
    ):
        place = {"xref": "paper", "yref": "paper", "xanchor": anchor, "yanchor": "bottom"}
        drawn.add_annotation(x=x, y=1, text=words, showarrow=False, **place)
    drawn.update_xaxes(range=[-reach, reach])
    return drawn.update_layout(showlegend=False)


def forest_plot(rows: Sequence[PairTest], a: str, b: str) -> go.Figure:
    """A minus B with its interval, for subgroups or for metrics of one unit."""
    rows = [row for row in rows if row.difference is not None]
    labels = [
        f"{row.subgroup} (n = {row.n:,})"
        if row.subgroup
        else row.metric.label + ("" if row.metric.higher_is_better else " ↓")
        for row in rows
    ]
    return _intervals(rows, labels, a, b)


def _intervals(
    rows: Sequence[PairTest], labels: list[str], a: str, b: str, row_px: int = 32
) -> go.Figure:
    unit = f" ({formatting.difference_unit(rows[0].metric)})" if rows else ""
    drawn = theme.rows_figure(labels, f"A − B{unit}, 95 % interval", row_px)
    looks = {
        "better": (f"{shortened(a)} is better", BLUE, "diamond"),
        "worse": (f"{shortened(b)} is better", ORANGE, "square"),
        "equivalent": ("Equivalent", theme.GREEN, "circle"),
        "inconclusive": ("Inconclusive", GREY, "circle"),
        "untested": ("Not tested", GREY, "circle-open"),
    }
    outcomes = [row.verdict if row.test else "untested" for row in rows]
    for outcome, (name, colour, symbol) in looks.items():
        if not (group := {i: row for i, row in enumerate(rows) if outcomes[i] == outcome}):
            continue
        gaps = [formatting.scaled(row.difference or 0, row.metric) for row in group.values()]
        intervals = [
            tuple(shown(np.array(row.ci), row.metric)) if row.ci else (gap, gap)
            for row, gap in zip(group.values(), gaps, strict=True)
        ]
        drawn.add_scatter(
            x=gaps,
            y=list(group),
            name=text(name),
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 10},
            error_x=theme.whiskers(gaps, intervals),
            hovertext=[_described(labels[place], row) for place, row in group.items()],
            hoverinfo="text",
        )
    drawn.add_vline(0, line=theme.GUIDE)
    return drawn.update_layout(showlegend=True)


def _described(label: str, row: PairTest) -> str:
    gap = formatting.signed(row.difference or 0, row.metric)
    if row.ci is None:
        return hover(label, gap, row.untested)
    return hover(label, f"{gap} ({formatting.signed_interval(row.ci, row.metric)})")


def seeds_plot(entries: Sequence[Entry], metric: Metric) -> go.Figure:
    """Each run's score, and a bar at their mean."""
    drawn = theme.rows_figure([entry.title for entry in entries], formatting.heading(metric), 44)
    for place, (entry, colour) in enumerate(zip(entries, theme.SIDES, strict=False)):
        if None in (scores := [metric.value(run.columns) for run in entry.runs]):
            continue
        values = shown(np.array(scores), metric)
        drawn.add_scatter(
            x=values,
            y=[place] * len(values),
            marker={"color": colour, "size": 11, "opacity": 0.75},
            hovertext=[f"Seed {run.seed}" for run in entry.runs],
        )
        bar = {"symbol": "line-ns-open", "size": 24, "color": colour, "line": {"width": 2}}
        drawn.add_scatter(x=[values.mean()], y=[place], marker=bar, hovertext=["Mean"])
    drawn.update_traces(mode="markers", hovertemplate="%{hovertext}: %{x:.2f}<extra></extra>")
    return drawn.update_layout(showlegend=False)
