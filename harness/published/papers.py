"""The papers whose printed results come with the package."""

from functools import cache
from pathlib import Path

from harness.files.sources import single_file
from harness.files.text import Strict, read_toml, validate
from harness.published.printed import PrintedRow
from harness.published.reading import read_printed

_HERE = Path(__file__).parent


class Claim(Strict):
    """That the paper's system beats a baseline, with where to find both in print and here."""

    dataset: str
    table: str
    metric: str
    system: str
    baseline: str
    """As the table names these two."""
    benchmark: str
    entry: str
    rival: str
    """The shipped entries that reconstruct them."""


class Paper(Strict):
    title: str
    doi: str
    resolution: str
    averaging: str
    splits: dict[str, str]
    """What it tested on, by data set."""
    claim: Claim


@cache
def papers() -> dict[str, Paper]:
    file = single_file(_HERE / "papers.toml")
    return {key: validate(Paper, values, file) for key, values in read_toml(file).items()}


@cache
def reported_rows() -> tuple[PrintedRow, ...]:
    return tuple(read_printed(single_file(_HERE / "results.csv")).rows)
