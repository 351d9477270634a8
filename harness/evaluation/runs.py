"""Makes a run's folder, or reuses it if the same content was scored before."""

import os
import platform
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version as installed_version

import numpy as np

from harness.console import note
from harness.data.benchmark import Benchmark, Case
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
from harness.store import folders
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
        if not (found := _reusable(job, run)):
            run = replace(run, provenance=job.provenance)
            return _score(run, job.source, benchmark, sample, metrics, label)
        old_sample, old = found
        if _is_current(old_sample, old, metrics):
            note(f"{label}: unchanged, so not run again.")
            return old
        kept = KeptRun(old, old_sample, benchmark)
        return _score(old, kept, benchmark, sample, {*metrics, *old.metric_versions}, label)


def is_made(job: Job, sample: Sample) -> bool:
    return bool(_reusable(job, new_run(job.name, sample, job.seed, job.version, job.content)))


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
        return _score(
            run,
            KeptRun(old, old_sample, benchmark),
            benchmark,
            sample,
            {*metrics, *old.metric_versions},
            label,
        )


def _reusable(job: Job, wanted: Run) -> tuple[Sample, Run] | None:
    if not (found := folders.read_run(folders.run_folder(wanted.id))):
        return None
    sample, run = found
    if run.origin != "local" or (job.isolated and not run.provenance.get("isolated")):
        return None
    return found if sample.task == "classification" or folders.predictions_are_whole(run) else None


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


def _score(
    run: Run,
    source: Source,
    benchmark: Benchmark,
    sample: Sample,
    metrics: Collection[str],
    label: str,
) -> Run:
    folder = folders.run_folder(run.id)
    partial = folder / folders.PARTIAL_PREDICTIONS
    try:
        scores = source.score(MaskScorer(benchmark.cases(sample.split), partial, label, metrics))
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
            predictions=run.predictions or scores.predictions,
            warnings=scores.warnings,
            provenance=provenance,
        )
        if partial.exists():
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            partial.replace(folder / folders.PREDICTIONS)
        folders.write_run(folder, sample, run, scores.histograms)
    finally:
        partial.unlink(missing_ok=True)
        if not (folder / folders.RECORD).exists():
            folders.discard(folder)
    return run


class KeptRun:
    """A stored run's predictions, as a source to score again."""

    def __init__(self, run: Run, sample: Sample, benchmark: Benchmark) -> None:
        self.run, self.sample, self.classes = run, sample, benchmark.classes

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
        with folders.kept_predictions(self.run) as kept:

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
