"""Sets a table in LaTeX. A wide one is split into panels, and is never smaller than 7 points."""

import math
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from harness.views.latex_text import cite, escape_latex, width_em
from harness.views.table import Cell, Column, Table

PAGE_PT = 345
"""The line of the article and llncs classes."""
COLUMN_PT = 250
"""One of IEEEtran's two columns. A wider table spans both."""
_SHARED_HEADING = 24  # characters in a line
_COLUMN_CAPTION = 130  # characters, in three lines of such a column
_MOST_LINES = 44
_GAP_PT, _CITE_EM, _BOLD = 5, 2.6, 1.16
_SIZES = {8: 1.07, 7: 1.15}
"""Smaller type is cut wider, by these factors."""
_SYMBOLS = {
    "s_measure": r"$S_\alpha$",
    "weighted_f": r"$F_\beta^w$",
    "e_mean": r"$E_\phi^{\mathrm{mean}}$",
    "e_max": r"$E_\phi^{\max}$",
}
"""The field's own, by the key of a column."""


@dataclass(frozen=True)
class _Layout:
    size: int
    line_pt: float

    def text_pt(self, text: str, bold: bool = False) -> float:
        return width_em(text) * self.size * _SIZES[self.size] * (_BOLD if bold else 1)

    def cell_pt(self, cell: Cell) -> float:
        cited = _CITE_EM * len(cell.cites) * self.size
        return self.text_pt(cell.marked, cell.emphasis == "best") + cited

    @property
    def most_for_words_pt(self) -> int:
        """Longer cells are wrapped."""
        return round(0.42 * self.line_pt)

    def column_pt(self, column: Column) -> float:
        heading = ["mmm"] if column.key in _SYMBOLS else _heading_lines(column)
        cells = (min(self.cell_pt(cell), self.most_for_words_pt) for cell in column.cells)
        return max([0, *map(self.text_pt, heading), *cells]) + _GAP_PT

    def width_pt(self, columns: list[Column]) -> float:
        return sum(
            max(
                sum(map(self.column_pt, block)),
                *(
                    self.text_pt(line) + _GAP_PT
                    for line in _wrapped(block[0].over, _SHARED_HEADING) or [""]
                ),
            )
            for block in _blocks(columns)
        )

    def panels(self, names: list[Column], others: list[Column]) -> list[list[Column]]:
        """As few as fit, and about equally wide. Columns under one heading stay together."""
        room, pieces = self.line_pt - self.width_pt(names), []
        for block in _blocks(others):
            pieces += (
                [block]
                if self.width_pt(block) <= room
                else self._packed([[c] for c in block], room)
            )
        return [[*names, *panel] for panel in self._packed(pieces, room)] or [names]

    def _packed(self, pieces: list[list[Column]], room: float) -> list[list[Column]]:
        def within(limit: float) -> list[list[Column]]:
            packed: list[list[Column]] = []
            for piece in pieces:
                if packed and self.width_pt([*packed[-1], *piece]) <= limit:
                    packed[-1] = [*packed[-1], *piece]
                else:
                    packed.append(piece)
            return packed

        fewest = within(room)
        tighter = (within(room * share / 10) for share in range(5, 10))
        return next((each for each in tighter if len(each) == len(fewest)), fewest)


def to_latex(table: Table, label: str = "", line_pt: float = PAGE_PT) -> str:
    """One or more floats, which need only the booktabs package."""
    lead = next((at for at, column in enumerate(table.columns) if not column.numeric), 0) + 1
    names, others = table.columns[:lead], table.columns[lead:]
    layouts = [_Layout(size, line_pt) for size in _SIZES]
    layout = min(layouts, key=lambda each: len(each.panels(names, others)))
    panels = layout.panels(names, others)
    is_narrow = max(map(layout.width_pt, panels)) <= COLUMN_PT
    in_a_column = line_pt <= COLUMN_PT + 5 or (is_narrow and len(table.title) <= _COLUMN_CAPTION)
    kind = "table" if in_a_column else "table*"
    parts = [part for panel in panels for part in _tabulars(table, panel, layout)]
    if notes := " ".join(table.notes):
        lines = math.ceil(layout.text_pt(notes) / (COLUMN_PT if in_a_column else line_pt))
        parts.append((lines, [rf"\parbox{{\linewidth}}{{\raggedright {escape_latex(notes)}}}"]))
    floats = []
    for number, body in enumerate(_pages(parts)):
        caption = [rf"\caption{{{escape_latex(table.title.rstrip('.') + '.')}}}"]
        caption += [rf"\label{{{label}}}"] if label else []
        lines_of_float = [
            *([r"\addtocounter{table}{-1}\caption{Continued.}"] if number else caption),
            rf"\smallskip\fontsize{{{layout.size}}}{{{layout.size + 1.5}}}\selectfont\centering",
            rf"\setlength{{\tabcolsep}}{{{_GAP_PT / 2}pt}}\providecommand{{\checkmark}}{{$\surd$}}",
            *body,
        ]
        inner = "".join(f"  {line}\n" for line in lines_of_float)
        floats.append(f"\\begin{{{kind}}}[tp]\n{inner}\\end{{{kind}}}\n")
    return "".join(floats)


def _pages(parts: list[tuple[int, list[str]]]) -> Iterator[list[str]]:
    """From the height of each part, in lines, and its source."""
    height, page = 0, list[str]()
    for lines, source in parts:
        if page and height + lines > _MOST_LINES + 6:
            yield page
            height, page = 0, []
        if page:  # the rule below the last panel serves this one too
            source = [r"\par\smallskip", *(line for line in source if line.strip() != r"\toprule")]
        height, page = height + lines, page + source
    yield page


def _tabulars(
    table: Table, columns: list[Column], layout: _Layout
) -> Iterator[tuple[int, list[str]]]:
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    head = [*_shared_headings(columns), _row([_heading(column) for column in columns]), r"\midrule"]
    body: list[tuple[int, list[str]]] = []
    for number, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        lines = [r"\midrule"] if number and number in table.groups else []
        if group := table.groups.get(number):
            text = rf"\parbox{{0.9\linewidth}}{{\raggedright\itshape\strut {escape_latex(group)}}}"
            # With no width of its own, so that it stretches no column.
            lines.append(_row([rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\rlap{{{text}}}}}"]))
        tall = max(math.ceil(layout.cell_pt(cell) / layout.most_for_words_pt) for cell in cells)
        body.append((tall + len(lines), [*lines, _row([_cell(cell, layout) for cell in cells])]))
    while True:
        count = max(sum(total <= _MOST_LINES - 4 for total in accumulate(h for h, _ in body)), 1)
        taken, body = body[:count], body[count:]
        rules = [
            r"\toprule",
            *head,
            *(line for _, lines in taken for line in lines),
            r"\bottomrule",
        ]
        opening = rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{alignment}@{{}}}}"
        height = sum(lines for lines, _ in taken) + len(head) + 1
        yield height, [opening, *(f"  {line}" for line in rules), r"\end{tabular*}"]
        if not body:
            return


def _shared_headings(columns: list[Column]) -> list[str]:
    cells, rules, at = [], [], 1
    for block in _blocks(columns):
        if over := block[0].over:
            heading = _stacked(_wrapped(over, _SHARED_HEADING), "c")
            cells.append(rf"\multicolumn{{{len(block)}}}{{c}}{{{heading}}}")
            rules.append(rf"\cmidrule(l){{{at}-{at + len(block) - 1}}}")
        else:
            cells.append("")
        at += len(block)
    return [_row(cells), "".join(rules)] if rules else []


def _blocks(columns: list[Column]) -> list[list[Column]]:
    blocks = []
    for over, neighbours in groupby(columns, key=lambda column: column.over):
        block = list(neighbours)
        blocks += [block] if over else [[column] for column in block]
    return blocks


def _heading(column: Column) -> str:
    side = "r" if column.numeric else "l"
    return _SYMBOLS.get(column.key) or _stacked(_heading_lines(column), side)


def _heading_lines(column: Column) -> list[str]:
    """A long heading is stacked, or it would push the table off the page."""
    longest = max(map(len, [*column.title.split(), *(cell.text for cell in column.cells), ""]))
    return _wrapped(column.title, min(max(longest, 8), 20))


def _stacked(lines: list[str], side: str) -> str:
    stacked = r"\\".join(map(escape_latex, lines))
    return rf"\shortstack[{side}]{{{stacked}}}" if len(lines) > 1 else stacked


def _wrapped(title: str, most: int) -> list[str]:
    return textwrap.wrap(title, most, break_on_hyphens=False)


def _cell(cell: Cell, layout: _Layout) -> str:
    text = escape_latex(cell.marked)
    if wraps := layout.cell_pt(cell) > layout.most_for_words_pt:
        pieces = re.findall(r"\s*\S{1,12}", cell.marked)  # a name has no spaces to break at
        text = "".join(
            (" " if p[0].isspace() else r"\allowbreak{}") + escape_latex(p) for p in pieces
        )
    text = (rf"\textbf{{{text}}}" if cell.emphasis == "best" else text) + cite(cell.cites)
    return (
        rf"\parbox[t]{{{layout.most_for_words_pt}pt}}{{\raggedright {text}\strut}}"
        if wraps
        else text
    )


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
