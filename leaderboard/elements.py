"""The building blocks of pages.

Streamlit reads Markdown, remote images included, in titles, captions, alerts and labels. So all
text goes through `tag`, which escapes it, and never through those.
"""

import base64
import html
import re
import textwrap
from collections.abc import Iterable, Mapping
from itertools import count

import plotly.graph_objects as go
import streamlit as st

from harness.views.figures import theme
from harness.views.html import Custom, Html, grid, tag
from harness.views.table import Table

_COLUMNS_ON_A_PHONE, _LETTERS_A_LINE = 4, 19
WARNING_MARKS = ("leaked", "undeclared", "equals truth", "warned")


def write(*children: str, css: str = "", style: str = "") -> None:
    st.html(tag("div", *children, css=f"lb {css}", style=style))


def headline(title: str, sentence: str, notes: Iterable[str] = ()) -> None:
    """What the page found, before any table or figure."""
    write(
        tag("h1", title), tag("p", _with_code(sentence), css="lead"), *_notes(notes), css="headline"
    )


def heading(title: str, *explanations: str) -> None:
    write(tag("h2", title), *_notes(explanations), css="heading")


def note(*texts: str) -> None:
    write(*_notes(texts))


def notice(text: str, *links: Html) -> None:
    write(_with_code(text), *(part for link in links for part in (" ", link)), css="notice")


def facts(lines: Mapping[str, str], css: str = "") -> None:
    pairs = (
        (tag("dt", label[:1].upper() + label[1:]), tag("dd", outside(text, text)))
        for label, text in lines.items()
    )
    write(tag("dl", *(part for pair in pairs for part in pair)), css=css)


def outside(text: str, address: str) -> str:
    """A link to another site or, for anything that is no web address, the text alone."""
    if not re.fullmatch(r"https?://\S+", address):
        return text
    return tag("a", text, href=address, rel="noopener noreferrer")


def table(shown: Table, custom: Custom | None = None, css: str = "", stacks: bool = False) -> None:
    """A wide one, or one that `stacks`, becomes a list of cards on a narrow screen."""
    is_wide = stacks or len(shown.columns) > _COLUMNS_ON_A_PHONE
    write(
        grid(shown, custom, is_wide), *_notes(shown.notes), css=f"{css} cards" if is_wide else css
    )


def folded(title: str, notes: Iterable[str]) -> None:
    write(tag("details", tag("summary", title), *_notes(notes)))


def downloads(files: Mapping[str, tuple[str, str]]) -> None:
    """By label, each file's name and text."""
    buttons = [
        tag("button", f"Download {label}", **{"data-file": name, "data-content": _base64(text)})
        for label, (name, text) in files.items()
    ]
    write(*buttons, css="buttons")


def script(code: str) -> None:
    """Only for the leaderboard's own code."""
    st.html(f"<script>{code}</script>", unsafe_allow_javascript=True)


def marks(names: Iterable[str]) -> Html:
    looks = {name: "mark warning" if name in WARNING_MARKS else "mark" for name in names}
    return tag("span", *(tag("span", name, css=css) for name, css in looks.items()))


def chart(figure: go.Figure, name: str, viewer: str = "") -> None:
    """`name` is unique on its page, and is what a screen reader hears.

    `viewer` is the address that a click on an image's point leads to.
    """
    # Dragging would keep a swipe from scrolling, and one long line would squeeze a narrow plot.
    figure.update_layout(dragmode=False, clickmode="event", meta=viewer)
    for axis in (figure.layout.xaxis, figure.layout.yaxis):
        axis.ticktext = axis.ticktext and list(map(_in_lines, axis.ticktext))
    config = theme.CONFIG | {"modeBarButtons": [["toImage"]]}
    st.plotly_chart(figure, config=config, key=name, alt=name)


def commands(*lines: str) -> None:
    st.code("\n".join(lines), language=None, wrap_lines=True)


def _in_lines(label: str) -> str:
    words = html.unescape(label)
    wrapped = (textwrap.wrap(words, width) for width in count(_LETTERS_A_LINE))
    return theme.hover(*next(lines for lines in wrapped if len(lines) <= 2))


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _notes(texts: Iterable[str]) -> list[Html]:
    return [tag("p", _with_code(text), css="note") for text in texts if text]


def _with_code(text: str) -> Html:
    """Our messages put commands between backticks."""
    if isinstance(text, Html):
        return text
    parts = re.split(r"`([^`]+)`", text)
    return tag("span", *(tag("code", part) if at % 2 else part for at, part in enumerate(parts)))
