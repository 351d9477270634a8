"""Works out which runs a submission and a command's options ask for."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError, listed
from harness.core.hashing import hash_json
from harness.evaluation.benchmark_choice import prediction_files
from harness.evaluation.from_model import ModelOutputs
from harness.evaluation.options import Options
from harness.evaluation.scoring import MaskScorer, Scores
from harness.evaluation.weights import (
    checkpoints_for,
    may_use_checkpoints,
    needs_training,
    trained_on_benchmark,
    training_data_of,
    untrained,
)
from harness.runner.consent import will_isolate
from harness.runner.environment import state_of_reach
from harness.runner.process import ModelProcess
from harness.runner.reach import check_reach
from harness.submission.checkpoints import Checkpoint
from harness.submission.identity import artefact_of, content_of, version_of
from harness.submission.loading import Submission
from harness.submission.manifest import Model
from harness.submission.training_data import (
    TrainingData,
    refuse_ambiguous_lists,
    resolve_training_data,
)

_KEPT_IN_THE_RUN = ("trained_ids", "trained_images")


class PredictionSource(Protocol):
    def score(self, scorer: MaskScorer) -> Scores: ...


@dataclass(frozen=True)
class PlannedRun:
    """One run, before it is known whether it was made already."""

    name: str
    seed: int
    version: str
    content: str
    artefact: str
    training: TrainingData
    source: PredictionSource
    provenance: dict[str, Any]
    reads: list[str] = field(default_factory=list)
    reusable: bool = False
    """Whether a stored run may stand in for this one, if its `reads` still hold."""
    isolated: bool = False
    """Whether it would run in isolation, so that a run made without cannot stand in for it."""
    as_given: bool = False
    """Store it even if it looks misread."""


def plan(
    submission: Submission, benchmark: Benchmark, options: Options, most_cases: int | None = None
) -> list[list[PlannedRun]]:
    """The runs of each entry that the submission makes on a benchmark: one entry, as a rule."""
    added = resolve_training_data(options.trained_on, Path())
    declared = resolve_training_data(submission.manifest.trained_on, submission.folder) | added
    refuse_ambiguous_lists(declared, benchmark, options.split)
    if submission.manifest.model is None:
        return [_runs_of_files(submission, benchmark, options, declared)]

    check_files(submission)
    planned = _ModelRuns(submission, benchmark, options, most_cases)
    trained = {}
    if may_use_checkpoints(submission, options):
        trained = checkpoints_for(submission, benchmark, options)
    if trained:
        return [
            [planned.of_checkpoint(checkpoint, recipe, added) for checkpoint in checkpoints]
            for recipe, checkpoints in trained.items()
        ]
    if needs_training(submission, options):
        raise untrained(submission, benchmark, options)
    weights: list[Path | None] = [*map(submission.path, submission.model.weights)] or [None]
    seeds = _seeds(submission, len(weights), options)
    return [[planned.of_weights(w, seed, declared) for seed, w in zip(seeds, weights, strict=True)]]


def _runs_of_files(
    submission: Submission, benchmark: Benchmark, options: Options, training: TrainingData
) -> list[PlannedRun]:
    manifest = submission.manifest
    if options.recipe or options.source:
        raise HarnessError(
            f"--recipe and --from choose checkpoints, and {manifest.name} holds predictions."
        )
    every, planned_runs = prediction_files(submission), []
    for seed, files in zip(_seeds(submission, len(every), options), every, strict=True):
        source = files.on(benchmark, options.split)
        planned_runs.append(
            PlannedRun(
                manifest.name,
                seed,
                version_of(submission),
                source.content,
                files.artefact,
                training,
                source,
                provenance={"kind": "predictions"},
                reads=[source.content[:12]],
                reusable=not options.force,
                as_given=manifest.as_given,
            )
        )
    return planned_runs


class _ModelRuns:
    def __init__(
        self, submission: Submission, benchmark: Benchmark, options: Options, most: int | None
    ) -> None:
        self.submission, self.benchmark, self.options = submission, benchmark, options
        self.cases = benchmark.cases(options.split, images=True)[:most]
        self.reads = state_of_reach(submission)
        # Without isolation, a user's model may read any file at all.
        self.isolated = will_isolate(options.run)
        self.known = self.isolated or submission.is_shipped or options.made_by_job

    def of_weights(
        self,
        weights: Path | None,
        seed: int,
        training: TrainingData,
        record: dict[str, Any] | None = None,
    ) -> PlannedRun:
        submission, manifest = self.submission, self.submission.manifest
        fitted = _with_settings(submission, record["model"] if record else {})
        process = ModelProcess(fitted, weights, self.options.run)
        provenance: dict[str, Any] = {"kind": "module" if submission.model.entry else "function"}
        provenance |= {"citation": manifest.citation} if manifest.citation else {}
        provenance |= {"training": record} if record else {}
        return PlannedRun(
            submission.entry_name(),
            seed,
            version_of(submission),
            # New images under the same truth must be run again.
            hash_json(content_of(submission, weights), [case.image_hash for case in self.cases]),
            artefact_of(submission, weights),
            training,
            ModelOutputs(fitted.model, process, self.benchmark, self.cases),
            provenance,
            reads=self.reads,
            reusable=self.known and not self.options.force,
            isolated=self.isolated,
            as_given=manifest.as_given,
        )

    def of_checkpoint(self, checkpoint: Checkpoint, recipe: str, added: TrainingData) -> PlannedRun:
        source = trained_on_benchmark(self.benchmark, self.options)
        record = {k: v for k, v in checkpoint.record.items() if k not in _KEPT_IN_THE_RUN}
        training = training_data_of(checkpoint) | added
        return replace(
            self.of_weights(checkpoint.weights, checkpoint.seed, training, record),
            name=self.submission.entry_name(
                recipe, None if source == self.benchmark.name else source
            ),
            version=hash_json(checkpoint.version, recipe, source),
        )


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
