"""One look for every figure: colour-blind safe, and legible on a light or a dark page."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go

from harness.metrics.declaration import Metric
from harness.metrics.formatting import scaled

# Mid-tones near Okabe and Ito's, so that no colour depends on the page behind it.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#2B86C9", "#E08A00", "#009E73", "#CC79A7", "#8A919C"
SIDES = (BLUE, ORANGE)
"""Of entries A and B."""
CONFIG = {"displaylogo": False, "showSendToCloud": False}
"""Plotly's `config`, for every figure that is shown or exported."""
LONGEST_LABEL = 36


def faint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


CELLS = {
    "texttemplate": "%{text}",
    "hoverinfo": "text",
    "hoverongaps": False,
    "showscale": False,
    "textfont": {"color": "#1D2530"},  # for a white page; a dark one must override it
    "xgap": 3,
    "ygap": 3,
}
"""Of a heat map whose cells state their values."""
SHARE_CELLS = CELLS | {"zmin": 0, "zmax": 1, "colorscale": [faint(BLUE, 0.04), faint(BLUE, 0.7)]}
GUIDE = {"color": GREY, "width": 1, "dash": "dot"}
_AXIS = {"gridcolor": faint(GREY, 0.18), "zeroline": False, "automargin": True, "ticks": ""}


def figure(x: str = "", y: str = "", height: int = 340) -> go.Figure:
    """An empty figure with these axis titles."""
    return go.Figure(
        layout={
            "template": {"layout": {"colorway": [BLUE, ORANGE, GREEN, PURPLE, GREY]}},
            "height": height,
            "margin": {"l": 8, "r": 16, "t": 32, "b": 8},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "font": {"size": 13},
            "hovermode": "closest",
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "top", "yref": "container"},
            "xaxis": _AXIS | {"title": {"text": text(x), "standoff": 8}, "showgrid": True},
            "yaxis": _AXIS | {"title": {"text": text(y), "standoff": 14}, "showgrid": True},
        }
    )


def rows_figure(labels: list[str], x: str = "", row_px: int = 30) -> go.Figure:
    """A figure whose y values 0, 1, ... are labelled rows, from the top down."""
    drawn = figure(x, height=100 + row_px * len(labels))
    return drawn.update_yaxes(ticks_of(labels), range=[len(labels) - 0.5, -0.5])


def ticks_of(labels: list[str]) -> dict[str, Any]:
    """Positions, not categories: Plotly would merge equal labels and read "2017" as a number."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [text(shortened(label)) for label in labels],
        "showgrid": False,
        "fixedrange": True,
    }


def whiskers(centres: list[float], intervals: list[tuple[float, float]]) -> dict[str, Any]:
    low, high = np.reshape(intervals, (-1, 2)).T
    return {"array": high - centres, "arrayminus": centres - low, "width": 0, "thickness": 2.5}


def hover(*lines: str) -> str:
    return "<br>".join(map(text, lines))


def text(words: str) -> str:
    """Plotly reads tags and links in every label."""
    return html.escape(words, quote=False)


def shortened(label: str) -> str:
    half = LONGEST_LABEL // 2
    return label if len(label) <= LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"


def shown(values: np.ndarray, metric: Metric) -> np.ndarray:
    """In the unit of tables and sentences."""
    return values * scaled(1, metric)
