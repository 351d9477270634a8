"""Rescoring and removing stored runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.benchmarks.benchmark import open_benchmark
from harness.core.errors import HarnessError, unknown
from harness.core.log import note
from harness.core.records import Run, Stored
from harness.evaluation.evaluate import Evaluation, Failure, requested_metrics
from harness.evaluation.runs import rescore_run
from harness.store import database, folders, shipped
from harness.store.predictions import has_predictions


def rescore(
    names: Sequence[str] = (), benchmark: str | None = None, metrics: Sequence[str] = ()
) -> Iterator[list[Evaluation] | Failure]:
    """Scores the current runs again from their kept predictions, without any model."""
    entries: dict[tuple[str, str, str], list[Run]] = defaultdict(list)
    for stored in find_named(names, benchmark):
        if stored.current:
            entries[stored.run.submission, stored.run.benchmark, stored.run.split].append(
                stored.run
            )
    for (name, benchmark_name, split), runs in entries.items():
        try:
            samples = [database.load_cohort(run) for run in runs]
            if (
                samples[0].task == "segmentation"
                and not all(map(has_predictions, runs))
                and runs[0].origin != "local"
            ):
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
                rescore_run(run, old, here, wanted) for run, old in zip(runs, samples, strict=True)
            ]
            database.save(cohort, runs)
            yield [Evaluation(cohort, run) for run in runs]
        except HarnessError as error:
            yield Failure(f"{name} on {benchmark_name}", error)


def remove(name: str, benchmark: str | None = None, seed: int | None = None) -> int:
    """Deletes an entry's runs, the superseded and failed too, and returns their number."""
    runs = [each.run for each in find_named([name], benchmark) if seed in (None, each.run.seed)]
    if not runs:
        raise HarnessError(f"{name} has no run with seed {seed}. See: harness show {name}")
    database.remove(runs)
    for run in runs:
        folders.discard(folders.run_folder(run.id))
    return len(runs)


def find_named(names: Sequence[str], benchmark: str | None) -> list[Stored]:
    everything = database.find_runs(benchmark and benchmark.lower())
    known = sorted({stored.run.submission for stored in everything})
    for name in names:
        if name.startswith(shipped.PREFIX):
            raise HarnessError(f"{name} ships with lesionbench, and is read-only.")
        if name not in known:
            raise unknown(f"entry on {benchmark}" if benchmark else "entry", name, known)
    return [stored for stored in everything if not names or stored.run.submission in names]
