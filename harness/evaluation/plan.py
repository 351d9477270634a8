"""Works out which runs a submission and a command's options ask for."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from harness.console import note
from harness.data.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.errors import HarnessError, listed, unknown
from harness.evaluation.from_files import PredictionFiles
from harness.evaluation.from_model import ModelOutputs
from harness.evaluation.scoring import MaskScorer, Scores
from harness.files.masks import Encoding
from harness.hashing import hash_json
from harness.runner.process import ModelProcess
from harness.runner.sandbox import check_reach
from harness.runner.settings import RunSettings
from harness.submission.checkpoints import Checkpoint, find_checkpoints, trained_variants
from harness.submission.identity import content_of, version_of
from harness.submission.loading import Submission
from harness.submission.manifest import Model
from harness.submission.training_data import TrainingData, resolve_training_data


@dataclass(frozen=True)
class Options:
    benchmarks: Sequence[str] = ()
    split: str = "test"
    seed: int | None = None
    trained_on: Sequence[str] | None = None
    recipe: str | None = None
    source: str | None = None
    """The benchmark whose checkpoints to use, if not the one that is scored."""
    metrics: Sequence[str] = ()
    """Slow metrics to compute as well."""
    run: RunSettings = field(default_factory=RunSettings)


class Source(Protocol):
    def score(self, scorer: MaskScorer) -> Scores: ...


@dataclass(frozen=True)
class Job:
    """One run, before it is known whether it was made already."""

    name: str
    seed: int
    version: str
    content: str
    training: TrainingData
    source: Callable[[], Source]
    provenance: dict[str, Any]


def choose_benchmarks(submission: Submission, options: Options) -> list[Benchmark]:
    if options.benchmarks:
        return [open_benchmark(name) for name in dict.fromkeys(map(str.lower, options.benchmarks))]
    manifest, split = submission.manifest, options.split
    named = [open_benchmark(name) for name in dict.fromkeys(manifest.benchmarks)]
    if ready := [b for b in named if b.is_ready(split, images=bool(manifest.model))]:
        trained = [
            b
            for b in ready
            if _needs_training(submission, options) and _checkpoints(submission, b, options)
        ]
        if trained and (others := [b.name for b in ready if b not in trained]):
            note(f"{manifest.name} is not trained on {listed(others)}; leaving that out.")
        return trained or ready
    on_disk = [
        b for b in all_benchmarks().values() if b.is_ready(split, images=bool(manifest.model))
    ]
    wanted = "".join(
        f"\n  {b.name} is not ready: {b.how_to_get(split, bool(manifest.model))}" for b in named
    )
    if manifest.model:
        fitting = [b.name for b in on_disk if bool(b.classes) == bool(manifest.model.classes)]
        raise HarnessError(
            f"Choose a benchmark for {manifest.name} with -b. Ready here: {listed(fitting, 40) or 'none; try -b demo'}.{wanted}"
        )
    files = prediction_files(submission)[0]
    sizes = {b.name: len(b.cases(split)) for b in on_disk}
    found = {b.name: files.ids_found(b.task, [case.id for case in b.cases(split)]) for b in on_disk}
    if len(matching := [b for b in on_disk if found[b.name] == sizes[b.name]]) == 1:
        return matching
    counts = "".join(f"\n  {name}: {found[name]:,} of {size:,} IDs" for name, size in sizes.items())
    raise HarnessError(
        f"{files.path} has every {split} ID of {'several benchmarks' if matching else 'no benchmark'} "
        f"on disk. Choose one with -b, which also lists missing IDs, or see `harness data list`.{counts}{wanted}"
    )


def prediction_files(submission: Submission) -> list[PredictionFiles]:
    manifest = submission.manifest
    paths = [submission.path(name) for name in manifest.predictions]
    if not submission.bare:
        check_reach(paths)
        _refuse_links_out(submission, paths)
    return [
        PredictionFiles(path, Encoding(tuple(manifest.lesion_values), manifest.scale))
        for path in paths
    ]


def plan(
    submission: Submission, benchmark: Benchmark, options: Options, most_cases: int | None = None
) -> list[list[Job]]:
    """The jobs of each entry that the submission makes on a benchmark: one entry, as a rule."""
    manifest = submission.manifest
    added = resolve_training_data(options.trained_on, Path())
    declared = resolve_training_data(manifest.trained_on, submission.folder) | added
    if manifest.model is None:
        if options.recipe or options.source:
            raise HarnessError(
                f"--recipe and --from choose checkpoints, and {manifest.name} holds predictions."
            )
        sources = [files.on(benchmark, options.split) for files in prediction_files(submission)]
        version = version_of(submission)
        return [
            [
                Job(
                    manifest.name,
                    seed,
                    version,
                    source.content,
                    declared,
                    lambda s=source: s,
                    {"kind": "predictions"},
                )  # type: ignore[misc]
                for seed, source in zip(
                    _seeds(submission, len(sources), options), sources, strict=True
                )
            ]
        ]

    check_files(submission)
    cases, version = (
        benchmark.cases(options.split, images=True)[:most_cases],
        version_of(submission),
    )

    def job(
        name: str,
        seed: int,
        version: str,
        weights: Path | None,
        training: TrainingData,
        record: dict[str, Any],
    ) -> Job:
        def source() -> Source:
            fitted = _with_settings(submission, record.get("model", {}))
            return ModelOutputs(
                fitted.model, ModelProcess(fitted, weights, options.run), benchmark, cases
            )

        # New images under the same truth must be run again.
        content = hash_json(content_of(submission, weights), [case.image_hash for case in cases])
        provenance = {"kind": "module" if submission.model.entry else "function"}
        provenance |= {"citation": manifest.citation} if manifest.citation else {}
        return Job(
            name,
            seed,
            version,
            content,
            training,
            source,
            provenance | ({"training": record} if record else {}),
        )

    trained = (
        _checkpoints(submission, benchmark, options)
        if _may_use_checkpoints(submission, options)
        else {}
    )
    if not trained and _needs_training(submission, options):
        raise untrained(submission, benchmark, options)
    if not trained:
        weights = [submission.path(name) for name in manifest.model.weights] or [None]
        seeds = _seeds(submission, len(weights), options)
        return [
            [
                job(submission.entry_name(), s, version, w, declared, {})
                for s, w in zip(seeds, weights, strict=True)
            ]
        ]
    source_name = _source_name(benchmark, options)
    return [
        [
            job(
                submission.entry_name(
                    recipe, None if source_name == benchmark.name else source_name
                ),
                checkpoint.seed,
                hash_json(version, recipe, source_name),
                checkpoint.weights,
                TrainingData(checkpoint.record["trained_on"]) | added,
                checkpoint.record,
            )
            for checkpoint in checkpoints
        ]
        for recipe, checkpoints in trained.items()
    ]


def check_files(submission: Submission) -> None:
    """That what a model's manifest names exists, and that it may be used."""
    model = submission.model
    code = submission.path(str(model.entry or model.predict).rpartition(":")[0])
    weights = [submission.path(name) for name in model.weights]
    others = [submission.path(name) for name in [*model.include, *filter(None, [model.python])]]
    missing = [path for path in (code, *weights) if not path.is_file()] + [
        p for p in others if not p.exists()
    ]
    if missing:
        raise HarnessError(
            f"The manifest in {submission.folder} names files that do not exist: {listed(missing, 40)}."
        )
    check_reach([*submission.code_folders, *weights])
    if not any(map(code.resolve().is_relative_to, submission.code_folders)):
        raise HarnessError(f"{code} is outside the submission. Name its folder under `include`.")


def untrained(submission: Submission, benchmark: Benchmark, options: Options) -> HarnessError:
    name, source = submission.manifest.name, _source_name(benchmark, options)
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
    have = [
        f"--recipe {recipe} --from {on}" for recipe, on in trained_variants(version_of(submission))
    ]
    return HarnessError(
        f"{name} has no trained weights for {source}, and random weights are never scored. Set "
        f"`weights` in its manifest, or run: {command}"
        + (f"\nIt has checkpoints for: {listed(have)}." if have else "")
    )


def _source_name(benchmark: Benchmark, options: Options) -> str:
    if options.source and options.source.lower() not in (names := all_benchmarks()):
        raise unknown("benchmark", options.source, names)
    return (options.source or benchmark.name).lower()


def _asks_for_checkpoints(submission: Submission, options: Options) -> bool:
    return bool(options.recipe or options.source or submission.recipe_settings)


def _may_use_checkpoints(submission: Submission, options: Options) -> bool:
    return _asks_for_checkpoints(submission, options) or not submission.model.weights


def _needs_training(submission: Submission, options: Options) -> bool:
    manifest = submission.manifest
    unweighted = manifest.train is not None and not submission.model.weights
    return bool(manifest.model) and (unweighted or _asks_for_checkpoints(submission, options))


def _checkpoints(
    submission: Submission, benchmark: Benchmark, options: Options
) -> dict[str, list[Checkpoint]]:
    """By recipe: the one asked for, else `standard`, else whichever have been trained."""
    version, source = version_of(submission), _source_name(benchmark, options)
    trained = [recipe for recipe, on in trained_variants(version) if on == source]
    recipes = (
        [options.recipe] if options.recipe else ["standard"] if "standard" in trained else trained
    )
    found = {
        recipe: [
            c for c in find_checkpoints(version, recipe, source) if options.seed in (None, c.seed)
        ]
        for recipe in recipes
    }
    return {recipe: checkpoints for recipe, checkpoints in found.items() if checkpoints}


def _seeds(submission: Submission, count: int, options: Options) -> list[int]:
    if options.seed is not None and count > 1:
        raise HarnessError(
            f"The manifest of {submission.manifest.name} lists {count} seeds already. Leave out --seed."
        )
    return [options.seed] if options.seed is not None else list(range(count))


def _with_settings(submission: Submission, changes: dict[str, Any]) -> Submission:
    """The submission as a recipe trained it, which may be at another size."""
    model = Model.model_validate(submission.model.model_dump(exclude_unset=True) | changes)
    return Submission(
        submission.folder,
        submission.manifest.model_copy(update={"model": model}),
        submission.settings,
    )


def _refuse_links_out(submission: Submission, paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_relative_to(submission.folder) and not Path(
            os.path.realpath(path)
        ).is_relative_to(submission.folder.resolve()):
            raise HarnessError(
                f"{path} is a link to something outside {submission.folder}, which a submission "
                "may not use. Copy the files in its place."
            )
