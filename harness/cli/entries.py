"""`harness show`, `export` and `remove`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.cli import console
from harness.cli import options as o
from harness.core import log
from harness.core.errors import counted
from harness.core.splits import split_name

if TYPE_CHECKING:
    from harness.analysis.entries import Results

Name = Annotated[str, typer.Argument(help="An entry, as the board names it.")]


def show(
    name: Name,
    benchmark: o.OneBenchmark = None,
    as_json: o.Json = False,
) -> None:
    """Show an entry's scores, provenance, worst cases and history."""
    from harness.analysis.loading import history_of, load_results
    from harness.views.formats import print_table
    from harness.views.runs import history_table

    history = history_of(name, benchmark)
    places = dict.fromkeys((run.benchmark, run.split) for run, current in history if current)
    every = [load_results(*place, names=[name]) for place in places]
    if as_json:
        runs = [run.record() | {"current": current} for run, current in history]
        scored = [_json(each) for each in every if each.entries]
        console.print_json({"submission": name, "results": scored, "runs": runs})
        return
    for results in every:
        _print(results) if results.entries else log.warn(results.set_aside[name])
    print_table(history_table(history), console.out)
    for run, _ in history:
        if run.error:
            console.say(f"\nFailed on {run.benchmark} at {run.created}: {run.error}")


def _print(results: "Results") -> None:
    from harness.views import runs, verdicts
    from harness.views.formats import print_table

    [entry] = results.entries
    tables = [runs.scores_table(results, entry, every=True), runs.worst_cases(results, entry)]
    for overlap in ("dice", "jaccard"):
        if scores := results.task.conventions(entry.runs, overlap):
            tables.append(verdicts.conventions_table({entry.name: scores}, overlap))
    for table in tables:
        print_table(table, console.out)
        console.say()
    facts = runs.provenance_facts(entry.runs[-1]) | {"tries": str(entry.tries)}
    if entry.doubt:
        facts["leakage"] = entry.doubt
    if entry.leak and entry.leak.message:
        facts["leakage"] = " ".join([entry.leak.message, *(entry.leak.ids or ())])
    console.say(f"Provenance, seed {entry.runs[-1].seed}", "bold")
    for label, text in facts.items():
        console.say(f"  {label:<{max(map(len, facts))}}  {text}")
    for warning in dict.fromkeys(w for run in entry.runs for w in run.warnings):
        console.say(f"Warning: {warning}", "yellow")
    console.say()


def _json(results: "Results") -> dict[str, Any]:
    from harness.metrics.summary import summarise

    [entry], cohort = results.entries, results.cohort
    metrics = filter(entry.has, results.metrics.values())
    return {
        "benchmark": cohort.benchmark,
        "split": cohort.split,
        "synthetic": cohort.synthetic,
        "tries": entry.tries,
        "leaked": entry.leak and entry.leak.count,
        "leaked_ids": entry.leak and entry.leak.ids,
        "metrics": {m.key: summarise(cohort, entry.runs, m).to_json() for m in metrics},
        "conventions": results.task.conventions(entry.runs) or None,
    }


def export(
    name: Name,
    benchmark: o.Benchmark = None,
    split: o.Split = "test",
    folds: o.Folds = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: standard output.")
    ] = None,
) -> None:
    """Write an entry's per-image scores as CSV."""
    from harness.analysis.loading import load_results
    from harness.analysis.suite_results import load_suite
    from harness.benchmarks.suites import find_suite
    from harness.core.outputs import write_output
    from harness.views.formats import to_csv
    from harness.views.runs import per_image_table

    split = split_name(split, folds)
    if suite := find_suite(benchmark):
        every = load_suite(suite, split)
        every.check_has(name)
        tables = [
            replace(per_image_table(every.sets[key].cohort, entry.runs), context={"benchmark": key})
            for key, entry in every.entries_of(name).items()
        ]
    else:
        results = load_results(benchmark, split, [name])
        tables = [per_image_table(results.cohort, results.entry(name).runs)]
    text = to_csv(*tables)
    if output:
        write_output(output, text.encode())
    else:
        print(text, end="")


def remove(
    name: Name,
    benchmark: o.OneBenchmark = None,
    seed: Annotated[int | None, typer.Option(help="Default: all.")] = None,
) -> None:
    """Delete an entry's runs and kept predictions. Checkpoints stay."""
    from harness.store.entries import remove

    console.say(f"Removed {counted(remove(name, benchmark, seed), 'run')} of {name}.")
