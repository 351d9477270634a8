"""Prints what an evaluation stored, and where that puts each entry."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from harness.cli import console
from harness.core import log

if TYPE_CHECKING:
    from harness.evaluation.outcomes import Evaluation, Failure


def report(outcomes: Iterable["list[Evaluation] | Failure"], as_json: bool) -> None:
    """Prints each outcome as it comes, sums up, and exits with 2 if any failed."""
    done: list[list[Evaluation]] = []
    failures = []
    for outcome in outcomes:
        if not isinstance(outcome, list):
            failures.append(outcome)
            log.fail(str(outcome.error))
            continue
        done.append(outcome)
        for warning in dict.fromkeys(w for each in outcome for w in each.run.warnings):
            log.warn(f"{outcome[0].run.submission}: {warning}")
        if not outcome[0].suite:
            _print_entry(outcome, as_json)
    # A suite's sets are shown together, once all are in.
    for key in dict.fromkeys((e.suite, e.run.split, e.run.submission) for e, *_ in done if e.suite):
        _print_suite(*key, as_json)
    if as_json and (done or not failures):
        console.print_json([each.to_json() for entry in done for each in entry])
    if len(done) + len(failures) > 1:
        log.note(f"{len(done)} scored, {len(failures)} failed.", "bold")
        for failure in failures:
            log.note(f"  {failure.name}: {str(failure.error).splitlines()[0]}")
    if failures:
        raise typer.Exit(2)


def _print_entry(evaluations: "list[Evaluation]", as_json: bool) -> None:
    from harness.analysis.board import standing
    from harness.analysis.loading import load_results
    from harness.views.formats import print_table
    from harness.views.runs import scores_table

    run = evaluations[0].run
    results = load_results(run.benchmark, run.split)
    if not as_json and run.submission not in results.set_aside:
        print_table(scores_table(results, results.entry(run.submission)), console.out)
    _say(results.set_aside.get(run.submission) or standing(results, run.submission), as_json)


def _print_suite(suite_name: str, split: str, name: str, as_json: bool) -> None:
    from harness.analysis.suite_results import load_suite
    from harness.analysis.suite_verdict import suite_standing
    from harness.analysis.verdict_text import leak
    from harness.benchmarks.suites import all_suites
    from harness.views.formats import print_table
    from harness.views.suites import entry_table

    results = load_suite(all_suites()[suite_name], split)
    if not as_json:
        print_table(entry_table(results, name), console.out)
    entries = results.entries_of(name)
    said = [f"On {key}, {leak(entry)}" for key, entry in entries.items() if entry.leaked]
    _say(" ".join([*said, suite_standing(results, name)]), as_json)


def _say(sentence: str, as_json: bool) -> None:
    log.note(sentence) if as_json else console.say(f"{sentence}\n")
