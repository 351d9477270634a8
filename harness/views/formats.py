"""Writes a table for a terminal, a spreadsheet or Markdown. Users' text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from harness.core.text import inert, one_line
from harness.views.table import Cell, Column, Table


def to_csv(*tables: Table) -> str:
    """The records of all the tables, under one header."""
    records = [record for table in tables for record in table.records()]
    fields = list(dict.fromkeys(name for record in records for name in record))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(inert, fields))
    writer.writerows([inert(record.get(name)) for name in fields] for record in records)
    return text.getvalue()


def to_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    grid = [
        line([escape_markdown(column.full_title) for column in table.columns]),
        line(["---:" if column.numeric else ":---" for column in table.columns]),
    ]
    for number, row in enumerate(table.rows):
        if group := table.groups.get(number):
            grid.append(line([f"*{escape_markdown(group)}*", *[""] * (len(row) - 1)]))
        grid.append(
            line([_marked(c, escape_markdown, "**{}**") + pandoc_cite(c.cites) for c in row])
        )
    blocks = [f"**{escape_markdown(table.title)}**", "\n".join(grid)]
    return "\n\n".join([*blocks, *map(escape_markdown, table.notes)]) + "\n"


def pandoc_cite(keys: Sequence[str]) -> str:
    return f" [{'; '.join(f'@{key}' for key in keys)}]" if keys else ""


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", one_line(text))


def _marked(cell: Cell, escape: Callable[[str], str], bold: str = "{}") -> str:
    text = escape(cell.marked)
    return bold.format(text) if cell.emphasis == "best" else text


def print_table(table: Table, console: Console) -> None:
    """Nothing is ever cut short: optional columns give way, and the rest continue underneath."""
    console.print(Text(one_line(table.title), style="bold"))
    panels = _panels(table.columns) if table.rows else []
    for columns, gap in (block for panel in panels for block in _blocks(panel, console.width)):
        grid = rich.table.Table(
            box=box.SIMPLE_HEAD,
            padding=(0, gap - 1, 0, 0),  # the box adds one more space
            pad_edge=False,
            show_edge=False,
            width=_width(columns, gap),
        )
        for column in columns:
            title = Text(one_line(column.title))
            grid.add_column(title, justify="right" if column.numeric else "left", no_wrap=True)
        for row in zip(*(column.cells for column in columns), strict=True):
            styles = ["bold" if cell.emphasis == "best" else "" for cell in row]
            grid.add_row(*map(Text, (_marked(cell, one_line) for cell in row), styles))
        console.print(grid, crop=False)
    for note in table.notes:
        console.print(Text(one_line(note), style="dim"))


def _panels(columns: list[Column]) -> list[list[Column]]:
    """Those without a shared heading, then those under each, which heads the names beside them."""
    names, *others = columns
    runs = [(over, list(run)) for over, run in groupby(others, lambda column: column.over)]
    if not any(over for over, _ in runs):
        return [columns]
    return [[replace(names, title=over or names.title), *run] for over, run in runs]


def _width(columns: list[Column], gap: int) -> int:
    def widest(column: Column) -> int:
        texts = [one_line(column.title), *(_marked(cell, one_line) for cell in column.cells)]
        return max(map(cell_len, texts))

    return sum(map(widest, columns)) + gap * (len(columns) - 1)


def _blocks(columns: list[Column], room: int) -> Iterator[tuple[list[Column], int]]:
    """Groups of columns that fit side by side, each with the gap to leave between them."""
    shown = [column for column in columns if not column.optional]
    for column in columns:
        wider = [c for c in columns if c is column or any(c is kept for kept in shown)]
        if column.optional and _width(wider, 2) <= room:
            shown = wider
    names = next(([column] for column in shown if not column.numeric), [])
    block: list[Column] = []
    for column in shown:
        if block and block[-1].numeric and _width([*block, column], 1) > room:
            yield block, 1
            block = [*names]
        block.append(column)
    yield block, 2 if _width(block, 2) <= room else 1
