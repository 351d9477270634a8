"""What has been read and computed from one state of the workspace, shared by all visitors.

It holds results, never a database connection, which would block `harness eval`.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

import streamlit as st

from harness.analysis import board as boards
from harness.analysis import compare, loading
from harness.analysis.entries import Results
from harness.analysis.stability import Stability, rank_stability
from harness.benchmarks.benchmark import all_benchmarks
from harness.core.records import Run
from harness.core.workspace import home
from harness.data.case import Case
from harness.views import overlays

F = TypeVar("F", bound=Callable[..., Any])


def take() -> None:
    """Pins the present state for one run of a page, so that its parts agree."""
    st.session_state.revision = revision = loading.revision()
    st.session_state.caches = _caches(str(home()), revision)


def is_stale() -> bool:
    return loading.revision() != st.session_state.revision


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


own_benchmarks = remembered(1)(loading.own_benchmarks)
stored_benchmarks = remembered(2)(loading.stored_benchmarks)
results = remembered(32)(loading.load_results)


@remembered(32)
def metric_keys(benchmark: str, split: str) -> list[str]:
    """The ranking metric, and every other that some entry has."""
    loaded: Results = results(benchmark, split)
    had = (m.key for m in loaded.metrics.values() if any(e.has(m) for e in loaded.entries))
    return list(dict.fromkeys([loaded.metric().key, *had]))


@remembered(64)
def board(benchmark: str, split: str, metric: str, subgroup: str | None) -> boards.Board:
    return boards.board(results(benchmark, split), metric, subgroup)


@remembered(16)
def stability(benchmark: str, split: str, metric: str, subgroup: str | None) -> Stability:
    return rank_stability(board(benchmark, split, metric, subgroup))


@remembered(64)
def verdict(
    benchmark: str, split: str, a: str, b: str, metric: str, by: str | None
) -> compare.Verdict:
    return compare.compare(results(benchmark, split), a, b, metric, by)


@remembered(64)
def history(benchmark: str, name: str) -> list[tuple[Run, bool]]:
    return loading.history_of(name, benchmark)


@remembered(8)
def cases(benchmark: str, split: str) -> dict[str, Case]:
    """Those that have an image or a mask on disk."""
    found = all_benchmarks().get(benchmark)
    known = found.cases(split) if found and found.is_ready(split) else []
    return {case.id: case for case in known if case.record.image or case.record.mask}


@remembered(128)
def preview(benchmark: str, split: str, case_id: str) -> overlays.Preview:
    return overlays.preview(cases(benchmark, split)[case_id])
