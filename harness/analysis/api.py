"""`harness.compare` and `harness.board`: the workspace's stored runs, analysed."""

from harness.analysis import board as boards
from harness.analysis import compare as verdicts
from harness.analysis.loading import load_results, only_benchmark


def compare(
    a: str,
    b: str,
    benchmark: str | None = None,
    *,
    metric: str | None = None,
    by: str | None = None,
    margin: float | None = None,
    split: str = "test",
) -> verdicts.Verdict:
    """Is entry `a` better than entry `b`? Print the result for the answer as a sentence.

    The benchmark may be left out when they share only one. `metric` defaults to the one it ranks
    by, `by` names a grouping such as "size", and a `margin` of 0.01 asks whether they are
    equivalent within one point.
    """
    # The other entries are loaded too: a verdict says so when their board disagrees with it.
    results = load_results(benchmark or only_benchmark(split, (a, b)), split)
    if not {a, b} <= {entry.name for entry in results.entries}:
        results = load_results(results.cohort.benchmark, split, (a, b))  # explains the absence
    return verdicts.compare(results, a, b, metric, by, margin)


def board(
    benchmark: str | None = None,
    *,
    metric: str | None = None,
    subgroup: str | None = None,
    split: str = "test",
) -> boards.Board:
    """The ranking of a benchmark, which may be left out when only one has runs.

    Iterate over the result for its rows, best first; `to_json()` gives plain dictionaries.
    """
    return boards.board(load_results(benchmark, split), metric, subgroup)
