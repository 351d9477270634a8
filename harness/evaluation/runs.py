"""Makes a run's folder, or reuses it if the same content was scored before."""

import os
import platform
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version as installed_version
from pathlib import Path

import numpy as np

from harness.console import note
from harness.data.benchmark import Benchmark, Case
from harness.data.image_sets import images_digest, known_images
from harness.errors import HarnessError, listed
from harness.evaluation.plan import Job, Source
from harness.evaluation.scoring import (
    PROTOCOL,
    MaskScorer,
    ScoredImage,
    Scores,
    score_probabilities,
)
from harness.hashing import hash_json
from harness.metrics.registry import metrics_of
from harness.parallel import ordered_map
from harness.plausibility.suspicion import Suspicion
from harness.store import folders
from harness.store.predictions import kept_predictions, predictions_are_whole
from harness.store.records import Run, Sample
from harness.workspace import lock

_LIBRARIES = ("lesionbench", "numpy", "scipy", "pillow", "imagecodecs", "duckdb")


def new_run(name: str, sample: Sample, seed: int, version: str, content: str) -> Run:
    key = (name, sample.benchmark, sample.split, seed, version, content, sample.fingerprint)
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return Run(hash_json(*key, PROTOCOL)[:20], *key, created)


def make_run(job: Job, benchmark: Benchmark, sample: Sample, metrics: Collection[str]) -> Run:
    """Writes only the run's own folder, so that it can be called from many machines at once."""
    run = new_run(job.name, sample, job.seed, job.version, job.content)
    label = f"{job.name} on {benchmark.name}" + (f", seed {job.seed}" if job.seed else "")
    with lock(f"run-{run.id}"):
        attempts = _attempts(run)
        if found := _reusable(job, attempts):
            old_sample, old = found
            if _is_current(old_sample, old, metrics):
                note(f"{label}: unchanged, so not run again.")
                return old
            return _score_again(old, KeptRun(old, old_sample, benchmark), sample, metrics, label)
        metrics = {*metrics, *(key for _, old in attempts for key in old.metric_versions)}
        run = replace(run, artefact=job.artefact, reads=job.reads, provenance=job.provenance)
        if job.provenance["kind"] != "predictions":
            run.images = images_digest(known_images(benchmark.index, sample.ids))
        with _scoring(run, job.source, benchmark.cases(sample.split), metrics, label) as scored:
            run, scores, partial = scored
            if scores.suspicion:
                run.warnings = [*run.warnings, _overruled(scores.suspicion, job, label)]
                run.provenance["as_given"] = True
            run = _among(attempts, run)
            _keep(run, sample, scores, partial)
        return run


def is_made(job: Job, sample: Sample) -> bool:
    run = new_run(job.name, sample, job.seed, job.version, job.content)
    return bool(_reusable(job, _attempts(run)))


def _attempts(first: Run) -> list[tuple[Sample, Run]]:
    """The same code and weights may predict otherwise in another environment, or when forced to
    run again. Each result keeps a folder of its own."""
    found: list[tuple[Sample, Run]] = []
    while each := folders.read_run(folders.run_folder(_attempt_id(first, len(found)))):
        found.append(each)
    return found


def _attempt_id(first: Run, number: int) -> str:
    return hash_json(first.id, number)[:20] if number else first.id


def _among(attempts: list[tuple[Sample, Run]], run: Run) -> Run:
    """The run in the place of an attempt with the same predictions, or else in a new one."""
    placed = replace(run, id=_attempt_id(run, len(attempts)))
    for sample, old in attempts:
        if old.predictions == run.predictions:
            placed = replace(run, id=old.id, created=old.created)
        elif old.reads:  # only the latest may be reused
            folders.write_record(folders.run_folder(old.id), sample, replace(old, reads=[]))
    return placed


def _overruled(suspicion: Suspicion, job: Job, label: str) -> str:
    """The warning that a run keeps if its owner insists on it."""
    if not job.as_given:
        raise suspicion.refusal(label, of_files=job.provenance["kind"] == "predictions")
    return f"The predictions were scored as given, but {suspicion.finding}."


def rescore_run(
    old: Run, old_sample: Sample, benchmark: Benchmark, metrics: Collection[str]
) -> Run:
    """The run scored again from its kept predictions, against the truth that is here now."""
    sample = benchmark.sample(old.split)
    run_id = new_run(old.submission, sample, old.seed, old.version, old.content).id
    run = replace(
        old,
        id=old.id if old.fingerprint == sample.fingerprint else run_id,
        fingerprint=sample.fingerprint,
    )
    with lock(f"run-{run.id}"):
        label = f"{run.submission} on {run.benchmark}, seed {run.seed}"
        return _score_again(run, KeptRun(old, old_sample, benchmark), sample, metrics, label)


def _reusable(job: Job, attempts: list[tuple[Sample, Run]]) -> tuple[Sample, Run] | None:
    for sample, run in attempts if job.reusable else ():
        if (
            run.reads
            and {*run.reads} <= {*job.reads}
            and (run.provenance.get("isolated") or not job.isolated)
            and (job.as_given or not run.provenance.get("as_given"))
            and (sample.task == "classification" or predictions_are_whole(run))
        ):
            return sample, run
    return None


def _is_current(sample: Sample, run: Run, requested: Collection[str]) -> bool:
    soft = "mae" in run.metric_versions
    return all(
        run.metric_versions.get(key) == metric.version
        for key, metric in metrics_of(sample.task, sample.classes).items()
        if (soft or not getattr(metric, "soft_only", False))
        and (
            key in requested
            or key in run.metric_versions
            or not getattr(metric, "on_request", False)
        )
    )


def _score_again(
    run: Run, kept: "KeptRun", sample: Sample, metrics: Collection[str], label: str
) -> Run:
    cases, wanted = kept.benchmark.cases(sample.split), {*metrics, *run.metric_versions}
    with _scoring(run, kept, cases, wanted, label) as (rescored, scores, partial):
        rescored = replace(rescored, predictions=run.predictions, warnings=run.warnings)
        _keep(rescored, sample, scores, partial)
    return rescored


@contextmanager
def _scoring(
    run: Run, source: Source, cases: Sequence[Case], metrics: Collection[str], label: str
) -> Iterator[tuple[Run, Scores, Path]]:
    """The run with its scores, and the file of its predictions. What is not kept is deleted."""
    folder = folders.run_folder(run.id)
    partial = folder / folders.PARTIAL_PREDICTIONS
    try:
        scores = source.score(MaskScorer(cases, partial, label, metrics))
        libraries = {name: installed_version(name) for name in _LIBRARIES}
        libraries |= {
            "python": platform.python_version(),
            **scores.provenance.get("model_libraries", {}),
        }
        provenance = run.provenance | scores.provenance | {"protocol": PROTOCOL}
        provenance["libraries"] = run.provenance.get("libraries", {}) | libraries
        provenance.pop("model_libraries", None)
        run = replace(
            run,
            columns=scores.columns,
            metric_versions=scores.metric_versions,
            predictions=scores.predictions,
            warnings=scores.warnings,
            provenance=provenance,
        )
        yield run, scores, partial
    finally:
        partial.unlink(missing_ok=True)
        if not (folder / folders.RECORD).exists():
            folders.discard(folder)


def _keep(run: Run, sample: Sample, scores: Scores, predictions: Path) -> None:
    folder = folders.run_folder(run.id)
    folder.mkdir(parents=True, exist_ok=True)
    if predictions.exists():
        with predictions.open("r+b") as file:
            os.fsync(file.fileno())
        predictions.replace(folder / folders.PREDICTIONS)
    folders.write_run(folder, sample, run, scores.histograms)


class KeptRun:
    """A stored run's predictions, as a source to score again."""

    def __init__(self, run: Run, sample: Sample, benchmark: Benchmark) -> None:
        self.run, self.sample, self.benchmark = run, sample, benchmark
        self.classes = benchmark.classes

    def score(self, scorer: MaskScorer) -> Scores:
        position = {case_id: i for i, case_id in enumerate(self.sample.ids)}
        if new := [case.id for case in scorer.cases if case.id not in position]:
            raise self._needs_eval(f"it has no prediction for {listed(new, 3)}")
        if self.sample.task == "classification" or self.classes:
            if not self.classes or not {*self.classes} <= {*self.sample.classes}:
                raise self._needs_eval("the classes have changed")
            table = np.column_stack(
                [self.run.columns[f"probability_{name}"] for name in self.classes]
            )
            return score_probabilities(
                scorer.cases, self.classes, table[[position[c.id] for c in scorer.cases]]
            )
        with kept_predictions(self.run) as kept:

            def score_image(case: Case) -> ScoredImage:
                if (prediction := kept[case.id]).mask.shape != case.shape:
                    raise self._needs_eval(f"the mask of {case.id} has another size now")
                return scorer.score(case, prediction)

            scorer.collect(ordered_map(score_image, scorer.cases))
        return scorer.scores

    def _needs_eval(self, reason: str) -> HarnessError:
        return HarnessError(
            f"{self.run.submission} cannot be rescored on {self.run.benchmark}: {reason}. Run "
            "`harness eval` on it again."
        )
