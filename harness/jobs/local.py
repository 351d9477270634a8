"""Runs jobs on this machine: each in a fresh process, one at a time on each GPU."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path

from harness.core.log import note
from harness.core.workspace import home
from harness.jobs.job import Finished, Job


def local_gpus(device: str) -> list[str]:
    """The GPUs that `--device` leaves open, found without importing torch."""
    if device not in ("auto", "cuda") or not shutil.which("nvidia-smi"):
        return []
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in visible.split(",") if name not in ("", "-1")]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True)
    return [] if listing.returncode else listing.stdout.split()


def run_locally(jobs: Sequence[Job], gpus: Sequence[str]) -> Iterator[Finished]:
    """Yields each job as it ends. With fewer than two GPUs they run in turn."""
    waiting = deque(jobs)
    free: list[str | None] = [*gpus] if len(gpus) > 1 else [None]
    running: dict[Future[str | None], tuple[Job, str | None, ProcessPoolExecutor]] = {}
    while waiting or running:
        while waiting and free:
            job, gpu = waiting.popleft(), free.pop(0)
            # Progress bars of several jobs at once would be unreadable on one terminal.
            log = home() / "logs" / f"{job.key()}.log" if gpu else None
            where = f"; its output goes to {log}" if log else ""
            note(f"[{len(jobs) - len(waiting)}/{len(jobs)}] {job}{where}", "bold")
            process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            running[process.submit(_run, job, gpu, log)] = job, gpu, process
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            job, gpu, process = running.pop(future)
            process.shutdown()
            free.append(gpu)
            crash = future.exception()
            yield job, f"Its process ended early: {crash!r}" if crash else future.result()


def _run(job: Job, gpu: str | None, log: Path | None) -> str | None:
    if gpu and log:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            os.dup2(file.fileno(), sys.stderr.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a model prints is not a result
    return job()
