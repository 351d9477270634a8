"""Makes a run's folder, or reuses it if the same content was scored before."""

import os
import platform
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version as installed_version
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.image_sets import images_digest, known_images
from harness.core.errors import HarnessError, listed
from harness.core.hashing import hash_json
from harness.core.log import note
from harness.core.records import Cohort, Run
from harness.core.workspace import lock
from harness.evaluation.planned_run import PlannedRun
from harness.store import folders
from harness.store.predictions import kept_predictions, predictions_are_whole
from harness.tasks.registry import task_of
from harness.tasks.task import NeedsEval, Predictions, PredictionSource, Scores, Scoring

PROTOCOL = 1
"""The version of how files and model outputs become predictions."""
_LIBRARIES = ("lesionbench", "numpy", "scipy", "pillow", "imagecodecs", "duckdb")


def new_run(name: str, cohort: Cohort, seed: int, version: str, content: str) -> Run:
    key = (name, cohort.benchmark, cohort.split, seed, version, content, cohort.fingerprint)
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return Run(hash_json(*key, PROTOCOL)[:20], *key, created)


def make_run(
    planned: PlannedRun, benchmark: Benchmark, cohort: Cohort, metrics: Collection[str]
) -> Run:
    """Writes only the run's own folder, so that it can be called from many machines at once."""
    run = new_run(planned.name, cohort, planned.seed, planned.version, planned.content)
    seed = f", seed {planned.seed}" if planned.seed else ""
    label = f"{planned.name} on {benchmark.name}{seed}"
    with lock(f"run-{run.id}"):
        attempts = _attempts(run)
        if found := _reusable(planned, attempts):
            old_cohort, old = found
            if _is_current(old_cohort, old, metrics):
                note(f"{label}: unchanged, so not run again.")
                return old
            return _score_again(old, old, old_cohort, benchmark, cohort, metrics, label)
        metrics = {*metrics, *(key for _, old in attempts for key in old.metric_versions)}
        run = replace(
            run, artefact=planned.artefact, reads=planned.reads, provenance=planned.provenance
        )
        if planned.provenance["kind"] != "predictions":
            run.images = images_digest(known_images(benchmark.index, cohort.ids))
        with _scoring(run, planned.source, benchmark, metrics, label) as scored:
            run, scores, partial = scored
            run = _among(attempts, _unless_suspect(run, scores, planned, label))
            _keep(run, cohort, scores, partial)
        return run


def score_unstored(
    planned: PlannedRun, benchmark: Benchmark, cohort: Cohort, metrics: Collection[str]
) -> Run:
    run = new_run(planned.name, cohort, planned.seed, planned.version, planned.content)
    run = replace(run, artefact=planned.artefact, provenance=planned.provenance)
    label = f"{planned.name} on {benchmark.name}"
    with TemporaryDirectory() as folder:
        run, scores = _scored(
            run,
            planned.source,
            benchmark,
            Scoring(benchmark.cases(run.split), label, Path(folder, "unused"), metrics),
        )
    return _unless_suspect(run, scores, planned, label)


def is_made(planned: PlannedRun, cohort: Cohort) -> bool:
    run = new_run(planned.name, cohort, planned.seed, planned.version, planned.content)
    return bool(_reusable(planned, _attempts(run)))


def _attempts(first: Run) -> list[tuple[Cohort, Run]]:
    """The same code and weights may predict otherwise in another environment, or when forced to
    run again. Each result keeps a folder of its own."""
    found: list[tuple[Cohort, Run]] = []
    while each := folders.read_run(folders.run_folder(_attempt_id(first, len(found)))):
        found.append(each)
    return found


def _attempt_id(first: Run, number: int) -> str:
    return hash_json(first.id, number)[:20] if number else first.id


def _among(attempts: list[tuple[Cohort, Run]], run: Run) -> Run:
    """The run in the place of an attempt with the same predictions, or else in a new one."""
    placed = replace(run, id=_attempt_id(run, len(attempts)))
    for cohort, old in attempts:
        if old.predictions == run.predictions:
            placed = replace(run, id=old.id, created=old.created)
        elif old.reads:  # only the latest may be reused
            folders.write_record(folders.run_folder(old.id), cohort, replace(old, reads=[]))
    return placed


def _unless_suspect(run: Run, scores: Scores, planned: PlannedRun, label: str) -> Run:
    """A run that looks misread is refused or, if its owner insists on it, keeps a warning."""
    if not (suspicion := scores.suspicion):
        return run
    if not planned.as_given:
        raise suspicion.refusal(label, of_files=planned.provenance["kind"] == "predictions")
    warning = f"The predictions were scored as given, but {suspicion.finding}."
    provenance = run.provenance | {"as_given": True}
    return replace(run, warnings=[*run.warnings, warning], provenance=provenance)


def rescore_run(
    old: Run, old_cohort: Cohort, benchmark: Benchmark, metrics: Collection[str]
) -> Run:
    """The run scored again from its kept predictions, against the truth that is here now."""
    cohort = benchmark.cohort(old.split)
    run_id = new_run(old.submission, cohort, old.seed, old.version, old.content).id
    run_id = old.id if old.fingerprint == cohort.fingerprint else run_id
    run = replace(old, id=run_id, fingerprint=cohort.fingerprint)
    with lock(f"run-{run.id}"):
        label = f"{run.submission} on {run.benchmark}, seed {run.seed}"
        return _score_again(run, old, old_cohort, benchmark, cohort, metrics, label)


def _reusable(planned: PlannedRun, attempts: list[tuple[Cohort, Run]]) -> tuple[Cohort, Run] | None:
    for cohort, run in attempts if planned.reusable else ():
        if (
            run.reads
            and {*run.reads} <= {*planned.reads}
            and (run.provenance.get("isolated") or not planned.isolated)
            and (planned.as_given or not run.provenance.get("as_given"))
            and (not task_of(cohort).keeps_files or predictions_are_whole(run))
        ):
            return cohort, run
    return None


def _is_current(cohort: Cohort, run: Run, requested: Collection[str]) -> bool:
    metrics = task_of(cohort).metrics.values()
    soft = any(metric.soft_only and metric.key in run.metric_versions for metric in metrics)
    return all(
        metric.is_among(run.metric_versions)
        for metric in metrics
        if (soft or not metric.soft_only)
        and (not metric.on_request or metric.key in {*requested, *run.metric_versions})
    )


def _score_again(
    run: Run,
    old: Run,
    then: Cohort,
    benchmark: Benchmark,
    cohort: Cohort,
    metrics: Collection[str],
    label: str,
) -> Run:
    """`run` is scored from the predictions that `old` kept."""
    cases = benchmark.cases(cohort.split)

    def predictions() -> Predictions:
        try:
            if new := sorted({*cohort.ids} - {*then.ids}):
                raise NeedsEval(f"it has no prediction for {listed(new, 3)}")
            yield from benchmark.task.from_run(old, then, cases, kept_predictions)
        except NeedsEval as reason:
            raise HarnessError(
                f"{run.submission} cannot be rescored on {run.benchmark}: {reason}. Run "
                "`harness eval` on it again."
            ) from None

    source, wanted = PredictionSource(predictions), {*metrics, *run.metric_versions}
    with _scoring(run, source, benchmark, wanted, label) as (rescored, scores, partial):
        rescored = replace(rescored, predictions=run.predictions, warnings=run.warnings)
        _keep(rescored, cohort, scores, partial)
    return rescored


@contextmanager
def _scoring(
    run: Run, source: PredictionSource, benchmark: Benchmark, metrics: Collection[str], label: str
) -> Iterator[tuple[Run, Scores, Path]]:
    """The run with its scores, and the file of its predictions. What is not kept is deleted."""
    folder = folders.run_folder(run.id)
    partial = folder / folders.PARTIAL_PREDICTIONS
    try:
        scoring = Scoring(benchmark.cases(run.split), label, partial, metrics)
        yield *_scored(run, source, benchmark, scoring), partial
    finally:
        partial.unlink(missing_ok=True)
        if not (folder / folders.RECORD).exists():
            folders.discard(folder)


def _scored(
    run: Run, source: PredictionSource, benchmark: Benchmark, scoring: Scoring
) -> tuple[Run, Scores]:
    scores = benchmark.task.score(source, scoring)
    libraries = run.provenance.get("libraries", {}) | {"python": platform.python_version()}
    libraries |= {name: installed_version(name) for name in _LIBRARIES}
    provenance = run.provenance | {"resized": scores.resized} | source.facts
    libraries |= source.facts.get("libraries", {})
    provenance.pop("close_to", None)
    if close_to := benchmark.cohort(run.split).close_to:
        provenance["close_to"] = close_to
    provenance |= {"protocol": PROTOCOL, "libraries": libraries}
    run = replace(
        run,
        columns=scores.columns,
        metric_versions=scores.metric_versions,
        predictions=scores.predictions,
        warnings=scores.warnings,
        provenance=provenance,
    )
    return run, scores


def _keep(run: Run, cohort: Cohort, scores: Scores, predictions: Path) -> None:
    folder = folders.run_folder(run.id)
    folder.mkdir(parents=True, exist_ok=True)
    if predictions.exists():
        with predictions.open("r+b") as file:
            os.fsync(file.fileno())
        predictions.replace(folder / folders.PREDICTIONS)
    folders.write_run(folder, cohort, run, scores.histograms)
