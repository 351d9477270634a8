"""Hands out the tasks that are missing. Only this process then stores their runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec

from harness.errors import HarnessError
from harness.evaluation.evaluate import Evaluation, Failure, evaluate_all
from harness.evaluation.options import Options
from harness.jobs.local import local_gpus, run_locally
from harness.jobs.task import Finished, Task
from harness.submission.loading import Submission


@dataclass(frozen=True)
class Machines:
    device: str = "auto"
    slurm: bool = False
    sbatch: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.sbatch and not self.slurm:
            raise HarnessError("--sbatch has no effect without --slurm. Add that.")
        if self.slurm and not find_spec("submitit"):
            raise HarnessError("--slurm needs submitit. Run: pip install submitit")

    def run(self, tasks: Sequence[Task]) -> Iterator[Finished]:
        if self.slurm and tasks:
            from harness.jobs.slurm import run_on_slurm

            return run_on_slurm(tasks, self.device, self.sbatch)
        return run_locally(tasks, local_gpus(self.device))


def carry_out(tasks: Sequence[Task], machines: Machines) -> Iterator[list[Evaluation] | Failure]:
    """Stores each task's runs as it ends, beginning with those that ended before."""
    missing = []
    for task in tasks:
        if task.is_done():
            yield from _store(task)
        else:
            missing.append(task)
    for task, error in machines.run(missing):
        yield from [_failure(task, error)] if error else _store(task)


def evaluate_spread(
    submissions: Sequence[Submission], options: Options, machines: Machines
) -> Iterator[list[Evaluation] | Failure]:
    """`evaluate_all`, with the models run side by side where there are machines for that."""
    models = [Task(each, (options,)) for each in submissions if each.manifest.model]
    missing, failed = [], []
    if machines.slurm or (len(models) > 1 and len(local_gpus(machines.device)) > 1):
        for task in models:
            with suppress(HarnessError):  # `evaluate_all` meets the same mistake, and reports it
                missing += [] if task.is_done() else [task]
        for task, error in machines.run(missing):
            if error:
                failed.append(task.submission)
                yield _failure(task, error)
        options = replace(options, force=False, made_by_job=True)
    yield from evaluate_all([each for each in submissions if each not in failed], options)


def _store(task: Task) -> Iterator[list[Evaluation] | Failure]:
    for options in task.evaluations:
        yield from evaluate_all([task.submission], options)


def _failure(task: Task, error: str) -> Failure:
    return Failure(str(task), HarnessError(f"{task}: {error}"))
