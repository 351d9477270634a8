"""The jobs of `harness reproduce`: models × benchmarks × seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.benchmarks.suites import all_suites, find_suite
from harness.benchmarks.training_set import open_training_set
from harness.core.errors import HarnessError
from harness.core.log import note
from harness.core.splits import folds_of
from harness.evaluation.options import Options
from harness.jobs.job import Job, Training
from harness.runner.settings import RunSettings
from harness.submission.loading import load_submission
from harness.training.recipe import recipe_names
from harness.training.reference import reference_models


def reproduction(
    models: Sequence[str],
    benchmarks: Sequence[str],
    seeds: int,
    recipe: str,
    settings: Sequence[str],
    run: RunSettings,
    split: str = "test",
) -> list[Job]:
    """One job for each training, with every evaluation that its checkpoint serves."""
    submissions = [load_submission(name, settings) for name in dict.fromkeys(models)]
    if not submissions:
        every = [load_submission(each.folder, settings) for each in reference_models().values()]
        submissions = [each for each in every if recipe in recipe_names(each)] or every
    folds = tuple(folds_of(split))
    if folds and not benchmarks:
        raise HarnessError("--folds needs a benchmark to divide. Name it with -b.")
    served = (
        {name.lower(): [name.lower()] for name in benchmarks} if folds else _by_source(benchmarks)
    )
    # The seeds are stored one by one, and all of them are brought up to date in the end.
    shared = Options(split=split, recipe=recipe, run=run, made_by_job=True, other_seeds="keep")
    jobs = [
        Job(
            submission,
            tuple(
                replace(shared, benchmarks=[target], seed=seed, source=source) for target in targets
            ),
            Training(source, recipe, seed, run.device, folds),
        )
        for seed in range(seeds)  # the whole board once, before any replicate
        for source, targets in served.items()
        for submission in submissions
        if open_training_set(source, next(iter(folds), None)).task.takes(submission.model)
    ]
    if not jobs:
        raise HarnessError(
            "No benchmark of these models' task has its training and test images here. See "
            "`harness data list`, or try the synthetic data with -b demo."
        )
    return jobs


def _by_source(names: Sequence[str]) -> dict[str, list[str]]:
    """The benchmarks and suites to score on, under the name of the one to train on."""
    served = defaultdict(list)
    for name in dict.fromkeys(map(str.lower, names)) or _on_disk():
        try:
            served[_source(name)].append(name)
        except HarnessError as error:
            if names:
                raise
            note(f"Leaving out {name}: {error}")
    return served


def _on_disk() -> list[str]:
    """A suite that joins several training splits stands in for its members."""
    suites = [
        suite
        for suite in all_suites().values()
        if suite.trained_as == suite.name
        and {*suite.spec.train} <= suite.benchmarks.keys()
        and all(each.is_ready("train", images=True) for each in suite.every_member("train"))
    ]
    covered = {name for suite in suites for name in suite.spec.tests}
    real = [b for b in all_benchmarks().values() if not b.about.synthetic]
    ready = [b.name for b in real if b.is_ready("test", images=True) and b.name not in covered]
    return [*ready, *(suite.name for suite in suites)]


def _source(name: str) -> str:
    """The name of the training set, once it is known to be on disk."""
    if not find_suite(name):
        benchmark = open_benchmark(name)
        benchmark.cases("test", images=True)
        name = name if "train" in benchmark.sizes else _trained_elsewhere(benchmark)
    data = open_training_set(name)
    _ = data.cases
    return data.name


def _trained_elsewhere(benchmark: Benchmark) -> str:
    """Its suite's training set, or a copy of that."""
    names = {benchmark.name, benchmark.original}
    suites = (suite for suite in all_suites().values() if names & {*suite.spec.tests})
    if not (source := next(filter(None, (suite.trained_as for suite in suites)), None)):
        return benchmark.name  # which is refused, with advice
    alike = (b for b in all_benchmarks().values() if source in (b.name, b.original))
    return next((b.name for b in alike if b.is_ready("train", images=True)), source)
