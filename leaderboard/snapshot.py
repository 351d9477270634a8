"""What has been read and computed from one state of the workspace, shared by all visitors.

It holds results, never a database connection, which would block `harness eval`.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

import streamlit as st

from harness.analysis import board as boards
from harness.analysis import compare, loading
from harness.analysis.entries import Results
from harness.analysis.shipped_boards import shipped_boards
from harness.analysis.stability import Stability, rank_stability
from harness.analysis.suite_board import SuiteBoard, suite_board
from harness.analysis.suite_results import SuiteResults, load_suite
from harness.analysis.suite_verdict import compare_on_suite
from harness.benchmarks.benchmark import all_benchmarks
from harness.benchmarks.suites import all_suites
from harness.core.errors import HarnessError
from harness.core.records import Run
from harness.core.workspace import SERVING_PACKS, home
from harness.data.case import Case
from harness.metrics.declaration import Metric
from harness.store import database, shipped
from harness.views import overlays

LARGE_PX = 1280

F = TypeVar("F", bound=Callable[..., Any])


def take() -> None:
    """Pins the present state for one run of a page, so that its parts agree."""
    st.session_state.revision = revision = str(home()), loading.revision()
    st.session_state.caches = _caches(*revision)


def is_stale() -> bool:
    return (str(home()), loading.revision()) != st.session_state.revision


def expire() -> None:
    st.session_state.revision = None


def is_shared() -> bool:
    """Whether this shows a folder of packs, and not somebody's workspace."""
    return SERVING_PACKS in os.environ


@st.cache_resource(max_entries=1, show_spinner=False)
def _caches(workspace: str, revision: object) -> dict[Callable, Callable]:
    return {}


def remembered(most: int) -> Callable[[F], F]:
    """Like `lru_cache`, but forgotten as soon as the workspace changes."""

    def decorate(function: F) -> F:
        @wraps(function)
        def recall(*arguments: object) -> object:
            caches = st.session_state.caches
            return caches.setdefault(function, lru_cache(most)(function))(*arguments)

        return cast(F, recall)

    return decorate


results = remembered(32)(loading.load_results)
suites = remembered(1)(all_suites)
benchmarks = remembered(1)(all_benchmarks)


@remembered(1)
def places() -> dict[str, list[str]]:
    """The suites and benchmarks that have runs, with their splits. Synthetic ones come last."""
    own: dict[str, set[str]] = {}
    for run in (stored.run for stored in database.find_runs() if stored.current):
        own.setdefault(run.benchmark, set()).add(run.split)
    found = {name: {"test"} for name in shipped_boards()}
    found |= {name: splits | found.get(name, set()) for name, splits in own.items()}
    is_own = set(own)
    for name, suite in suites().items():
        copies = {
            b
            for b in found
            if suite.built_in and shipped.about(b).stands_in_for in suite.benchmarks
        }
        for split in ("test", "val"):
            members = {*suite.members(split)} & suite.benchmarks.keys() | copies
            if any(split in found.get(member, ()) for member in members):
                found.setdefault(name, set()).add(split)
                is_own |= {name} if len(members & own.keys()) > 1 else set()
    order = sorted(found, key=lambda n: (is_synthetic(n), n not in is_own, n not in suites(), n))
    return {name: sorted(found[name], key=lambda split: (split != "test", split)) for name in order}


def is_synthetic(name: str) -> bool:
    known = suites()[name].benchmarks.values() if name in suites() else [benchmarks().get(name)]
    return any(each and each.about.synthetic for each in known)


@remembered(8)
def suite_results(name: str, split: str) -> SuiteResults:
    return load_suite(suites()[name], split, results)


def sets(place: str, split: str) -> list[Results]:
    """Those of a suite, or the one of a benchmark."""
    if place in suites():
        return list(suite_results(place, split).sets.values())
    return [results(place, split)]


@remembered(32)
def metrics(place: str, split: str) -> dict[str, Metric]:
    """The ranking metric, and every other that some entry has."""
    every = sets(place, split)
    first = suite_results(place, split).metric() if place in suites() else every[0].metric()
    entries = [entry for each in every for entry in each.entries]
    had = (m for m in every[0].metrics.values() if any(entry.has(m) for entry in entries))
    return {metric.key: metric for metric in (first, *had)}


@remembered(64)
def board(benchmark: str, split: str, metric: str | None, subgroup: str | None) -> boards.Board:
    return boards.board(results(benchmark, split), metric, subgroup)


@remembered(32)
def board_of_suite(name: str, split: str, metric: str | None, subgroup: str | None) -> SuiteBoard:
    return suite_board(suite_results(name, split), metric, subgroup)


@remembered(16)
def stability(benchmark: str, split: str, metric: str, subgroup: str | None) -> Stability:
    return rank_stability(board(benchmark, split, metric, subgroup))


@remembered(64)
def verdict(
    place: str, split: str, a: str, b: str, metric: str, by: str | None, margin: float | None
) -> compare.Verdict:
    if place in suites():
        return compare_on_suite(suite_results(place, split), a, b, metric, by, margin)
    return compare.compare(results(place, split), a, b, metric, by, margin)


@remembered(64)
def history(benchmark: str, name: str) -> list[tuple[Run, bool]]:
    found = loading.history_of(name, benchmark)
    database.load_columns([run for run, _ in found if not run.columns and not run.error])
    return found


@remembered(8)
def cases(benchmark: str, split: str) -> dict[str, Case]:
    """Those that have an image or a mask on disk."""
    found = benchmarks().get(benchmark)
    known = found.cases(split) if found and found.is_ready(split) else []
    return {case.id: case for case in known if case.record.image or case.record.mask}


@remembered(128)
def thumbnail(benchmark: str, split: str, case_id: str) -> overlays.Preview | None:
    return _preview(cases(benchmark, split).get(case_id), overlays.SIDE_PX)


@remembered(8)
def picture(benchmark: str, split: str, case_id: str) -> overlays.Preview | None:
    return _preview(cases(benchmark, split).get(case_id), LARGE_PX)


def _preview(case: Case | None, side_px: int) -> overlays.Preview | None:
    """Of what can be read: one lost photograph must not take the others with it."""
    if case:
        with suppress(HarnessError):
            return overlays.preview(case, side_px=side_px)
        with suppress(HarnessError):
            return overlays.shrink(None, case.read_truth(), None, side_px)
    return None
