"""Which weights a model is evaluated with: those that it lists, or those that `train` made."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.benchmarks.benchmark import Benchmark, all_benchmarks
from harness.benchmarks.image_sets import meaning_in_format_1
from harness.benchmarks.suites import all_suites, find_suite
from harness.benchmarks.training_set import name_with_fold, open_training_set
from harness.core.errors import HarnessError, listed, unknown
from harness.core.hashing import hash_json
from harness.core.splits import Fold, folds_of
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
    model: dict[str, Any] = field(default_factory=dict)
    """The [model] keys that they were trained with, where those differ from the manifest's."""


def choose_weights(
    submission: Submission, benchmark: Benchmark, options: Options, fold: Fold | None = None
) -> list[list[Weights]]:
    """The seeds of each entry, or no entry if the model must be trained first.

    Checkpoints make an entry for the recipe asked for, else for `standard`, else for each recipe.
    """
    checkpoints, fold = Checkpoints(submission), fold or next(iter(folds_of(options.split)), None)
    asked = bool(options.recipe or options.source or submission.recipe_settings)
    if asked or not submission.model.weight_files:
        for source in _sources(benchmark, options):
            if not fold and (given := _listed(submission, checkpoints, source, benchmark, options)):
                return [given]
            if entries := _trained(submission, checkpoints, source, benchmark, options, fold):
                return entries
    trains = submission.manifest.train is not None or submission.manifest.trained
    if asked or (trains and not submission.model.weight_files):
        return []
    paths: list[Path | None] = [*map(submission.path, submission.model.weight_files)] or [None]
    if fold and submission.model.weight_files:
        paths = [_of_fold(paths, fold)]
    pairs = zip(seeds_of(submission, len(paths), options), paths, strict=True)
    name = submission.entry_name()
    return [[Weights(name, seed, checkpoints.version, path) for seed, path in pairs]]


def _listed(
    submission: Submission,
    checkpoints: Checkpoints,
    source: str,
    benchmark: Benchmark,
    options: Options,
) -> list[Weights]:
    """Those of the manifest's [trained.NAME] table for this training set, if it has one."""
    tables = {_trained_as(name): table for name, table in submission.manifest.trained.items()}
    if options.recipe or submission.recipe_settings or not (table := tables.get(source)):
        return []
    is_plain = _is_its_usual_source(source, benchmark, options, set())
    name = submission.entry_name(None, None if is_plain else source)
    model = {"size": table.size} if table.size and "size" not in submission.settings else {}
    version = hash_json(checkpoints.version, source, model)
    training = resolve_training_data(table.trained_on, submission.folder)
    return [
        Weights(name, seed, version, submission.path(file), training, model=model)
        for seed, file in enumerate(table.weights)
        if options.seed in (None, seed)
    ]


def _trained_as(name: str) -> str | None:
    return suite.trained_as if (suite := find_suite(name)) else name.lower()


def _trained(
    submission: Submission,
    checkpoints: Checkpoints,
    source: str,
    benchmark: Benchmark,
    options: Options,
    fold: Fold | None,
) -> list[list[Weights]]:
    variants, folder, entries = checkpoints.variants(), name_with_fold(source, fold), []
    trained = [recipe for recipe, on in variants if on == folder]
    usual = ["standard"] if "standard" in trained else trained
    for recipe in [options.recipe] if options.recipe else usual:
        rivals = {on for each, on in variants if each == recipe} - {source}
        is_plain = _is_its_usual_source(source, benchmark, options, rivals)
        name = submission.entry_name(recipe, None if is_plain else source)
        entries.append(
            [
                Weights(
                    name,
                    found.seed,
                    hash_json(found.version, recipe, source),
                    found.weights,
                    _training_data_of(found),
                    found.record,
                    found.record.get("model", {}),
                )
                for found in checkpoints.find(recipe, folder)
                if options.seed in (None, found.seed)
            ]
        )
    return [entry for entry in entries if entry]


def _sources(benchmark: Benchmark, options: Options) -> list[str]:
    """The training sets whose checkpoints may be scored here, the most fitting first."""
    if name := options.source or options.suite:
        if name.lower() not in (known := [*all_benchmarks(), *all_suites()]):
            raise unknown("benchmark", name, known)
        return list(filter(None, [_trained_as(name)]))
    if folds_of(options.split):
        return [benchmark.name]
    names = [benchmark.name, benchmark.original]  # what fits a benchmark fits a copy of it
    tested_in = (suite for suite in all_suites().values() if {*names} & {*suite.spec.tests})
    return list(dict.fromkeys(filter(None, [*names, *(suite.trained_as for suite in tested_in)])))


def _is_its_usual_source(
    source: str, benchmark: Benchmark, options: Options, rivals: set[str]
) -> bool:
    """If not, the entry's name says where it was trained. It is the same throughout a suite."""
    if not options.suite and options.source:
        return source == benchmark.name
    if not options.suite and source in (benchmark.name, benchmark.original):
        return True
    suites = [s for s in all_suites().values() if s.trained_as == source]
    suites = [s for s in suites if options.suite in (None, s.name)]
    # A checkpoint that was trained on one of the suite's benchmarks alone has the plain name.
    return bool(suites) and rivals.isdisjoint(suites[0].spec.tests)


def _of_fold(paths: Sequence[Path | None], fold: Fold) -> Path | None:
    if len(paths) != fold.of:
        raise HarnessError(
            f"With {fold.of} folds, `weights` must list one file for each, in order, and it lists "
            f"{len(paths)}."
        )
    return paths[fold.number - 1]


def seeds_of(submission: Submission, count: int, options: Options) -> list[int]:
    if options.seed is not None and count > 1:
        raise HarnessError(
            f"The manifest of {submission.manifest.name} lists {count} seeds already. Leave out "
            "--seed."
        )
    return [options.seed] if options.seed is not None else list(range(count))


def untrained(submission: Submission, benchmark: Benchmark, options: Options) -> HarnessError:
    name, folder = submission.manifest.name, submission.folder
    sources, folds = _sources(benchmark, options), folds_of(options.split)
    # A benchmark that cannot be trained on is served by its suite.
    own = "train" in benchmark.sizes or folds or options.source or options.suite
    others = [each for each in sources if each not in (benchmark.name, benchmark.original)]
    source = next(iter(sources if own else others), None)
    path = os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else folder
    train = f"harness train {path}"
    given = {"--recipe": options.recipe, "--seed": options.seed, "--folds": len(folds) or None}
    words = [f"{option} {value}" for option, value in given.items() if value is not None]
    words += [
        f"--set '{key}={str(value).lower() if isinstance(value, bool) else value}'"
        for key, value in submission.settings.items()
    ]
    command = " ".join([f"{train} -b {source}", *words])
    if not source:
        command = f"{train} -b OTHER, then this command with --from OTHER"
    variants = Checkpoints(submission).variants()
    have = [f"--recipe {recipe} --from {on}" for recipe, on in variants if "+fold-" not in on]
    have += [f"--from {source}" for source in submission.manifest.trained]
    return HarnessError(
        f"{name} has no trained weights for {source or benchmark.name}, and random weights are "
        f"never scored. Set `weights` in its manifest, or run: {command}"
        + (f"\nIt has weights for: {listed(have)}." if have else "")
    )


def _training_data_of(checkpoint: Checkpoint) -> TrainingData:
    record = checkpoint.record
    if "trained_images" in record:
        return TrainingData(record["trained_on"], record["trained_ids"], record["trained_images"])
    # Format 1 has names alone. The first calls a copy's training split the original's.
    item, others = f"{record['benchmark']}/train", TrainingData(record["trained_on"][1:])
    if record["benchmark"] in catalog().benchmarks:
        return TrainingData([item]) | others
    with suppress(HarnessError):
        today = open_training_set(record["benchmark"])
        if today.settings_hash(record["recipe_values"]) == record["settings"]:
            return resolve_training_data([item], Path()) | others
    return TrainingData([item], images={item: meaning_in_format_1(item) or ""}) | others
