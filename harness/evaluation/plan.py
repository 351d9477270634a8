"""Works out which runs a submission and a command's options ask for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError, listed
from harness.core.hashing import hash_json
from harness.core.records import Provenance, Training
from harness.evaluation.benchmark_choice import prediction_files
from harness.evaluation.from_model import model_predictions
from harness.evaluation.options import Options
from harness.evaluation.weights import Weights, choose_weights, seeds_of, untrained
from harness.runner.consent import will_isolate
from harness.runner.environment import state_of_reach
from harness.runner.process import ModelProcess
from harness.runner.reach import check_reach
from harness.submission.identity import artefact_of, content_of, version_of
from harness.submission.loading import Submission
from harness.submission.manifest import Model
from harness.submission.training_data import (
    TrainingData,
    refuse_ambiguous_lists,
    resolve_training_data,
)
from harness.tasks.task import PredictionSource

_KEPT_IN_THE_RUN = ("trained_ids", "trained_images")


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
    provenance: Provenance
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
    if not (entries := choose_weights(submission, benchmark, options)):
        raise untrained(submission, benchmark, options)
    cases = benchmark.cases(options.split, images=True)[:most_cases]
    reads, isolated = state_of_reach(submission), will_isolate(options.run)
    # Without isolation, a user's model may read any file at all.
    reads_are_known = isolated or submission.is_shipped or options.made_by_job

    def run_with(weights: Weights) -> PlannedRun:
        fitted = _with_settings(submission, weights.record.get("model", {}))
        process = ModelProcess(fitted, weights.path, options.run)
        return PlannedRun(
            weights.name,
            weights.seed,
            weights.version,
            # New images under the same truth must be run again.
            hash_json(content_of(submission, weights.path), [case.image_hash for case in cases]),
            artefact_of(submission, weights.path),
            weights.training | added if weights.training else declared,
            model_predictions(fitted.model, process, benchmark, cases),
            _provenance(submission, weights.record),
            reads=reads,
            reusable=reads_are_known and not options.force,
            isolated=isolated,
            as_given=submission.manifest.as_given,
        )

    return [list(map(run_with, entry)) for entry in entries]


def _provenance(submission: Submission, record: dict[str, Any]) -> Provenance:
    provenance = Provenance(kind=submission.model.kind)
    if submission.manifest.citation:
        provenance["citation"] = submission.manifest.citation
    if record:
        training = {key: value for key, value in record.items() if key not in _KEPT_IN_THE_RUN}
        provenance["training"] = cast(Training, training)
    return provenance


def _runs_of_files(
    submission: Submission, benchmark: Benchmark, options: Options, training: TrainingData
) -> list[PlannedRun]:
    manifest = submission.manifest
    if options.recipe or options.source:
        raise HarnessError(
            f"--recipe and --from choose checkpoints, and {manifest.name} holds predictions."
        )
    every, planned_runs = prediction_files(submission), []
    for seed, files in zip(seeds_of(submission, len(every), options), every, strict=True):
        source = benchmark.task.read(files, benchmark.cases(options.split))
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


def check_files(submission: Submission) -> None:
    """That what a model's manifest names exists, and that it may be used."""
    model = submission.model
    code = submission.path(model.target.rpartition(":")[0])
    weights = [submission.path(name) for name in model.weights]
    others = [submission.path(name) for name in [*model.include, *filter(None, [model.python])]]
    missing = [path for path in (code, *weights) if not path.is_file()]
    missing += [path for path in others if not path.exists()]
    if missing:
        raise HarnessError(
            f"The manifest in {submission.folder} names files that do not exist: "
            f"{listed(missing, 40)}."
        )
    check_reach([*submission.code_folders, *weights])
    if not any(map(code.resolve().is_relative_to, submission.code_folders)):
        raise HarnessError(f"{code} is outside the submission. Name its folder under `include`.")


def _with_settings(submission: Submission, changes: dict[str, Any]) -> Submission:
    """The submission as a recipe trained it, which may be at another size."""
    model = Model.model_validate(submission.model.model_dump(exclude_unset=True) | changes)
    manifest = submission.manifest.model_copy(update={"model": model})
    return Submission(submission.folder, manifest, submission.settings)
