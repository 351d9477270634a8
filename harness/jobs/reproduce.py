"""The jobs of `harness reproduce`: models × benchmarks × seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.core.errors import HarnessError
from harness.core.log import note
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
) -> list[Job]:
    """One job for each training, with every evaluation that its checkpoint serves."""
    submissions = [load_submission(name, settings) for name in dict.fromkeys(models)]
    if not submissions:
        every = [load_submission(each.folder, settings) for each in reference_models().values()]
        submissions = [each for each in every if recipe in recipe_names(each)] or every
    served = _by_source(benchmarks)
    # The seeds are stored one by one, and all of them are brought up to date in the end.
    shared = Options(recipe=recipe, run=run, made_by_job=True, other_seeds="keep")
    jobs = [
        Job(
            submission,
            tuple(
                replace(shared, benchmarks=[target.name], seed=seed, source=source)
                for target in targets
            ),
            Training(source, recipe, seed, run.device),
        )
        for seed in range(seeds)  # the whole board once, before any replicate
        for source, targets in served.items()
        for submission in submissions
        if targets[0].task.takes(submission.model)
    ]
    if not jobs:
        raise HarnessError(
            "No benchmark of these models' task has its training and test images here. See "
            "`harness data list`, or try the synthetic data with -b demo."
        )
    return jobs


def _by_source(names: Sequence[str]) -> dict[str, list[Benchmark]]:
    """The benchmarks to score on, under the name of the one to train on."""
    real = [b for b in all_benchmarks().values() if not b.about.synthetic]
    named = [open_benchmark(name) for name in dict.fromkeys(map(str.lower, names))]
    served = defaultdict(list)
    for benchmark in named or [b for b in real if b.is_ready("test", images=True)]:
        try:
            benchmark.cases("test", images=True)
            served[_source(benchmark, real).name].append(benchmark)
        except HarnessError as error:
            if named:
                raise
            note(f"Leaving out {benchmark.name}: {error}")
    return {source: targets for source, targets in served.items() if targets}


def _source(benchmark: Benchmark, others: Sequence[Benchmark]) -> Benchmark:
    candidates = [benchmark]
    if original := benchmark.spec.trained_on:
        candidates = [other for other in others if other.original == original]  # or a copy of it
    elif "train" not in benchmark.sizes:
        raise HarnessError(
            f"{benchmark.name} has no training split. Train on another benchmark, and score on "
            "this one with `harness eval --from`."
        )
    source = next((c for c in candidates if c.is_ready("train", images=True)), candidates[0])
    for split in source.sizes.keys() - {"test"}:
        source.cases(split, images=True)
    return source
