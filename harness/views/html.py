"""HTML for the report and the leaderboard. All text goes through `tag`, which escapes it."""

import html
from collections.abc import Callable, Mapping
from itertools import groupby

from harness.core.text import plain
from harness.views.table import Column, Table

# Set apart, since in front of a number they would pass for a minus or a one.
_FLAGS = {"~": "approximate", "!": "mark warning"}

Custom = Mapping[str, Callable[[int], str]]
"""Draws the cells of some columns, by key, from the number of the row."""


class Html(str):
    """Markup that `tag` made, and so does not escape again."""


def tag(name: str, *children: str, css: str = "", **attributes: str) -> Html:
    pairs = (attributes | {"class": css}).items()
    opening = "".join(f' {key}="{html.escape(plain(value))}"' for key, value in pairs if value)
    inner = "".join(c if isinstance(c, Html) else html.escape(plain(c)) for c in children)
    return Html(f"<{name}{opening}>{inner}</{name}>")


def grid(table: Table, custom: Custom | None = None, labelled: bool = False) -> Html:
    """Each row has a line of its own, so that `verify` can name one that differs.

    `labelled` cells carry their column's title, so that a narrow screen can stack them.
    """
    drawn = custom or {}

    def cell(column: Column, row: int) -> Html:
        content = drawn[column.key](row) if column.key in drawn else _text(column, row)
        labels = {"data-title": column.full_title, "data-key": column.key} if labelled else {}
        looks = [_side(column), column.cells[row].emphasis or ""]
        looks += ["optional"] if labelled and column.optional else []
        return tag("td", content, css=" ".join(looks), **labels)

    def lines(row: int) -> list[str]:
        heading = tag("th", table.groups.get(row, ""), css="group", colspan=str(len(table.columns)))
        above = ["\n", tag("tr", heading)] if row in table.groups else []
        return [*above, "\n", tag("tr", *(cell(column, row) for column in table.columns))]

    spans = [(over, len(list(run))) for over, run in groupby(c.over for c in table.columns)]
    shared = tag("tr", *(tag("th", over, css=over and "over", colspan=str(n)) for over, n in spans))
    titles = tag("tr", *(tag("th", c.title, css=_side(c), scope="col") for c in table.columns))
    head = [shared, "\n", titles] if any(over for over, _ in spans) else [titles]
    body = tag("tbody", *(part for row in range(len(table.rows)) for part in lines(row)), "\n")
    return tag("div", tag("table", tag("thead", *head), body), css="scroll")


def _text(column: Column, row: int) -> str:
    cell = column.cells[row]
    if column.numeric and (css := _FLAGS.get(cell.text[:1])):
        return tag("span", tag("span", cell.text[0], css=css), cell.text[1:])
    return cell.marked + (f" [{', '.join(cell.cites)}]" if cell.cites else "")


def _side(column: Column) -> str:
    return "number" if column.numeric else "words"
