"""The functions that `import harness` offers. Each imports what it needs when it is called."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core.errors import HarnessError
from harness.core.splits import folds_of, split_name

if TYPE_CHECKING:
    from harness.analysis.board import Board
    from harness.analysis.compare import Verdict
    from harness.analysis.suite_board import SuiteBoard
    from harness.benchmarks.suites import Suite
    from harness.data.case import Case
    from harness.evaluation.evaluate import Evaluation
    from harness.evaluation.options import OtherSeeds


def evaluate(
    submission: str | os.PathLike[str] | Callable[..., Any],
    benchmark: str | Sequence[str] = (),
    *,
    name: str | None = None,
    seed: int | None = None,
    trained_on: str | Sequence[str] | None = None,
    split: str = "test",
    folds: int | None = None,
    device: str = "auto",
    isolate: bool = True,
    recipe: str | None = None,
    source: str | None = None,
    metrics: Sequence[str] = (),
    force: bool = False,
    other_seeds: "OtherSeeds | None" = None,
    **settings: Any,
) -> "list[Evaluation]":
    """Scores and stores a submission, and returns one result for each benchmark and seed.

    The submission is a path, as for `harness eval`, or a live `nn.Module` or predict function.
    A live one needs `name`, and takes the keys of a manifest's [model] table, such as `size`,
    `mean` and `std`, as keywords. For a path, keywords replace the manifest's top-level keys.
    """
    from harness.core.log import warn
    from harness.evaluation.evaluate import Failure, evaluate_all
    from harness.evaluation.live_model import evaluate_live
    from harness.evaluation.options import Options
    from harness.runner.settings import RunSettings
    from harness.submission.loading import load_submission

    options = Options(
        benchmarks=[benchmark] if isinstance(benchmark, str) else benchmark,
        split=split_name(split, folds),
        seed=seed,
        trained_on=[trained_on] if isinstance(trained_on, str) else trained_on,
        recipe=recipe,
        source=source,
        metrics=metrics,
        run=RunSettings(device, isolate),
        force=force,
        other_seeds=other_seeds,
    )
    if callable(submission):
        evaluations = evaluate_live(submission, name, settings, options)
    else:
        loaded = load_submission(Path(submission), name=name, **settings)
        outcomes = list(evaluate_all([loaded], options))
        if failures := [str(outcome.error) for outcome in outcomes if isinstance(outcome, Failure)]:
            raise HarnessError("\n".join(failures))
        evaluations = [each for entry in outcomes if isinstance(entry, list) for each in entry]
    for warning in dict.fromkeys(w for each in evaluations for w in each.run.warnings):
        warn(warning)
    return evaluations


def compare(
    a: str,
    b: str,
    benchmark: str | None = None,
    *,
    metric: str | None = None,
    by: str | None = None,
    margin: float | None = None,
    split: str = "test",
    folds: int | None = None,
    over: Sequence[str] = (),
) -> "Verdict":
    """Is entry `a` better than entry `b`? Print the result for the answer as a sentence.

    The benchmark or suite may be left out when they share only one. `metric` defaults to the one it
    ranks by, `by` names a grouping such as "size", and a `margin` of 0.01 asks whether they are
    equivalent within one point. On a suite, `over` chooses the sets of the mean.
    """
    from harness.analysis import compare as verdicts
    from harness.analysis.loading import load_results, only_benchmark
    from harness.analysis.suite_results import load_suite
    from harness.analysis.suite_verdict import compare_on_suite

    split = split_name(split, folds)
    benchmark = benchmark or only_benchmark(split, (a, b), suites=True)
    if suite := _suite(benchmark, over):
        return compare_on_suite(load_suite(suite, split), a, b, metric, by, margin, over)
    # The other entries are loaded too: a verdict says so when their board disagrees with it.
    results = load_results(benchmark, split)
    if not {a, b} <= {entry.name for entry in results.entries}:
        results = load_results(results.cohort.benchmark, split, (a, b))  # explains the absence
    return verdicts.compare(results, a, b, metric, by, margin)


def board(
    benchmark: str | None = None,
    *,
    metric: str | None = None,
    subgroup: str | None = None,
    split: str = "test",
    folds: int | None = None,
    columns: Sequence[str] | None = None,
    over: Sequence[str] = (),
) -> "Board | SuiteBoard":
    """The ranking of a benchmark or suite, which may be left out when only one has runs.

    Iterate over the result for its rows, best first; `to_json()` gives plain dictionaries.
    `columns` are a benchmark's other metrics, and `over` the sets whose mean ranks a suite.
    """
    from harness.analysis import board as boards
    from harness.analysis.loading import load_results, only_benchmark
    from harness.analysis.suite_board import suite_board
    from harness.analysis.suite_results import load_suite

    split = split_name(split, folds)
    benchmark = benchmark or only_benchmark(split, (), suites=True)
    if not (suite := _suite(benchmark, over)):
        return boards.board(load_results(benchmark, split), metric, subgroup, columns)
    if columns:
        raise HarnessError(
            f"The board of the suite {suite.name} shows one metric: choose it with --metric. "
            "`harness report` writes a table of several."
        )
    return suite_board(load_suite(suite, split), metric, subgroup, over)


def cases(benchmark: str, split: str = "train") -> "list[Case]":
    """The cases of a split of a benchmark or suite, for training with your own code."""
    from harness.benchmarks.benchmark import open_benchmark

    suite = _suite(benchmark)
    members = suite.every_member(split) if suite else [open_benchmark(benchmark)]
    return [case for member in members for case in member.cases(split)]


def folds(benchmark: str, count: int = 5) -> "list[tuple[list[Case], list[Case]]]":
    """For each fixed fold of a cross-validation, the cases to train on and those to predict."""
    from harness.benchmarks.benchmark import open_benchmark

    opened = open_benchmark(benchmark)
    return [opened.fold_cases(fold) for fold in folds_of(split_name("test", count))]


def _suite(name: str, over: Sequence[str] = ()) -> "Suite | None":
    from harness.benchmarks.suites import find_suite

    if not (suite := find_suite(name)) and over:
        raise HarnessError(f"--over chooses among the sets of a suite, and {name} is none.")
    return suite
