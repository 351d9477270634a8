"""Finds all of a submission's problems at once, and stores nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.benchmarks.suites import find_suite
from harness.core.errors import HarnessError
from harness.core.log import note
from harness.core.splits import folds_of
from harness.data.case import Case
from harness.evaluation.benchmark_choice import Target, choose_targets
from harness.evaluation.options import Options
from harness.evaluation.plan import check_files, files_to_score, plan
from harness.evaluation.submitted_files import prediction_files
from harness.evaluation.weights import untrained
from harness.files.prediction_files import PredictionFiles
from harness.runner.process import LoadedModels, UntrainedModel
from harness.submission.loading import Submission
from harness.submission.training_data import resolve_training_data
from harness.tasks.task import Scoring, Task

_IMAGES_TRIED = 10


def check(submission: Submission, options: Options) -> list[str]:
    problems: list[str] = []

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except HarnessError as error:
            problems.append(str(error))

    manifest = submission.manifest
    for item in manifest.trained_on or ():
        with noting():
            resolve_training_data(
                [item], submission.folder, next(iter(folds_of(options.split)), None)
            )
    known = []
    for name in manifest.benchmarks:
        with noting():
            known.append((find_suite(name) or open_benchmark(name)).name)
    # The rest is checked as if those had been right.
    submission = replace(
        submission, manifest=manifest.model_copy(update={"trained_on": None, "benchmarks": known})
    )
    with noting():
        check_files(submission) if manifest.model else prediction_files(submission)
        tried, targets = _targets(submission, options)
        for target in targets:
            for benchmark in target.benchmarks:
                with noting():
                    problems.extend(_try(tried, benchmark, target.options))
    if manifest.trained_on is None and manifest.train is None:
        note("Its training data is undeclared, and the board will say so. Set `trained_on`.")
    return list(dict.fromkeys(problems))


def _targets(submission: Submission, options: Options) -> tuple[Submission, list[Target]]:
    try:
        return submission, choose_targets(submission, options)
    except HarnessError:
        if options.benchmarks or not submission.manifest.model:
            raise
    note("None of its benchmarks is on disk, so the model is tried on synthetic images.")
    synthetic = (b for b in all_benchmarks().values() if b.about.synthetic)
    demo = open_benchmark(next(b.name for b in synthetic if b.task.takes(submission.model)))
    index = demo.index.model_copy(update={"classes": submission.model.classes})
    vars(demo)["index"] = index  # any classes will do, since nothing is scored
    # Nor can they say which normalisation suits a model of real images.
    unquestioned = submission.manifest.model_copy(update={"as_given": True})
    return replace(submission, manifest=unquestioned), [Target([demo], options)]


def _try(submission: Submission, benchmark: Benchmark, options: Options) -> Iterator[str]:
    if not submission.manifest.model:
        for fold in folds_of(options.split) or (None,):
            cases = benchmark.fold_cases(fold)[1] if fold else benchmark.cases(options.split)
            for files, _ in files_to_score(submission, benchmark, options, fold):
                yield from _faults(files, benchmark.task, cases)
        return
    try:
        with closing(LoadedModels()) as models:
            for entry in plan(submission, benchmark, options, models, _IMAGES_TRIED):
                for planned in entry:
                    list(planned.source.predictions())
                    planned.release()
    except UntrainedModel:
        raise untrained(submission, benchmark, options) from None


def _faults(files: PredictionFiles, task: Task, cases: list[Case]) -> Iterator[str]:
    try:
        source = task.read(files, cases)
    except HarnessError as error:
        yield str(error)
        yield from task.faults(files, cases)
        return
    if faults := list(task.faults(files, cases)):
        yield from faults
    elif not files.layout.as_given:
        with TemporaryDirectory() as folder:
            scores = task.score(source, Scoring(cases, "Checking", Path(folder, "unused")))
        if scores.suspicion:
            yield str(scores.suspicion.refusal(files.path.name, of_files=True))
