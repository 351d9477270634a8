"""The schema of the TOML file that describes a paper's tables. docs/paper.md explains each key."""

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.core.splits import split_name
from harness.files.text import Strict, parse_toml, validate
from harness.submission.manifest import Choice, Many
from harness.views.latex import PAGE_PT

PAPER = "paper.toml"
COSTS = {"parameters": "Params (M)", "gmacs": "GMACs", "images_per_second": "Images/s"}
"""The columns that are no metric, with their headings."""
MEAN = "mean"
MOST_ROWS = 1000


def _number(text: str) -> str:
    if not re.fullmatch(r"-?\d{1,12}(\.\d{1,12})?%?", text := text.replace(" ", ""), re.ASCII):
        raise ValueError(f'{text!r:.40} must be a number such as 0.898, or text such as "89.8%"')
    return text


def _cite_key(key: str) -> str:
    if not re.fullmatch(r"[\w:./+-]{1,100}", key, re.ASCII):
        raise ValueError(f"{key!r:.80} must be a BibTeX key, of letters, digits and : . / + - _")
    return key


Printed = Annotated[str, BeforeValidator(str), AfterValidator(_number)]
"""Kept as text, so that it is shown with no more digits than were printed."""
Words = Annotated[str, Field(max_length=100)]


class Row(Strict):
    entry: str = ""
    title: Words = ""
    cite: Many[Annotated[str, AfterValidator(_cite_key)]] = Field(
        default_factory=list, max_length=3
    )
    group: Words = ""
    has: Many[Words] = Field(default_factory=list)
    """Those of the table's `ticks` that it has."""
    quoted: dict[Choice[str], dict[Choice[str], Printed] | Printed] = Field(default_factory=dict)
    """By column or, on a suite, by test set and column."""

    @model_validator(mode="after")
    def _measured_or_quoted(self) -> Self:
        if not self.entry and not (self.title and self.quoted):
            raise ValueError("a row needs an `entry`, or else a `title` and `quoted` numbers")
        if self.entry and self.quoted.keys() - COSTS.keys():
            raise ValueError(f"an entry's scores are measured; only {', '.join(COSTS)} are quoted")
        return self


class Style(Strict):
    scale: Choice[Literal["percent", "fraction"]] = "percent"
    decimals: int | None = Field(default=None, ge=0, le=6)
    """By default, 2 of a percentage and 3 of a fraction."""
    spread: bool = False
    intervals: bool = False
    width: float = Field(default=PAGE_PT, ge=200, le=1000)


class PaperTable(Strict):
    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,39}$")] = "table"
    benchmark: Choice[str]
    split: Choice[str] = "test"
    folds: int | None = None
    caption: Annotated[str, Field(max_length=120)] = ""
    note: Annotated[str, Field(max_length=1000)] = ""
    columns: Many[Choice[str]] = Field(min_length=1, max_length=100)
    sets: Many[Choice[str]] | None = Field(None, min_length=1)
    headings: dict[Choice[str], Annotated[str, Field(max_length=40)]] = Field(default_factory=dict)
    """What to call some of the test sets."""
    mean_over: Many[Choice[str]] | None = None
    ticks: Many[Annotated[str, Field(max_length=20)]] = Field(default_factory=list, max_length=20)
    against: str = ""
    style: Style | None = None
    rows: list[Row] = Field(min_length=1, max_length=MOST_ROWS)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.entries:
            raise ValueError("a table needs a row with an `entry`")
        if twice := [name for name, count in Counter(self.entries).items() if count > 1]:
            raise ValueError(f"{twice[0]} has two rows")
        if self.against and self.against not in self.entries:
            raise ValueError(f"`against` must be the `entry` of a row, and {self.against} is not")
        if strays := [tick for row in self.rows for tick in row.has if tick not in self.ticks]:
            raise ValueError(f"a row has '{strays[0]}', which is not among the table's `ticks`")
        if not {*self.columns} - COSTS.keys():
            raise ValueError("`columns` needs a metric")
        return self

    @property
    def entries(self) -> list[str]:
        return [row.entry for row in self.rows if row.entry]

    @property
    def scored_split(self) -> str:
        return split_name(self.split, self.folds)

    @property
    def place(self) -> str:
        return f"{self.benchmark}/{self.scored_split}"


class Figure(Strict):
    """The qualitative figure, of the first table's benchmark."""

    entries: Many[str] = Field(default_factory=list, max_length=30)
    cases: Many[Annotated[str, BeforeValidator(str)]] = Field(default_factory=list, max_length=30)
    rule: Choice[Literal["spread", "worst", "best", "differing"]] = "spread"
    count: int = Field(default=5, ge=1, le=30)
    draw: Choice[Literal["masks", "contours"]] = "masks"


class Paper(Strict):
    style: Style = Field(default_factory=Style)
    tables: list[PaperTable] = Field(min_length=1, max_length=30)
    figure: Figure | None = None

    @model_validator(mode="after")
    def _distinct_files(self) -> Self:
        names = Counter(name for table in self.tables for name in (table.name, tests_name(table)))
        names.update(["methods", "methods-short", "report", "scores"])
        if taken := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"two files would be named '{taken[0]}'; give each table a `name`")
        return self

    def style_of(self, table: PaperTable) -> Style:
        own = table.style.model_dump(exclude_unset=True) if table.style else {}
        return self.style.model_copy(update=own)


def tests_name(table: PaperTable) -> str:
    """That of the table of evidence that goes with it."""
    return "tests" if table.name == "table" else f"{table.name}-tests"


def parse_paper(text: str, source: object) -> Paper:
    return validate(Paper, parse_toml(text, source, number=str), source)
