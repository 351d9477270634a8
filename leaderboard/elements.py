"""The building blocks of pages.

Streamlit reads Markdown, remote images included, in titles, captions, alerts and labels. So all
text goes through `tag`, which escapes it, and never through those.
"""

from collections.abc import Iterable, Mapping

import plotly.graph_objects as go
import streamlit as st

from harness.views.figures import theme
from harness.views.html import Custom, Html, grid, tag
from harness.views.table import Table

_WARNING_MARKS = ("leaked", "undeclared", "equals truth", "warned")


def write(*children: str, css: str = "", style: str = "") -> None:
    st.html(tag("div", *children, css=f"lb {css}", style=style))


def headline(title: str, sentence: str, notes: Iterable[str] = ()) -> None:
    """What the page found, before any table or figure."""
    write(tag("h1", title), tag("p", sentence, css="lead"), *_notes(notes), css="headline")


def heading(title: str, *explanations: str) -> None:
    write(tag("h2", title), *_notes(explanations), css="heading")


def note(text: str) -> None:
    write(*_notes([text]))


def notice(text: str) -> None:
    write(text, css="notice")


def facts(lines: Mapping[str, str], css: str = "") -> None:
    pairs = (
        (tag("dt", label[:1].upper() + label[1:]), tag("dd", text)) for label, text in lines.items()
    )
    write(tag("dl", *(part for pair in pairs for part in pair)), css=css)


def table(shown: Table, custom: Custom | None = None, css: str = "") -> None:
    write(grid(shown, custom), *_notes(shown.notes), css=css)


def marks(names: Iterable[str]) -> Html:
    looks = {name: "mark warning" if name in _WARNING_MARKS else "mark" for name in names}
    return tag("span", *(tag("span", name, css=css) for name, css in looks.items()))


def chart(figure: go.Figure, name: str) -> None:
    """`name` is unique on its page, and is what a screen reader hears."""
    config = theme.CONFIG | {"modeBarButtons": [["toImage", "resetScale2d"]]}
    st.plotly_chart(figure, config=config, key=name, alt=name)


def commands(*lines: str) -> None:
    st.code("\n".join(lines), language=None, wrap_lines=True)


def _notes(texts: Iterable[str]) -> list[Html]:
    return [tag("p", text, css="note") for text in texts if text]
