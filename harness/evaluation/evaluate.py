"""The main job: from submissions to stored runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError, listed
from harness.core.log import note, warn
from harness.core.records import Cohort, Run
from harness.core.workspace import is_read_only
from harness.evaluation.benchmark_choice import Target, choose_targets
from harness.evaluation.options import Options
from harness.evaluation.outcomes import Evaluation, Failure
from harness.evaluation.plan import plan
from harness.evaluation.planned_run import PlannedRun
from harness.evaluation.runs import make_run, new_run, score_unstored
from harness.evaluation.seeds import settle_seeds
from harness.evaluation.training_history import fixed_training
from harness.evaluation.weights import untrained
from harness.runner.process import LoadedModels, UntrainedModel
from harness.store import database, folders
from harness.store.connection import DatabaseUnusable
from harness.submission.loading import Submission
from harness.submission.manifest import Manifest
from harness.tasks.registry import task_of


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
            targets = choose_targets(submission, options)
        except (HarnessError, PermissionError) as error:
            yield Failure(submission.entry_name(), _ours(error))
            continue
        for target in targets:
            yield from _evaluate_on(submission, target)


def score_only(submission: Submission, options: Options) -> None:
    """Fills run folders and leaves the database alone. `evaluate_all` then only ingests them."""
    for target in choose_targets(submission, options):
        for made in _make_runs(submission, target).values():
            if isinstance(made, HarnessError):
                raise made


def requested_metrics(keys: Sequence[str], cohort: Cohort) -> list[str]:
    task = task_of(cohort)
    if not any(metric.on_request for metric in task.metrics.values()):
        return []
    asked = list(task.metrics) if "all" in keys else [task.metric(key).key for key in keys]
    return [*asked, *cohort.columns]


Made = list[tuple[PlannedRun, Run]]
"""The seeds of one entry on one benchmark."""


def make_planned(planned: PlannedRun, benchmark: Benchmark, options: Options) -> Run:
    cohort = benchmark.cohort(options.split)
    make = make_run if options.store else score_unstored
    return make(planned, benchmark, cohort, requested_metrics(options.metrics, cohort))


def store_entry(
    seeds: Made, manifest: Manifest, benchmark: Benchmark, options: Options, whole: bool = False
) -> list[Evaluation]:
    """Stores an entry's seeds together. `whole` says that it has no others."""
    cohort = benchmark.cohort(options.split)
    runs, history = [], [stored.run for stored in database.find_runs(removed=True)]
    for planned, made in seeds:
        training = fixed_training(planned.training, made, cohort, history)
        run = replace(
            made,
            provenance=made.provenance | planned.provenance,
            title=manifest.title and manifest.title + _variant(made.submission, manifest.name),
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

    if options.store:
        database.save(cohort, runs, settle)
    return [Evaluation(cohort, run, options.suite) for run in runs]


def _variant(entry: str, name: str) -> str:
    """What tells a model's entries apart, for their titles: " (short, ffb=false)"."""
    parts = entry.removeprefix(name).split("+")[1:]
    return f" ({', '.join(parts)})" if parts else ""


def _evaluate_on(submission: Submission, target: Target) -> Iterator[list[Evaluation] | Failure]:
    options, manifest = target.options, submission.manifest
    if target.left_out:
        note(target.left_out)
    made, whole = _make_runs(submission, target), options.seed is None and not submission.bare
    said = set()
    for benchmark in target.benchmarks:
        try:
            if isinstance(entries := made[benchmark.name], HarnessError):
                raise entries
            for seeds in entries:
                yield store_entry(seeds, manifest, benchmark, options, whole)
        except UntrainedModel:
            yield Failure(submission.entry_name(), untrained(submission, benchmark, options))
            return
        except (HarnessError, PermissionError) as error:
            _record_failure(submission, benchmark, options, error)
            if str(error) not in said:  # a fault of the model is the same on every test set
                yield Failure(f"{submission.entry_name()} on {benchmark.name}", _ours(error))
            said.add(str(error))


def _make_runs(submission: Submission, target: Target) -> dict[str, list[Made] | HarnessError]:
    """Each benchmark's entries, or why it has none. Each seed is loaded once for all of them."""
    options, turns = target.options, defaultdict(list)
    made: dict[str, list[Made] | HarnessError] = {}

    @contextmanager
    def failing_alone(benchmark: Benchmark) -> Iterator[None]:
        try:
            yield
        except (HarnessError, PermissionError) as error:
            made[benchmark.name] = _ours(error)

    with closing(LoadedModels()) as models:
        for benchmark in target.benchmarks:
            with failing_alone(benchmark):
                _check_truth(benchmark, options.split)
                entries = plan(submission, benchmark, options, models)
                made[benchmark.name] = results = [Made() for _ in entries]
                for entry, seeds in zip(entries, results, strict=True):
                    for planned in entry:
                        turns[planned.name, planned.seed].append((benchmark, planned, seeds))
        for turn in turns.values():
            for benchmark, planned, seeds in turn:
                with failing_alone(benchmark):
                    if not isinstance(made[benchmark.name], HarnessError):
                        seeds.append((planned, make_planned(planned, benchmark, options)))
            models.close()
    return made


def _check_truth(benchmark: Benchmark, split: str) -> None:
    benchmark.task.check_truth(benchmark.cases(split))  # even if no run is needed
    if changed := benchmark.index.changed_sources():
        warn(
            f"The ground truth in {listed(changed)} has changed since it was brought in. Scores "
            "use the copy taken then. To use the new, repeat the `harness data` command with "
            "--replace."
        )


def _record_failure(
    submission: Submission, benchmark: Benchmark, options: Options, error: Exception
) -> None:
    if options.store and not isinstance(error, DatabaseUnusable) and not is_read_only():
        with suppress(HarnessError):  # it may be the benchmark that is not ready
            cohort = benchmark.cohort(options.split)
            name, seed = submission.entry_name(options.recipe), options.seed or 0
            database.save_failure(replace(new_run(name, cohort, seed, "", ""), error=str(error)))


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
