"""Writes a table for a terminal, a spreadsheet, Markdown or LaTeX. Users' text stays text."""

import csv
import io
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from harness.core.text import inert, plain
from harness.views.table import LEVEL_MARK, Cell, Column, Table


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
        line([escape_markdown(column.title) for column in table.columns]),
        line(["---:" if column.numeric else ":---" for column in table.columns]),
        *(line([_marked(c, escape_markdown, "**{}**") for c in row]) for row in table.rows),
    ]
    blocks = [f"**{escape_markdown(table.title)}**", "\n".join(grid)]
    return "\n\n".join([*blocks, *map(escape_markdown, table.notes)]) + "\n"


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", _one_line(text))


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": "$<$",
        ">": "$>$",
        "|": "$|$",
        # At the start of a row, LaTeX would take these for options of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "↓": r"$\downarrow$",
        LEVEL_MARK: r"$^\dagger$",
    }
)


_BEYOND_PDFLATEX = re.compile("[^\0-\u017f–—‘’“”…]")


def _spelt_for_latex(found: re.Match[str]) -> str:
    kind, _, letter = unicodedata.name(found[0], "").rpartition(" ")
    if kind == "GREEK SMALL LETTER":
        command = {"OMICRON": "o", "LAMDA": r"\lambda"}.get(letter, f"\\{letter.lower()}")
        return f"${command}$"
    return f"(U+{ord(found[0]):04X})"


def escape_latex(text: str) -> str:
    escaped = _one_line(text).translate(_LATEX)
    escaped = _BEYOND_PDFLATEX.sub(_spelt_for_latex, escaped)
    escaped = re.sub("-(?=-)", "-{}", escaped).replace("–", "--")  # only a dash becomes a dash
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", escaped)  # a minus sign, not a hyphen


def to_latex(table: Table) -> str:
    """A floating table that needs only the booktabs package."""

    def line(cells: list[str]) -> str:
        return "    " + " & ".join(cells) + r" \\"

    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    lines = [
        r"\begin{table}",
        r"  \centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"  \caption{{{escape_latex(' '.join([table.title + '.', *table.notes]))}}}",
        rf"  \begin{{tabular}}{{{alignment}}}",
        r"    \toprule",
        line([_latex_heading(column.title) for column in table.columns]),
        r"    \midrule",
        *(line([_marked(c, escape_latex, r"\textbf{{{}}}") for c in row]) for row in table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_heading(title: str) -> str:
    """Long headings are stacked, or they would push the table off the page."""
    lines = textwrap.wrap(title, 16, break_long_words=False)
    stacked = r"\\".join(map(escape_latex, lines))
    return rf"\shortstack[r]{{{stacked}}}" if len(lines) > 1 else stacked


def _marked(cell: Cell, escape: Callable[[str], str], bold: str = "{}") -> str:
    text = escape(cell.marked)
    return bold.format(text) if cell.emphasis == "best" else text


def _one_line(text: str) -> str:
    return " ".join(plain(text).split())


def print_table(table: Table, console: Console) -> None:
    """Nothing is ever cut short: optional columns give way, and the rest continue underneath."""
    console.print(Text(_one_line(table.title), style="bold"))
    for columns, gap in _blocks(table.columns, console.width) if table.rows else ():
        grid = rich.table.Table(
            box=box.SIMPLE_HEAD,
            padding=(0, gap - 1, 0, 0),  # the box adds one more space
            pad_edge=False,
            show_edge=False,
            width=_width(columns, gap),
        )
        for column in columns:
            title = Text(_one_line(column.title))
            grid.add_column(title, justify="right" if column.numeric else "left", no_wrap=True)
        for row in zip(*(column.cells for column in columns), strict=True):
            styles = ["bold" if cell.emphasis == "best" else "" for cell in row]
            grid.add_row(*map(Text, (_marked(cell, _one_line) for cell in row), styles))
        console.print(grid, crop=False)
    for note in table.notes:
        console.print(Text(_one_line(note), style="dim"))


def _width(columns: list[Column], gap: int) -> int:
    def widest(column: Column) -> int:
        texts = [_one_line(column.title), *(_marked(cell, _one_line) for cell in column.cells)]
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
