"""Draws Plotly figures with Matplotlib, which writes a PDF with no browser."""

import html
import io
import re
from typing import Any

import matplotlib.style
import numpy as np
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

WIDTH_IN = 5.5
_PX_PER_IN = 115
_MARKERS = {None: "o", "circle": "o", "diamond": "D", "square": "s", "x": "X"}
_DASHES = {None: "-", "solid": "-", "dash": "--", "dot": ":"}
_LOOK = {
    "font.size": 8,
    "text.parse_math": False,  # names are not formulas
    "pdf.fonttype": 42,  # many publishers refuse Type 3 fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "grid.color": "0.92",
    "figure.constrained_layout.use": True,
}


def styled() -> Any:
    """Ours, whatever the user's matplotlibrc says."""
    return matplotlib.style.context(["default", _LOOK])


def saved(figure: Figure, kind: str = "pdf") -> bytes:
    buffer = io.BytesIO()
    undated: Any = {"metadata": {"CreationDate": None}} if kind == "pdf" else {}
    figure.savefig(buffer, format=kind, dpi=260, **undated)
    return buffer.getvalue()


def to_pdf(source: go.Figure) -> bytes:
    with styled():
        return saved(redrawn(source))


def redrawn(source: go.Figure) -> Figure:
    figure = Figure(figsize=(WIDTH_IN, max(source.layout.height / _PX_PER_IN, 1.5)))
    axes = figure.subplots()
    keys = []
    for trace in source.data:
        drawn = {"scatter": _scatter, "bar": _bars, "heatmap": _cells}[trace.type](axes, trace)
        if trace.name and trace.showlegend is not False:
            keys.append((drawn, html.unescape(trace.name)))
    for line in source.layout.shapes:
        look = {"color": line.line.color, "linestyle": _DASHES[line.line.dash], "linewidth": 0.8}
        axes.plot([line.x0, line.x1], [line.y0, line.y1], **look)
    _axes(axes, source.layout)
    if keys:
        figure.legend(*zip(*keys, strict=True), loc="outside upper center", ncols=3)
    return figure


def _colour(css: str) -> Any:
    if not css.startswith("rgba"):
        return css
    *channels, opacity = map(float, re.findall(r"[\d.]+", css))
    return *(channel / 255 for channel in channels), opacity


def _scatter(axes: Axes, trace: go.Scatter) -> Any:
    x, y = np.array(trace.x, float), np.array(trace.y, float)
    if trace.mode == "lines":
        line = trace.line
        return axes.plot(x, y, _DASHES[line.dash], color=line.color, alpha=trace.opacity, lw=1.2)[0]
    marker, errors, colour = trace.marker, trace.error_x, _colour(trace.marker.color)
    if errors.array is not None:
        axes.hlines(y, x - errors.arrayminus, x + errors.array, color=colour)
    look = {"color": colour, "alpha": marker.opacity, "ms": marker.size / 2, "mew": 0}
    return axes.plot(x, y, _MARKERS[marker.symbol], **look)[0]


def _bars(axes: Axes, trace: go.Bar) -> Any:
    return axes.bar(trace.x, trace.y, 0.92 * (trace.x[1] - trace.x[0]), color=trace.marker.color)


def _cells(axes: Axes, trace: go.Heatmap) -> None:
    shades = LinearSegmentedColormap.from_list("", [(at, _colour(c)) for at, c in trace.colorscale])
    rows, columns = (np.arange(size + 1) - 0.5 for size in np.shape(trace.z))
    limits = {"vmin": trace.zmin, "vmax": trace.zmax}
    axes.pcolormesh(columns, rows, trace.z, cmap=shades, edgecolors="white", **limits)
    for (row, column), text in np.ndenumerate(trace.text):
        axes.text(column, row, str(text), ha="center", va="center", size="small")


def _axes(axes: Axes, layout: go.Layout) -> None:
    for name, axis, source in (("x", axes.xaxis, layout.xaxis), ("y", axes.yaxis, layout.yaxis)):
        axis.set_label_text(html.unescape(source.title.text or ""))
        axis.grid(bool(source.showgrid))
        if source.ticktext:
            slant: Any = {"rotation": 30, "ha": "right"} if name == "x" else {}
            axis.set_ticks(source.tickvals, list(map(html.unescape, source.ticktext)), **slant)
        if source.range:
            axes.set(**{f"{name}lim": source.range})
