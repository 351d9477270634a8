"""Scores stored runs again, after the truth or a metric has changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.benchmarks.benchmark import open_benchmark
from harness.core.errors import HarnessError
from harness.core.log import note
from harness.core.records import Run
from harness.evaluation.evaluate import requested_metrics
from harness.evaluation.outcomes import Evaluation, Failure
from harness.evaluation.runs import rescore_run
from harness.store import database
from harness.store.entries import find_named
from harness.store.histories import key_of
from harness.store.predictions import has_predictions
from harness.tasks.registry import task_of


def rescore(
    names: Sequence[str] = (), benchmark: str | None = None, metrics: Sequence[str] = ()
) -> Iterator[list[Evaluation] | Failure]:
    """Scores the current runs again from their kept predictions, without any model."""
    entries: dict[tuple[str, str, str], list[Run]] = defaultdict(list)
    for stored in find_named(names, benchmark):
        if stored.current:
            entries[key_of(stored.run)].append(stored.run)
    for (name, benchmark_name, split), runs in entries.items():
        try:
            cohorts = [database.load_cohort(run) for run in runs]
            lacking = task_of(cohorts[0]).keeps_files and not all(map(has_predictions, runs))
            if lacking and runs[0].origin != "local":
                note(
                    f"{name} on {benchmark_name} was imported without predictions; leaving it as "
                    "it is."
                )
                continue
            here = open_benchmark(benchmark_name)
            cohort = here.cohort(split)
            database.load_columns(runs)
            wanted = requested_metrics(metrics, cohort)
            runs = [
                rescore_run(run, old, here, wanted) for run, old in zip(runs, cohorts, strict=True)
            ]
            database.save(cohort, runs)
            yield [Evaluation(cohort, run) for run in runs]
        except HarnessError as error:
            yield Failure(f"{name} on {benchmark_name}", error)
