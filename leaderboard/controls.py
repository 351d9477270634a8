"""The choices that pages share: benchmark, metric, subgroup and entry."""

from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from harness.analysis import subsets
from harness.analysis.board import Board
from harness.core.errors import HarnessError
from harness.metrics import formatting

from . import address, snapshot

EVERY_IMAGE = "all"
ROWS_A_PAGE = 15


@dataclass(frozen=True)
class Scope:
    benchmark: str
    split: str
    metric: str
    subgroup: str | None

    @property
    def board(self) -> Board:
        with st.spinner("Ranking the entries"):
            return snapshot.board(self.benchmark, self.split, self.metric, self.subgroup)

    @property
    def title(self) -> str:
        place = formatting.place(self.board.cohort)
        return f"{place}, {_spoken(self.subgroup)}" if self.subgroup else place


def row() -> DeltaGenerator:
    """A line of controls, which wraps on a narrow screen."""
    return st.container(horizontal=True, vertical_alignment="bottom")


def scope(subgroups: bool = False) -> Scope:
    stored = {split: snapshot.stored_benchmarks(split) for split in ("test", "val")}
    # Only the test split has shipped results, which come after the user's own.
    names = {name: name for name in [*snapshot.own_benchmarks("test"), *stored["val"]]}
    names |= {name: name for name in stored["test"]}
    benchmark = address.select("Benchmark", "benchmark", names, resets=True)
    splits = {split: split for split, names in stored.items() if benchmark in names}
    split = "test" if list(splits) == ["test"] else address.select("Split", "split", splits)

    with st.spinner("Reading the results"):
        results = snapshot.results(benchmark, split)
    known = results.metrics
    labels = {key: formatting.heading(known[key]) for key in snapshot.metric_keys(benchmark, split)}
    metric = address.select("Metric", "metric", labels)

    subgroup = EVERY_IMAGE
    if subgroups and results.cohort.groups:
        groups = {name: _spoken(name) for name in subsets.subgroups(results.cohort)}
        subgroup = address.select("Subgroup", "subgroup", {EVERY_IMAGE: "All images"} | groups)
    return Scope(benchmark, split, metric, None if subgroup == EVERY_IMAGE else subgroup)


def entry(board: Board, label: str = "Entry", name: str = "entry", unlike: str = "") -> str:
    """The best entry by default, and never the one that it is to be `unlike`."""
    names = {
        row.submission: board.results.titles[row.submission]
        for row in board
        if row.submission != unlike
    }
    if not names:
        need = "A comparison needs a second entry" if unlike else "No entry is"
        raise HarnessError(
            f"{need} scored by {board.metric.label} on {board.cohort.benchmark}. "
            f"Run: harness eval PATH -b {board.cohort.benchmark}"
        )
    return address.select(label, name, names)


def rows_shown(count: int, name: str) -> slice:
    """A page at a time, so that a crowded board is as quick to draw as a small one."""
    first = 1
    if count > ROWS_A_PAGE:
        starts = range(1, count + 1, ROWS_A_PAGE)
        pages = {str(s): f"{s}–{min(s + ROWS_A_PAGE - 1, count)} of {count:,}" for s in starts}
        with st.container(width=220):
            first = int(address.select("Rows", name, pages))
    return slice(first - 1, first - 1 + ROWS_A_PAGE)


def _spoken(subgroup: str) -> str:
    return subgroup.replace("=", ": ", 1)
