"""Which weights a model is evaluated with: those that it lists, or those that `train` made."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.benchmarks.holdout import settings_hash
from harness.benchmarks.image_sets import meaning_in_format_1
from harness.core.errors import HarnessError, listed, unknown
from harness.core.hashing import hash_json
from harness.data.catalog import catalog
from harness.evaluation.options import Options
from harness.submission.checkpoints import Checkpoint, Checkpoints
from harness.submission.loading import Submission
from harness.submission.training_data import TrainingData, resolve_training_data


@dataclass(frozen=True)
class Weights:
    """One seed of one entry."""

    name: str
    seed: int
    version: str
    path: Path | None
    """None where the model needs none, or loads them itself."""
    training: TrainingData | None = None
    """A checkpoint's. For other weights, the manifest declares it."""
    record: dict[str, Any] = field(default_factory=dict)


def choose_weights(
    submission: Submission, benchmark: Benchmark, options: Options
) -> list[list[Weights]]:
    """The seeds of each entry, or no entry if the model must be trained first.

    Checkpoints make an entry for the recipe asked for, else for `standard`, else for each recipe.
    """
    checkpoints, source = Checkpoints(submission), _trained_at(benchmark, options)
    asked = bool(options.recipe or options.source or submission.recipe_settings)
    entries = []
    if asked or not submission.model.weights:
        trained = [recipe for recipe, on in checkpoints.variants() if on == source]
        usual = ["standard"] if "standard" in trained else trained
        for recipe in [options.recipe] if options.recipe else usual:
            name = submission.entry_name(recipe, None if source == benchmark.name else source)
            found = [c for c in checkpoints.find(recipe, source) if options.seed in (None, c.seed)]
            entries.append([_of_checkpoint(each, name, recipe, source) for each in found])
    needs_training = submission.manifest.train is not None and not submission.model.weights
    if any(entries) or asked or needs_training:
        return [entry for entry in entries if entry]
    paths: list[Path | None] = [*map(submission.path, submission.model.weights)] or [None]
    pairs = zip(seeds_of(submission, len(paths), options), paths, strict=True)
    name = submission.entry_name()
    return [[Weights(name, seed, checkpoints.version, path) for seed, path in pairs]]


def _of_checkpoint(found: Checkpoint, name: str, recipe: str, source: str) -> Weights:
    version = hash_json(found.version, recipe, source)
    return Weights(name, found.seed, version, found.weights, _training_data_of(found), found.record)


def seeds_of(submission: Submission, count: int, options: Options) -> list[int]:
    if options.seed is not None and count > 1:
        raise HarnessError(
            f"The manifest of {submission.manifest.name} lists {count} seeds already. Leave out "
            "--seed."
        )
    return [options.seed] if options.seed is not None else list(range(count))


def untrained(submission: Submission, benchmark: Benchmark, options: Options) -> HarnessError:
    name, folder = submission.manifest.name, submission.folder
    source = _trained_at(benchmark, options)
    path = os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else folder
    train = f"harness train {path}"
    given = {"--recipe": options.recipe, "--seed": options.seed}
    words = [f"{option} {value}" for option, value in given.items() if value is not None]
    words += [
        f"--set '{key}={str(value).lower() if isinstance(value, bool) else value}'"
        for key, value in submission.settings.items()
    ]
    command = " ".join([f"{train} -b {source}", *words])
    if "train" not in benchmark.sizes and not options.source:
        command = f"{train} -b OTHER, then this command with --from OTHER"
    have = [f"--recipe {recipe} --from {on}" for recipe, on in Checkpoints(submission).variants()]
    return HarnessError(
        f"{name} has no trained weights for {source}, and random weights are never scored. Set "
        f"`weights` in its manifest, or run: {command}"
        + (f"\nIt has checkpoints for: {listed(have)}." if have else "")
    )


def _trained_at(benchmark: Benchmark, options: Options) -> str:
    if options.source and options.source.lower() not in (names := all_benchmarks()):
        raise unknown("benchmark", options.source, names)
    return (options.source or benchmark.name).lower()


def _training_data_of(checkpoint: Checkpoint) -> TrainingData:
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
