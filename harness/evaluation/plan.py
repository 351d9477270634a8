"""Works out which runs a submission and a command's options ask for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harness.data.benchmark import Benchmark
from harness.errors import HarnessError, listed
from harness.evaluation.choosing import prediction_files
from harness.evaluation.from_model import ModelOutputs
from harness.evaluation.options import Options
from harness.evaluation.scoring import MaskScorer, Scores
from harness.evaluation.trained import (
    checkpoints_for,
    may_use_checkpoints,
    needs_training,
    trained_on_benchmark,
    untrained,
)
from harness.hashing import hash_json
from harness.runner.process import ModelProcess, will_isolate
from harness.runner.sandbox import check_reach
from harness.submission.identity import content_of, version_of
from harness.submission.loading import Submission
from harness.submission.manifest import Model
from harness.submission.training_data import TrainingData, resolve_training_data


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
    source: Source
    provenance: dict[str, Any]
    isolated: bool = False
    """Whether it would run in isolation, so that a run made without cannot stand in for it."""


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
                    source,
                    {"kind": "predictions"},
                )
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
        fitted = _with_settings(submission, record.get("model", {}))
        source = ModelOutputs(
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
            will_isolate(options.run),
        )

    trained = (
        checkpoints_for(submission, benchmark, options)
        if may_use_checkpoints(submission, options)
        else {}
    )
    if not trained and needs_training(submission, options):
        raise untrained(submission, benchmark, options)
    if not trained:
        weights: list[Path | None] = [*map(submission.path, manifest.model.weights)] or [None]
        seeds = _seeds(submission, len(weights), options)
        return [
            [
                job(submission.entry_name(), s, version, w, declared, {})
                for s, w in zip(seeds, weights, strict=True)
            ]
        ]
    source_name = trained_on_benchmark(benchmark, options)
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
            f"The manifest in {submission.folder} names files that do not exist: "
            f"{listed(missing, 40)}."
        )
    check_reach([*submission.code_folders, *weights])
    if not any(map(code.resolve().is_relative_to, submission.code_folders)):
        raise HarnessError(f"{code} is outside the submission. Name its folder under `include`.")


def _seeds(submission: Submission, count: int, options: Options) -> list[int]:
    if options.seed is not None and count > 1:
        raise HarnessError(
            f"The manifest of {submission.manifest.name} lists {count} seeds already. Leave out "
            "--seed."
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
