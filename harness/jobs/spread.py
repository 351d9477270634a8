"""Hands out the jobs that are missing. Only this process then stores their runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec

from harness.core.errors import HarnessError
from harness.evaluation.evaluate import evaluate_all
from harness.evaluation.options import Options
from harness.evaluation.outcomes import Evaluation, Failure
from harness.jobs.job import Finished, Job
from harness.jobs.local import gpu_places, run_locally
from harness.submission.loading import Submission


@dataclass(frozen=True)
class Machines:
    device: str = "auto"
    slurm: bool = False
    sbatch: Sequence[str] = ()
    per_gpu: int | None = 1
    """How many jobs run at once on a GPU of this machine. None is as many as fit."""

    def __post_init__(self) -> None:
        if self.sbatch and not self.slurm:
            raise HarnessError("--sbatch has no effect without --slurm. Add that.")
        if self.slurm and not find_spec("submitit"):
            raise HarnessError("--slurm needs submitit. Run: pip install submitit")

    def run(self, jobs: Sequence[Job]) -> Iterator[Finished]:
        if self.slurm and jobs:
            from harness.jobs.slurm import run_on_slurm

            return run_on_slurm(jobs, self.device, self.sbatch)
        return run_locally(jobs, gpu_places(self.device, self.per_gpu))


def carry_out(jobs: Sequence[Job], machines: Machines) -> Iterator[list[Evaluation] | Failure]:
    """Stores each job's runs as it ends, beginning with those that ended before."""
    missing = []
    for job in jobs:
        if job.is_done():
            yield from _store(job)
        else:
            missing.append(job)
    for job, error in machines.run(missing):
        yield from [_failure(job, error)] if error else _store(job)


def evaluate_spread(
    submissions: Sequence[Submission], options: Options, machines: Machines
) -> Iterator[list[Evaluation] | Failure]:
    """`evaluate_all`, with the models run side by side where there are machines for that."""
    models = [Job(each, (options,)) for each in submissions if each.manifest.model]
    missing, failed = [], []
    if machines.slurm or (
        len(models) > 1 and len(gpu_places(machines.device, machines.per_gpu)) > 1
    ):
        for job in models:
            with suppress(HarnessError):  # `evaluate_all` meets the same mistake, and reports it
                missing += [] if job.is_done() else [job]
        for job, error in machines.run(missing):
            if error:
                failed.append(job.submission)
                yield _failure(job, error)
        options = replace(options, force=False, made_by_job=True)
    yield from evaluate_all([each for each in submissions if each not in failed], options)


def _store(job: Job) -> Iterator[list[Evaluation] | Failure]:
    for options in job.evaluations:
        yield from evaluate_all([job.submission], options)


def _failure(job: Job, error: str) -> Failure:
    return Failure(str(job), HarnessError(f"{job}: {error}"))
