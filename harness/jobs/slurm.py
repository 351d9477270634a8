"""Runs jobs as a Slurm job array, through submitit. The nodes must share the workspace."""

import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError, JobPaths

from harness.core.errors import HarnessError, counted
from harness.core.log import note
from harness.core.workspace import home, lock, write_atomically
from harness.jobs.job import Finished, Job

_NAME = "lesionbench"
_LONGEST_PAUSE_S = 30


class _Resumable(submitit.helpers.Checkpointable):
    """Queued again when it is pre-empted or runs out of time; training then resumes."""

    def __call__(self, job: Job) -> str | None:
        return job()


def run_on_slurm(jobs: Sequence[Job], device: str, sbatch: Sequence[str]) -> Iterator[Finished]:
    """Yields each job as it leaves the queue. One that is there already is not submitted again."""
    if not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
        raise HarnessError(
            "--slurm needs sbatch, squeue and srun. Run it on a cluster's login node."
        )
    folder = home() / "slurm"
    with lock("slurm"):
        waiting = _submit(jobs, folder, _sbatch_options(device, sbatch))
    note(f"Logs are in {folder}. If you stop waiting, the jobs go on; repeat the command later.")
    pause = 0.5
    while waiting:
        time.sleep(pause := min(1.2 * pause, _LONGEST_PAUSE_S))
        # submitit would ask sacct, which never answers on a cluster without accounting.
        if (queued := _queued()) is not None:
            for job_id in sorted(waiting.keys() - queued):
                yield waiting[job_id], _failure(waiting.pop(job_id), folder, job_id)


def _submit(jobs: Sequence[Job], folder: Path, options: dict[str, str]) -> dict[str, Job]:
    if (queued := _queued()) is None:
        raise HarnessError("Slurm does not answer. Repeat the command when `squeue` works.")
    waiting, new = {}, {}
    for job in jobs:
        receipt = folder / f"{job.key()}.job"
        if receipt.is_file() and (job_id := receipt.read_text("ascii")) in queued:
            waiting[job_id] = job
        else:
            new[receipt] = job
    note(f"Submitting {counted(len(new), 'job')}; {len(waiting)} in the queue already.")
    executor = submitit.SlurmExecutor(folder, max_num_timeout=20)
    executor.update_parameters(
        job_name=_NAME,
        time=int(options.pop("time")),
        stderr_to_stdout=True,
        setup=[f"export HARNESS_HOME={shlex.quote(str(home()))}"],
        additional_parameters=options,
    )
    try:
        submitted = executor.map_array(_Resumable(), new.values()) if new else []
    except FailedJobError as error:
        raise HarnessError(
            f"Slurm refused the jobs: {str(error).strip()}\nChange what is asked for with --sbatch "
            "KEY=VALUE, or ask for no GPU with --device cpu."
        ) from None
    for (receipt, job), queued_job in zip(new.items(), submitted, strict=True):
        write_atomically(receipt, queued_job.job_id.encode())
        waiting[queued_job.job_id] = job
    return waiting


def _sbatch_options(device: str, given: Sequence[str]) -> dict[str, str]:
    options = {"time": "1440", "cpus-per-task": "4"}
    for word in given:
        if not re.fullmatch(r"time=\d+|(?!time=|job-name=)[a-z][a-z-]*=[ -~]+", word):
            raise HarnessError(
                f"--sbatch takes KEY=VALUE, such as partition=gpu or time=120 (minutes), and any "
                f"key but job-name; not '{word}'."
            )
        key, _, value = word.partition("=")
        options[key] = value
    if not any(key.startswith("mem") for key in options):
        options["mem"] = "32G"
    if device != "cpu" and not any(key.startswith(("gpus", "gres")) for key in options):
        options["gpus-per-node"] = "1"
    return options


def _queued() -> set[str] | None:
    """The IDs of our unfinished jobs; None if the controller is not answering just now."""
    command = ["squeue", "--me", "--all", "--array", "--noheader", f"--name={_NAME}", "--format=%i"]
    listing = subprocess.run(command, capture_output=True, text=True)
    return None if listing.returncode else set(listing.stdout.split())


def _failure(job: Job, folder: Path, job_id: str) -> str | None:
    if job.is_done():
        return None
    paths = JobPaths(folder, job_id)
    if paths.result_pickle.is_file():
        outcome, message = submitit.core.utils.pickle_load(paths.result_pickle)
        if outcome == "success" and message:
            return message
    return f"Slurm job {job_id} was cancelled or failed; see {paths.stdout}. Repeat the command."
