"""The building blocks of pages.

Streamlit reads Markdown, remote images included, in titles, captions, alerts and labels. So all
text goes through `tag`, which escapes it, and never through those.
"""

import html
from collections.abc import Callable, Iterable, Mapping

import plotly.graph_objects as go
import streamlit as st

from harness.core.log import plain
from harness.views.figures import theme
from harness.views.table import LEVEL_MARK, Column, Table

# Set apart, since in front of a number they would pass for a minus or a one.
_FLAGS = {"~": "approximate", "!": "mark warning"}

_WARNING_MARKS = ("leaked", "undeclared", "equals truth", "warned")


class Html(str):
    """Markup that `tag` made, and so does not escape again."""


def tag(name: str, *children: str, css: str = "", **attributes: str) -> Html:
    pairs = (attributes | {"class": css}).items()
    opening = "".join(f' {key}="{html.escape(plain(value))}"' for key, value in pairs if value)
    inner = "".join(c if isinstance(c, Html) else html.escape(plain(c)) for c in children)
    return Html(f"<{name}{opening}>{inner}</{name}>")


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


def table(
    shown: Table, custom: Mapping[str, Callable[[int], str]] | None = None, css: str = ""
) -> None:
    """`custom` draws the cells of some columns, by title, from the number of the row."""
    drawn = custom or {}

    def cell(column: Column, row: int) -> Html:
        content = drawn[column.title](row) if column.title in drawn else _text(column, row)
        return tag("td", content, css=f"{_side(column)} {column.cells[row].emphasis or ''}")

    head = tag("tr", *(tag("th", c.title, css=_side(c), scope="col") for c in shown.columns))
    rows = (tag("tr", *(cell(c, row) for c in shown.columns)) for row in range(len(shown.rows)))
    grid = tag("table", tag("thead", head), tag("tbody", *rows))
    write(tag("div", grid, css="scroll"), *_notes(shown.notes), css=css)


def marks(names: Iterable[str]) -> Html:
    looks = {name: "mark warning" if name in _WARNING_MARKS else "mark" for name in names}
    return tag("span", *(tag("span", name, css=css) for name, css in looks.items()))


def chart(figure: go.Figure, name: str) -> None:
    """`name` is unique on its page, and is what a screen reader hears."""
    config = theme.CONFIG | {"modeBarButtons": [["toImage", "resetScale2d"]]}
    st.plotly_chart(figure, config=config, key=name, alt=name)


def commands(*lines: str) -> None:
    st.code("\n".join(lines), language=None, wrap_lines=True)


def _text(column: Column, row: int) -> str:
    cell = column.cells[row]
    if column.numeric and (css := _FLAGS.get(cell.text[:1])):
        return tag("span", tag("span", cell.text[0], css=css), cell.text[1:])
    return LEVEL_MARK * (cell.emphasis == "level") + cell.text


def _side(column: Column) -> str:
    return "number" if column.numeric else "words"


def _notes(texts: Iterable[str]) -> list[Html]:
    return [tag("p", text, css="note") for text in texts if text]
