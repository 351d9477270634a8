"""The functions that `import harness` offers. Each imports what it needs when it is called."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness.core import log
from harness.core.errors import HarnessError
from harness.core.splits import folds_of, split_name

if TYPE_CHECKING:
    from harness.analysis.board import Board
    from harness.analysis.compare import Verdict
    from harness.analysis.suite_board import SuiteBoard
    from harness.benchmarks.suites import Suite
    from harness.data.case import Case
    from harness.evaluation.in_memory import BatchScores
    from harness.evaluation.options import OtherSeeds
    from harness.evaluation.outcomes import Evaluations
    from harness.reports.report import Report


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
    store: bool = True,
    quiet: bool = False,
    other_seeds: "OtherSeeds | None" = None,
    **settings: Any,
) -> "Evaluations":
    """Scores and stores a submission, and returns one result for each benchmark and seed.

    The submission is a path, as for `harness eval`, or a live `nn.Module` or predict function.
    A live one needs `name`, and takes the keys of a manifest's [model] table, such as `size`,
    `mean` and `std`, as keywords. For a path, keywords replace the manifest's top-level keys.
    With `store=False` the scores are only returned, and with `quiet=True` nothing is printed.
    """
    from harness.evaluation.evaluate import evaluate_all
    from harness.evaluation.live_model import evaluate_live
    from harness.evaluation.options import Options
    from harness.evaluation.outcomes import Evaluations, Failure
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
        store=store,
        other_seeds=other_seeds,
    )
    with log.quiet() if quiet else nullcontext():
        if callable(submission):
            made = evaluate_live(
                submission, name or (None if store else "model"), settings, options
            )
        else:
            loaded = load_submission(Path(submission), name=name, **settings)
            outcomes = list(evaluate_all([loaded], options))
            if failures := [str(each.error) for each in outcomes if isinstance(each, Failure)]:
                raise HarnessError("\n".join(failures))
            made = [each for entry in outcomes if isinstance(entry, list) for each in entry]
        for warning in dict.fromkeys(w for each in made for w in each.run.warnings):
            log.warn(warning)
    return Evaluations(made)


def score(
    prediction: Any,
    truth: Any,
    metrics: str | Sequence[str] = (),
    *,
    activation: Literal["sigmoid", "softmax"] | None = None,
    classes: Sequence[str] = (),
) -> "BatchScores":
    """Scores one batch of arrays or tensors, as `evaluate` would. It needs no workspace.

    Masks are N × H × W, N × C × H × W with the lesion in the last of one or two channels, or a list
    of images. They hold booleans, probabilities or bytes, or logits if `activation` is given. With
    `classes`, the prediction is N × classes, and the truth is that or each case's class number.
    Add the results of several batches with `+` or `sum`.
    """
    from harness.evaluation.in_memory import score_batch

    keys = [metrics] if isinstance(metrics, str) else metrics
    return score_batch(prediction, truth, keys, classes, activation)


def choose(
    paths: Sequence[str | os.PathLike[str]],
    benchmark: str,
    *,
    metric: str | None = None,
    trained_on: str | Sequence[str] | None = None,
    device: str = "auto",
    isolate: bool = True,
) -> "SuiteBoard":
    """Ranks checkpoints on the validation split, best first, and stores nothing.

    `paths` are a model's folder and then its files of weights, or else folders of predictions.
    """
    from harness.analysis.checkpoint_choice import rank_checkpoints
    from harness.evaluation.options import Options
    from harness.runner.settings import RunSettings

    declared = [trained_on] if isinstance(trained_on, str) else trained_on
    options = Options(trained_on=declared, run=RunSettings(device, isolate))
    return rank_checkpoints(list(map(Path, paths)), benchmark, options, metric)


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
    shipped: bool = True,
) -> "Board | SuiteBoard":
    """The ranking of a benchmark or suite, which may be left out when only one has runs.

    Iterate over the result for its rows, best first; `to_json()` gives plain dictionaries.
    `columns` are a benchmark's other metrics, and `over` the sets whose mean ranks a suite.
    With `shipped=False`, the shipped entries are neither shown nor tested.
    """
    from harness.analysis import board as boards
    from harness.analysis.loading import load_results, only_benchmark
    from harness.analysis.suite_board import suite_board
    from harness.analysis.suite_results import load_suite

    split = split_name(split, folds)
    benchmark = benchmark or only_benchmark(split, (), suites=True)
    if not (suite := _suite(benchmark, over)):
        results = load_results(benchmark, split)
        return boards.board(results if shipped else results.own(), metric, subgroup, columns)
    if columns:
        raise HarnessError(
            f"The board of the suite {suite.name} shows one metric: choose it with --metric. "
            "`harness report` writes a table of several."
        )
    every = load_suite(suite, split)
    own = {entry.name for results in every.sets.values() for entry in results.own().entries}
    return suite_board(every if shipped else every.of_only(own), metric, subgroup, over)


def report(
    output: str | os.PathLike[str],
    benchmark: str | None = None,
    names: Sequence[str] = (),
    *,
    paper: str | os.PathLike[str] | None = None,
    metric: str | None = None,
    columns: Sequence[str] = (),
    shipped: bool = False,
    images: bool | None = None,
    cases: Sequence[str] = (),
    split: str = "test",
    folds: int | None = None,
) -> "Report":
    """Writes tables, methods, citations and figures to a folder, as `harness report` does.

    The tables are those of the TOML file `paper` or else one, of the named entries or your own.
    """
    from harness.reports.report import make_report
    from harness.reports.scaffold import first_paper

    split = split_name(split, folds)
    if paper is None:
        text = first_paper(benchmark, names, metric, columns, split, shipped)
        return make_report(Path(output), text, images, cases)
    if benchmark or names or metric or columns or shipped or split != "test":
        raise HarnessError(
            f"{paper} chooses the benchmarks, entries and columns. Change them there."
        )
    return make_report(Path(output), Path(paper), images, cases)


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
