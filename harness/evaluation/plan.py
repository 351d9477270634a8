"""Works out which runs a submission and a command's options ask for."""

from pathlib import Path
from typing import Any, cast

from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.suites import find_suite
from harness.core.errors import HarnessError, listed
from harness.core.hashing import hash_json
from harness.core.records import Provenance, Training
from harness.core.splits import Fold, folds_of
from harness.data.case import Case
from harness.evaluation.from_model import model_predictions
from harness.evaluation.normalisation import check_normalisation
from harness.evaluation.options import Options
from harness.evaluation.planned_run import PlannedRun, stitched
from harness.evaluation.submitted_files import (
    part_for_benchmark,
    part_for_fold,
    part_for_member,
    prediction_files,
)
from harness.evaluation.weights import (
    Weights,
    choose_weights,
    seeds_of,
    untrained,
)
from harness.files.prediction_files import PredictionFiles
from harness.runner.consent import will_isolate
from harness.runner.environment import state_of_reach
from harness.runner.hub import download_hub_files
from harness.runner.process import LoadedModels
from harness.runner.reach import check_reach
from harness.submission.identity import artefact_of, content_of, version_of
from harness.submission.loading import Submission
from harness.submission.training_data import (
    TrainingData,
    refuse_ambiguous_lists,
    resolve_training_data,
)

_KEPT_IN_THE_RUN = ("trained_ids", "trained_images")


def plan(
    submission: Submission,
    benchmark: Benchmark,
    options: Options,
    models: LoadedModels,
    most_cases: int | None = None,
) -> list[list[PlannedRun]]:
    """The runs of each entry that the submission makes on a benchmark: one entry, as a rule."""

    def of(fold: Fold | None) -> list[list[PlannedRun]]:
        added = resolve_training_data(options.trained_on, Path(), fold)
        own = resolve_training_data(submission.manifest.trained_on, submission.folder, fold)
        refuse_ambiguous_lists(own | added, benchmark, options.split)
        if submission.manifest.model is None:
            return [_runs_of_files(submission, benchmark, options, own | added, fold)]
        return _runs_of_model(submission, benchmark, options, own, added, fold, models, most_cases)

    if not (folds := folds_of(options.split)):
        return of(None)
    by_fold = list(map(of, folds))
    keys = [[[(run.name, run.seed) for run in entry] for entry in each] for each in by_fold]
    if any(each != keys[0] for each in keys):  # a training has done only some of its folds
        raise untrained(submission, benchmark, options)
    return [list(map(stitched, zip(*each, strict=True))) for each in zip(*by_fold, strict=True)]


def _runs_of_model(
    submission: Submission,
    benchmark: Benchmark,
    options: Options,
    own: TrainingData,
    added: TrainingData,
    fold: Fold | None,
    models: LoadedModels,
    most_cases: int | None,
) -> list[list[PlannedRun]]:
    """`own` is what the manifest declares, and `added` what the command does."""
    check_files(submission)
    if not (entries := choose_weights(submission, benchmark, options, fold)):
        raise untrained(submission, benchmark, options)
    cases = _cases(benchmark, options, fold, images=True)[:most_cases]
    download_hub_files(submission.model)
    reads, isolated = state_of_reach(submission), will_isolate(options.run)
    # Without isolation, a user's model may read any file at all.
    reads_are_known = isolated or submission.is_shipped or options.made_by_job

    def run_with(weights: Weights) -> PlannedRun:
        fitted = as_trained(submission, weights.model)
        process = models.get(fitted, weights.path, options.run)
        artefact = artefact_of(submission, weights.path)
        content, training = content_of(submission, weights.path), (weights.training or own) | added

        def check() -> None:
            # What `harness train` made is evaluated as it was trained.
            if not (weights.record or submission.is_shipped or submission.manifest.as_given):
                items = training.items or ()
                check_normalisation(
                    fitted.model,
                    process,
                    benchmark,
                    options.split,
                    items,
                    hash_json(content, reads),
                )

        return PlannedRun(
            weights.name,
            weights.seed,
            weights.version,
            # New images under the same truth must be run again.
            hash_json(content, [case.image_hash for case in cases]),
            artefact,
            training,
            model_predictions(fitted.model, process, benchmark, cases, check),
            _provenance(submission, weights),
            reads=reads,
            reusable=reads_are_known and not options.force,
            isolated=isolated,
            as_given=submission.manifest.as_given,
            release=process.close,
        )

    return [list(map(run_with, entry)) for entry in entries]


def _cases(
    benchmark: Benchmark, options: Options, fold: Fold | None, images: bool = False
) -> list[Case]:
    return benchmark.fold_cases(fold, images)[1] if fold else benchmark.cases(options.split, images)


def _provenance(submission: Submission, weights: Weights) -> Provenance:
    provenance, record = Provenance(kind=submission.model.kind), weights.record
    if weights.path and not record:
        provenance["file"] = weights.path.name
    if submission.manifest.citation:
        provenance["citation"] = submission.manifest.citation
    if record:
        training = {key: value for key, value in record.items() if key not in _KEPT_IN_THE_RUN}
        provenance["training"] = cast(Training, training)
    return provenance


def _runs_of_files(
    submission: Submission,
    benchmark: Benchmark,
    options: Options,
    training: TrainingData,
    fold: Fold | None,
) -> list[PlannedRun]:
    manifest = submission.manifest
    if options.recipe or options.source:
        raise HarnessError(
            f"--recipe and --from choose checkpoints, and {manifest.name} holds predictions."
        )
    every, planned_runs = files_to_score(submission, benchmark, options, fold), []
    for seed, (files, whole) in zip(seeds_of(submission, len(every), options), every, strict=True):
        source = benchmark.task.read(files, _cases(benchmark, options, fold))
        provenance = Provenance(kind="predictions", file=whole.path.name)
        if options.suite:
            provenance["suite_files"] = whole.artefact[:12]
        planned_runs.append(
            PlannedRun(
                manifest.name,
                seed,
                version_of(submission),
                source.content,
                files.artefact,
                training,
                source,
                provenance,
                reads=[source.content[:12]],
                reusable=not options.force,
                as_given=manifest.as_given,
            )
        )
    return planned_runs


def files_to_score(
    submission: Submission, benchmark: Benchmark, options: Options, fold: Fold | None = None
) -> list[tuple[PredictionFiles, PredictionFiles]]:
    """For each seed, the files that are for this benchmark or fold, and all that came with them."""
    every, suite = prediction_files(submission), find_suite(options.suite)
    found = []
    for whole in every:
        if suite:
            part = part_for_member(whole, benchmark, suite, options.split)
        else:
            part = part_for_benchmark(whole, benchmark)
        if not part:
            raise HarnessError(
                f"{whole.path} has no folder for {benchmark.name}, as other seeds do."
            )
        found.append((part_for_fold(part, benchmark, fold) if fold else part, whole))
    return found


def check_files(submission: Submission) -> None:
    """That what a model's manifest names exists, and that it may be used."""
    model = submission.model
    code, weights = list(map(submission.path, model.code_files)), submission.listed_weights
    others = [submission.path(name) for name in [*model.include, *filter(None, [model.python])]]
    missing = [path for path in (*code, *([] if model.file else weights)) if not path.is_file()]
    missing += [path for path in (*others, *(weights if model.file else [])) if not path.exists()]
    if missing:
        raise HarnessError(
            f"The manifest in {submission.folder} names files that do not exist: "
            f"{listed(dict.fromkeys(missing), 40)}."
        )
    check_reach([*submission.code_folders, *weights])
    for file in code:
        if not any(map(file.resolve().is_relative_to, submission.code_folders)):
            raise HarnessError(
                f"{file} is outside the submission. Name its folder under `include`."
            )


def as_trained(submission: Submission, changes: dict[str, Any]) -> Submission:
    """The submission as a recipe trained it, which may be at another size."""
    manifest = submission.manifest.model_copy(update={"model": submission.model.changed(**changes)})
    return Submission(submission.folder, manifest, submission.settings)
