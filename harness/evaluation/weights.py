"""Which of the checkpoints that `harness train` made an evaluation uses."""

import os
from contextlib import suppress
from pathlib import Path

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.benchmarks.holdout import settings_hash
from harness.benchmarks.image_sets import meaning_in_format_1
from harness.core.errors import HarnessError, listed, unknown
from harness.data.catalog import catalog
from harness.evaluation.options import Options
from harness.submission.checkpoints import Checkpoint, find_checkpoints, trained_variants
from harness.submission.loading import Submission
from harness.submission.training_data import TrainingData, resolve_training_data


def untrained(submission: Submission, benchmark: Benchmark, options: Options) -> HarnessError:
    name, source = submission.manifest.name, trained_on_benchmark(benchmark, options)
    words = [f"--recipe {options.recipe}"] * bool(options.recipe) + [f"--seed {options.seed}"] * (
        options.seed is not None
    )
    words += [
        f"--set '{key}={str(value).lower() if isinstance(value, bool) else value}'"
        for key, value in submission.settings.items()
    ]
    folder = (
        os.path.relpath(submission.folder)
        if submission.folder.is_relative_to(Path.cwd())
        else submission.folder
    )
    command = " ".join([f"harness train {folder} -b {source}", *words])
    if "train" not in benchmark.sizes and not options.source:
        command = f"harness train {folder} -b OTHER, then this command with --from OTHER"
    have = [f"--recipe {recipe} --from {on}" for recipe, on in trained_variants(submission)]
    return HarnessError(
        f"{name} has no trained weights for {source}, and random weights are never scored. Set "
        f"`weights` in its manifest, or run: {command}"
        + (f"\nIt has checkpoints for: {listed(have)}." if have else "")
    )


def trained_on_benchmark(benchmark: Benchmark, options: Options) -> str:
    if options.source and options.source.lower() not in (names := all_benchmarks()):
        raise unknown("benchmark", options.source, names)
    return (options.source or benchmark.name).lower()


def _asks_for_checkpoints(submission: Submission, options: Options) -> bool:
    return bool(options.recipe or options.source or submission.recipe_settings)


def may_use_checkpoints(submission: Submission, options: Options) -> bool:
    return _asks_for_checkpoints(submission, options) or not submission.model.weights


def needs_training(submission: Submission, options: Options) -> bool:
    manifest = submission.manifest
    unweighted = manifest.train is not None and not submission.model.weights
    return bool(manifest.model) and (unweighted or _asks_for_checkpoints(submission, options))


def checkpoints_for(
    submission: Submission, benchmark: Benchmark, options: Options
) -> dict[str, list[Checkpoint]]:
    """By recipe: the one asked for, else `standard`, else whichever have been trained."""
    source = trained_on_benchmark(benchmark, options)
    trained = [recipe for recipe, on in trained_variants(submission) if on == source]
    recipes = (
        [options.recipe] if options.recipe else ["standard"] if "standard" in trained else trained
    )
    found = {
        recipe: [
            c
            for c in find_checkpoints(submission, recipe, source)
            if options.seed in (None, c.seed)
        ]
        for recipe in recipes
    }
    return {recipe: checkpoints for recipe, checkpoints in found.items() if checkpoints}


def training_data_of(checkpoint: Checkpoint) -> TrainingData:
    record = checkpoint.record
    if "trained_images" in record:
        return TrainingData(record["trained_on"], record["trained_ids"], record["trained_images"])
    # Format 1 has names alone. The first calls a copy's training split the original's.
    item, others = f"{record['benchmark']}/train", TrainingData(record["trained_on"][1:])
    if record["benchmark"] in catalog().benchmarks:
        return TrainingData([item]) | others
    with suppress(HarnessError):
        benchmark = open_benchmark(record["benchmark"])
        if settings_hash(record["recipe_values"], benchmark) == record["settings"]:
            return resolve_training_data([item], Path()) | others
    return TrainingData([item], images={item: meaning_in_format_1(item) or ""}) | others
