"""ROC and precision-recall curves, of one entry or two, with a line for each seed."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from harness.analysis.curves import Curve
from harness.views.figures import theme

Curves = Mapping[str, Sequence[Curve]]
"""By entry. An entry without curves keeps its colour from going to the next."""


def roc_plot(curves: Curves) -> go.Figure:
    drawn = _plot(curves, "False-positive rate (%)", "Sensitivity (%)", "fpr", "recall", "linear")
    return drawn.add_shape(type="line", x0=0, y0=0, x1=100, y1=100, line=theme.GUIDE)


def precision_recall_plot(curves: Curves) -> go.Figure:
    """In steps, since a straight line between two points would promise too much."""
    drawn = _plot(curves, "Sensitivity (%)", "Precision (%)", "recall", "precision", "vh")
    for curve in [curve for seeds in curves.values() for curve in seeds][:1]:
        drawn.add_hline(100 * curve.prevalence, line=theme.GUIDE)
    return drawn


def _plot(curves: Curves, x_title: str, y_title: str, x: str, y: str, shape: str) -> go.Figure:
    drawn = theme.figure(x_title, y_title, height=360)
    sides = zip(curves.items(), theme.SIDES, ("solid", "dash"), strict=False)
    for (name, seeds), colour, dash in sides:
        for position, curve in enumerate(seeds):
            drawn.add_scatter(
                x=100 * getattr(curve, x),
                y=100 * getattr(curve, y),
                name=theme.text(theme.shortened(name)),
                legendgroup=colour,
                showlegend=position == 0 and len(curves) > 1,
                mode="lines",
                line={"color": colour, "dash": dash, "shape": shape, "width": 2},
                opacity=1 if len(seeds) == 1 else 0.7,
                hovertemplate="%{x:.1f}, %{y:.1f}<extra></extra>",
            )
    return drawn.update_xaxes(range=[-1, 101]).update_yaxes(range=[-1, 101])
