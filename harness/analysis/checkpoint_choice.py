"""Chooses among checkpoints on the validation split. Nothing is stored, so no try is spent."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.analysis.entries import Entry, Results
from harness.analysis.leakage import LeakFinder
from harness.analysis.suite_board import SuiteBoard, suite_board
from harness.analysis.suite_results import SuiteResults
from harness.benchmarks.benchmark import open_benchmark
from harness.benchmarks.suites import find_suite
from harness.core.errors import HarnessError
from harness.core.log import warn
from harness.evaluation.evaluate import evaluate_all
from harness.evaluation.options import Options
from harness.evaluation.outcomes import Evaluation, Failure
from harness.submission.loading import Submission, load_submission


def rank_checkpoints(
    paths: Sequence[Path], benchmark: str, options: Options, metric: str | None = None
) -> SuiteBoard:
    """`paths` are a model and its files of weights, or else folders or tables of predictions."""
    suite = find_suite(benchmark)
    members = suite.every_member("val") if suite else [open_benchmark(benchmark)]
    usual = suite.spec.ranked_by if suite else members[0].spec.ranked_by
    ranked_by = members[0].task.metric(metric or usual).key
    options = replace(
        options, benchmarks=[benchmark], split="val", store=False, metrics=[ranked_by]
    )
    made: dict[str, list[list[Evaluation]]] = defaultdict(list)
    failures = []
    for outcome in evaluate_all(_candidates(paths), options):
        if isinstance(outcome, Failure):
            failures.append(outcome)
        else:
            made[outcome[0].run.benchmark].append(outcome)
    if not made:
        raise failures[0].error
    for failure in failures:
        warn(f"{failure.name} is left out: {failure.error}")
    sets = {}
    for member in (each for each in members if each.name in made):
        leaks, entries = LeakFinder(cohort := member.cohort("val"), member), []
        for runs in ([each.run for each in entry] for entry in made[member.name]):
            copied = any(member.task.equals_truth(run.columns) for run in runs)
            entries.append(
                Entry(runs[0].submission, runs, leak=leaks.of(runs), equals_truth=copied)
            )
        sets[member.name] = Results(cohort, entries)
    names = [member.name for member in members]
    return suite_board(SuiteResults(benchmark.lower(), ranked_by, sets, names))


def _candidates(paths: Sequence[Path]) -> list[Submission]:
    first, *others = dict.fromkeys(paths)
    submission = load_submission(first)
    if not (model := submission.manifest.model):
        return [_named(load_submission(path), path) for path in (first, *others)]
    if not others:
        raise HarnessError(f"Give the checkpoints after the model: harness choose {first} *.pt")
    key = "file" if model.file else "weights"
    return [
        _named(submission, path, model=model.model_copy(update={key: [str(path.absolute())]}))
        for path in others
    ]


def _named(submission: Submission, path: Path, **changes: object) -> Submission:
    """By its path, which is what the user needs to know of the winner."""
    keys = {"name": os.fspath(path), "title": "", **changes}
    return replace(submission, manifest=submission.manifest.model_copy(update=keys))
