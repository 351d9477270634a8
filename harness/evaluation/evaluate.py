"""The main job: from submissions to stored runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from harness.analysis import wording
from harness.analysis.summary import Summary, summarise
from harness.console import warn
from harness.data.benchmark import Benchmark
from harness.errors import HarnessError, listed
from harness.evaluation.choosing import choose_benchmarks
from harness.evaluation.options import Options
from harness.evaluation.plan import Job, plan
from harness.evaluation.runs import make_run, new_run
from harness.evaluation.trained import untrained
from harness.files.matching import IdFinder
from harness.metrics.registry import find_metric, metrics_of
from harness.runner.process import UntrainedModel
from harness.store import database, folders
from harness.store.connection import DatabaseUnusable
from harness.store.records import Run, Sample
from harness.submission.loading import Submission
from harness.submission.manifest import Manifest


@dataclass(frozen=True)
class Evaluation:
    """One stored run."""

    sample: Sample
    run: Run

    @cached_property
    def metrics(self) -> dict[str, Summary]:
        declared = metrics_of(self.sample.task, self.sample.classes)
        return {
            k: summarise(self.sample, [self.run], declared[k]) for k in self.run.metric_versions
        }

    def to_json(self) -> dict[str, Any]:
        run = self.run
        return {
            "submission": run.submission,
            "benchmark": run.benchmark,
            "split": run.split,
            "synthetic": self.sample.synthetic,
            "seed": run.seed,
            "n": len(self.sample.ids),
            "metrics": {key: summary.to_json() for key, summary in self.metrics.items()},
            "warnings": run.warnings,
            "provenance": run.provenance,
        }

    def __repr__(self) -> str:
        summary = self.metrics.get(self.sample.ranked_by)
        score = (
            "no score"
            if not summary or summary.value is None
            else wording.stated(summary.value, summary.metric)
        )
        return (
            f"<{self.run.submission} on {wording.place(self.sample)}, seed {self.run.seed}: "
            f"{score}>"
        )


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
        sample = benchmark.sample(options.split)
        for job in (job for entry in plan(submission, benchmark, options) for job in entry):
            make_run(job, benchmark, sample, requested_metrics(options.metrics, sample))


def requested_metrics(keys: Sequence[str], sample: Sample) -> list[str]:
    if sample.task != "segmentation":
        return []
    declared = metrics_of(sample.task)
    return list(declared) if "all" in keys else [find_metric(key, sample.task).key for key in keys]


def store_entry(
    jobs: Sequence[Job],
    manifest: Manifest,
    benchmark: Benchmark,
    options: Options,
) -> list[Evaluation]:
    """Runs an entry's seeds, then stores them together."""
    sample = benchmark.sample(options.split)
    metrics = requested_metrics(options.metrics, sample)
    for case in benchmark.cases(options.split):
        if case.record.mask and sample.task == "segmentation":
            # Changed truth is noticed even if no run is needed.
            benchmark.index.read(case.record.mask)
    runs = []
    for job in jobs:
        made = make_run(job, benchmark, sample, metrics)
        kept = job.training.items is None  # saying nothing must not make a known leak vanish
        run = replace(
            made,
            description=manifest.description,
            authors=manifest.authors,
            url=manifest.url,
            trained_on=made.trained_on if kept else job.training.items,
            trained_ids=made.trained_ids if kept else job.training.ids,
        )
        if run.record() != made.record():
            folders.write_record(folders.run_folder(run.id), sample, run)
        runs.append(run)
    finder = IdFinder(benchmark.index.cases if jobs[0].training.ids else ())
    if jobs[0].training.ids and not any(map(finder.find, jobs[0].training.ids)):
        warn(
            f"No name in the ids: list is that of an image of {benchmark.name} here, so it shows "
            "no leak. If the files were renamed for training, list their original IDs."
        )
    stored = database.find_runs(benchmark.name, options.split, [jobs[0].name])
    database.save(sample, runs)
    _warn_of_earlier([each.run for each in stored if each.current], runs, options)
    return [Evaluation(sample, run) for run in runs]


def _warn_of_earlier(earlier: Sequence[Run], runs: Sequence[Run], options: Options) -> None:
    new = runs[0]
    if new.trained_on is None and (said := {i for run in earlier for i in run.trained_on or ()}):
        warn(
            f"{new.submission} was declared as trained on {listed(sorted(said))}, and this run "
            "declares nothing. If that still holds, repeat the command with --trained-on."
        )
    others = {run.seed for run in earlier if run.version == new.version} - {r.seed for r in runs}
    if others and options.seed is None:
        warn(
            f"The mean of {new.submission} includes earlier runs, of seeds "
            f"{listed(map(str, sorted(others)))}. To drop one: "
            f"harness remove {new.submission} -b {new.benchmark} --seed {max(others)}"
        )


def _evaluate_on(
    submission: Submission, benchmark: Benchmark, options: Options
) -> Iterator[list[Evaluation]]:
    sample = benchmark.sample(options.split)
    if changed := benchmark.index.changed_sources():
        warn(
            f"The ground truth in {listed(changed)} has changed since it was brought in. Scores "
            "use the copy taken then. To use the new, repeat the `harness data` command with "
            "--replace."
        )
    try:
        for jobs in plan(submission, benchmark, options):
            yield store_entry(jobs, submission.manifest, benchmark, options)
    except UntrainedModel:
        raise untrained(submission, benchmark, options) from None
    except HarnessError as error:
        failed = new_run(submission.entry_name(options.recipe), sample, options.seed or 0, "", "")
        if not isinstance(error, DatabaseUnusable):
            database.save_failure(replace(failed, error=str(error)))
        raise


def _ours(error: Exception) -> HarnessError:
    return (
        error
        if isinstance(error, HarnessError)
        else HarnessError(f"{error}. Check its permissions.")
    )


def _same_name(submission: Submission) -> HarnessError:
    path = submission.folder / (submission.manifest.predictions[0] if submission.bare else "")
    return HarnessError(
        f"{path} has the same name as another submission: {submission.entry_name()}. Rename one; "
        "if they are seeds of one method, evaluate each with --name and its own --seed."
    )
