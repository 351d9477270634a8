"""The choices that pages share: benchmark or suite, metric, subgroup and entry."""

from collections.abc import Mapping
from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from harness.analysis import subsets
from harness.analysis.board import Board
from harness.analysis.entries import Results, distinct_titles
from harness.analysis.suite_board import SuiteBoard
from harness.core.errors import HarnessError
from harness.core.splits import split_option
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.views.figures.theme import shortened

from . import address, snapshot

EVERY_IMAGE = "all"
ROWS_A_PAGE = 15


@dataclass(frozen=True)
class Scope:
    benchmark: str
    """Or a suite, on the pages that take one."""
    split: str
    metric: str
    subgroup: str | None = None

    @property
    def is_suite(self) -> bool:
        return self.benchmark in snapshot.suites()

    @property
    def sets(self) -> list[Results]:
        return snapshot.sets(self.benchmark, self.split)

    @property
    def board(self) -> Board:
        with st.spinner("Ranking the entries"):
            return snapshot.board(self.benchmark, self.split, self.metric, self.subgroup)

    @property
    def any_board(self) -> Board | SuiteBoard:
        if self.is_suite:
            return snapshot.board_of_suite(self.benchmark, self.split, self.metric, self.subgroup)
        return self.board

    @property
    def title(self) -> str:
        place = formatting.place(self.any_board.cohort)
        return f"{place}, {_spoken(self.subgroup)}" if self.subgroup else place

    @property
    def options(self) -> str:
        """What a command needs to be about the same images."""
        return f"-b {self.benchmark}{split_option(self.split)}"


def row() -> DeltaGenerator:
    """A line of controls, which wraps on a narrow screen."""
    return st.container(horizontal=True, vertical_alignment="bottom")


def place(suites: bool = False) -> tuple[str, str]:
    """A benchmark and its split."""
    known, before = snapshot.places(), address.chosen("benchmark")
    names = {
        name: f"{name} (suite)" if name in snapshot.suites() else name
        for name in known
        if suites or name not in snapshot.suites()
    }
    nearest = ""
    if before in known and before not in names:
        nearest = snapshot.sets(before, known[before][0])[0].cohort.benchmark
    name = address.select("Benchmark", "benchmark", names, nearest, resets=True)
    if known[name] == ["test"]:
        return name, "test"
    return name, address.select("Split", "split", {split: split for split in known[name]})


def scope(subgroups: bool = False, suites: bool = False) -> Scope:
    name, split = place(suites)
    with st.spinner("Reading the results"):
        sets = snapshot.sets(name, split)
    labels = {key: metric_label(m, sets[0]) for key, m in snapshot.metrics(name, split).items()}
    metric = address.select("Metric", "metric", labels)

    subgroup, each = EVERY_IMAGE, [subsets.subgroups(results.cohort) for results in sets]
    groups = {group: _spoken(group) for group in each[0] if all(group in own for own in each)}
    if subgroups and groups:
        subgroup = address.select("Subgroup", "subgroup", {EVERY_IMAGE: "All images"} | groups)
    return Scope(name, split, metric, None if subgroup == EVERY_IMAGE else subgroup)


def metric_label(metric: Metric, results: Results) -> str:
    is_mean = metric.family == metric.key and len(results.cohort.classes) > 1
    return formatting.heading(metric) + (", mean of classes" if is_mean else "")


def entries(scope: Scope, least: int = 1) -> dict[str, str]:
    """All the titles by name, best first. One that lacks the metric stays, and its page says so."""
    every = [entry for results in scope.sets for entry in results.entries]
    titles = distinct_titles({entry.name: entry.title for entry in every})
    if len(titles) < least:
        reasons = [why for results in scope.sets for why in results.set_aside.values()]
        need = "A comparison needs a second entry" if least > 1 else "There is no entry"
        advice = "\n".join(reasons) or f"Run: `harness eval PATH {scope.options}`"
        raise HarnessError(f"{need} on {scope.benchmark}. {advice}")
    order = dict.fromkeys([*(row.submission for row in scope.any_board), *titles])
    return {name: titles[name] for name in order}


def labels(titles: Mapping[str, str]) -> dict[str, str]:
    """A box cuts off the end, where long names differ. So the middle goes, where that is clear."""
    short = {name: shortened(title) for name, title in titles.items()}
    return short if len({*short.values()}) == len(short) else dict(titles)


def entry(scope: Scope, default: str = "") -> str:
    name = address.select("Entry", "entry", labels(entries(scope)), default)
    found, metric = scope.board.results.entry(name), scope.board.metric
    if not found.has(metric):
        raise HarnessError(found.why_lacking(metric))
    return name


def rows_shown(count: int, name: str, label: str = "Rows", each: int = ROWS_A_PAGE) -> slice:
    """A page at a time, so that a crowded board is as quick to draw as a small one."""
    first = 1
    if count > each:
        starts = range(1, count + 1, each)
        pages = {str(s): f"{s}–{min(s + each - 1, count)} of {count:,}" for s in starts}
        with st.container(width=220):
            first = int(address.select(label, name, pages))
    return slice(first - 1, first - 1 + each)


def _spoken(subgroup: str) -> str:
    return subgroup.replace("=", ": ", 1)
