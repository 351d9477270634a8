"""The main job: from submissions to stored runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError, listed
from harness.core.log import warn
from harness.core.records import Cohort, Run
from harness.core.workspace import is_read_only
from harness.evaluation.benchmark_choice import choose_benchmarks
from harness.evaluation.options import Options
from harness.evaluation.plan import PlannedRun, plan
from harness.evaluation.runs import make_run, new_run
from harness.evaluation.seeds import settle_seeds
from harness.evaluation.training_history import fixed_training
from harness.evaluation.weights import untrained
from harness.metrics import formatting
from harness.metrics.summary import Summary, summarise
from harness.runner.process import UntrainedModel
from harness.store import database, folders
from harness.store.connection import DatabaseUnusable
from harness.submission.loading import Submission
from harness.submission.manifest import Manifest
from harness.tasks.registry import task_of


@dataclass(frozen=True)
class Evaluation:
    """One stored run."""

    cohort: Cohort
    run: Run

    @cached_property
    def metrics(self) -> dict[str, Summary]:
        declared = task_of(self.cohort).metrics
        return {
            k: summarise(self.cohort, [self.run], declared[k]) for k in self.run.metric_versions
        }

    def to_json(self) -> dict[str, Any]:
        run = self.run
        return {
            "submission": run.submission,
            "benchmark": run.benchmark,
            "split": run.split,
            "synthetic": self.cohort.synthetic,
            "seed": run.seed,
            "n": len(self.cohort.ids),
            "metrics": {key: summary.to_json() for key, summary in self.metrics.items()},
            "warnings": run.warnings,
            "provenance": run.provenance,
        }

    def __repr__(self) -> str:
        summary = self.metrics.get(self.cohort.ranked_by)
        score = "no score"
        if summary and summary.value is not None:
            score = formatting.stated(summary.value, summary.metric)
        place = formatting.place(self.cohort)
        return f"<{self.run.submission} on {place}, seed {self.run.seed}: {score}>"


@dataclass(frozen=True)
class Failure:
    name: str
    error: HarnessError


def evaluate_all(
    submissions: Sequence[Submission], options: Options
) -> Iterator[list[Evaluation] | Failure]:
    """The runs of each entry on each benchmark, once stored. One failure does not stop the rest."""
    names = Counter(submission.entry_name() for submission in submissions)
    for submission in submissions:
        if names[name := submission.entry_name()] > 1:
            yield Failure(name, _same_name(submission))
            continue
        try:
            benchmarks = choose_benchmarks(submission, options)
        except (HarnessError, PermissionError) as error:
            yield Failure(submission.entry_name(), _ours(error))
            continue
        for benchmark in benchmarks:
            try:
                yield from _evaluate_on(submission, benchmark, options)
            except (HarnessError, PermissionError) as error:
                yield Failure(f"{submission.entry_name()} on {benchmark.name}", _ours(error))


def score_only(submission: Submission, options: Options) -> None:
    """Fills run folders and leaves the database alone. `evaluate_all` then only ingests them."""
    for benchmark in choose_benchmarks(submission, options):
        cohort = benchmark.cohort(options.split)
        for planned in chain.from_iterable(plan(submission, benchmark, options)):
            make_run(planned, benchmark, cohort, requested_metrics(options.metrics, cohort))


def requested_metrics(keys: Sequence[str], cohort: Cohort) -> list[str]:
    task = task_of(cohort)
    if not any(metric.on_request for metric in task.metrics.values()):
        return []
    return list(task.metrics) if "all" in keys else [task.metric(key).key for key in keys]


def store_entry(
    planned_runs: Sequence[PlannedRun],
    manifest: Manifest,
    benchmark: Benchmark,
    options: Options,
    whole: bool = False,
) -> list[Evaluation]:
    """Runs an entry's seeds, then stores them together. `whole` says that it has no others."""
    cohort = benchmark.cohort(options.split)
    metrics = requested_metrics(options.metrics, cohort)
    benchmark.task.check_truth(benchmark.cases(options.split))  # even if no run is needed
    runs, history = [], [stored.run for stored in database.find_runs(removed=True)]
    for planned in planned_runs:
        made = make_run(planned, benchmark, cohort, metrics)
        training = fixed_training(planned.training, made, cohort, history)
        run = replace(
            made,
            description=manifest.description,
            authors=manifest.authors,
            url=manifest.url,
            trained_on=training.items,
            trained_ids=training.ids,
            trained_images=training.images,
        )
        runs.append(run)

    def settle(before: list[Run]) -> list[Run]:
        current = settle_seeds(benchmark.task, before, runs, whole, options.other_seeds)
        for run in runs:
            folders.write_record(folders.run_folder(run.id), cohort, run)
        return current

    database.save(cohort, runs, settle)
    return [Evaluation(cohort, run) for run in runs]


def _evaluate_on(
    submission: Submission, benchmark: Benchmark, options: Options
) -> Iterator[list[Evaluation]]:
    cohort = benchmark.cohort(options.split)
    if changed := benchmark.index.changed_sources():
        warn(
            f"The ground truth in {listed(changed)} has changed since it was brought in. Scores "
            "use the copy taken then. To use the new, repeat the `harness data` command with "
            "--replace."
        )
    try:
        for planned_runs in plan(submission, benchmark, options):
            whole = options.seed is None and not submission.bare
            yield store_entry(planned_runs, submission.manifest, benchmark, options, whole)
    except UntrainedModel:
        raise untrained(submission, benchmark, options) from None
    except HarnessError as error:
        failed = new_run(submission.entry_name(options.recipe), cohort, options.seed or 0, "", "")
        if not isinstance(error, DatabaseUnusable) and not is_read_only():
            database.save_failure(replace(failed, error=str(error)))
        raise


def _ours(error: Exception) -> HarnessError:
    if isinstance(error, HarnessError):
        return error
    return HarnessError(f"{error}. Check its permissions.")


def _same_name(submission: Submission) -> HarnessError:
    path = submission.folder / (submission.manifest.predictions[0] if submission.bare else "")
    return HarnessError(
        f"{path} has the same name as another submission: {submission.entry_name()}. Rename one; "
        "if they are seeds of one method, evaluate each with --name and its own --seed."
    )
