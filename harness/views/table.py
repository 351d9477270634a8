"""A table that knows both how it reads and the numbers behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Value = str | int | float | bool | None
Emphasis = Literal["best", "level"] | None
"""Best of its column, or not significantly worse than the best."""

MISSING = "–"
LEVEL_MARK = "†"


@dataclass(frozen=True)
class Cell:
    text: str
    values: Mapping[str, Value] = field(default_factory=dict)
    """The same for programs, by field name: unrounded, and fractions in place of percentages."""
    emphasis: Emphasis = None
    cites: tuple[str, ...] = ()
    """BibTeX keys."""

    @property
    def marked(self) -> str:
        """The mark goes first, so that right-aligned digits stay aligned."""
        return LEVEL_MARK + self.text if self.emphasis == "level" else self.text


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[Cell]
    numeric: bool = True
    optional: bool = False
    """May be left out where there is no room."""
    key: str = ""
    """By which other code finds it, whatever its title."""
    over: str = ""
    """A heading that it shares with its neighbours, such as their test set."""

    @property
    def full_title(self) -> str:
        return f"{self.over}: {self.title}" if self.over else self.title


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    notes: list[str] = field(default_factory=list)
    context: Mapping[str, Value] = field(default_factory=dict)
    """What the title says, for formats that have none. Every record repeats it."""
    groups: Mapping[int, str] = field(default_factory=dict)
    """The headings that stand above some rows, by the number of the row."""

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def records(self) -> list[dict[str, Value]]:
        """One flat dictionary a row, for CSV and data frames."""
        rows = [{k: v for cell in row for k, v in cell.values.items()} for row in self.rows]
        return [{**row, **self.context} for row in rows]


def plain_column(
    title: str, name: str, values: list, *, spec: str = "", optional: bool = False
) -> Column:
    """A column of one field, shown with the format specification `spec`."""
    cells = [Cell(MISSING if v is None else format(v, spec), {name: v}) for v in values]
    return Column(title, cells, not any(isinstance(v, str) for v in values), optional, name)
