"""Runs jobs on this machine: each in a fresh process, and several on each GPU."""

import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path

from harness.core.log import note
from harness.core.parallel import CORES
from harness.core.workspace import home
from harness.jobs.job import Finished, Job
from harness.runner.gpus import visible_gpus

_MB_FOR_A_JOB, _CORES_FOR_A_JOB, _MOST_ON_A_GPU = 10_000, 2, 6


def gpu_places(device: str, per_gpu: int | None) -> list[str]:
    """A GPU for each job that may run at once. One of these networks does not fill a modern GPU.

    Without `per_gpu`, each takes as many as its free memory and the machine's cores allow.
    """
    gpus = visible_gpus() if device in ("auto", "cuda") else []
    by_cores = min(CORES // _CORES_FOR_A_JOB // max(len(gpus), 1), _MOST_ON_A_GPU)
    counts = {g.id: per_gpu or max(min(g.free_mb // _MB_FOR_A_JOB, by_cores), 1) for g in gpus}
    turns = range(max(counts.values(), default=0))
    return [gpu for turn in turns for gpu, count in counts.items() if turn < count]


def run_locally(jobs: Sequence[Job], places: Sequence[str]) -> Iterator[Finished]:
    """Yields each job as it ends. With fewer than two places they run in turn."""
    waiting, places = deque(jobs), places[: len(jobs)]
    free: list[str | None] = [*places] if len(places) > 1 else [None]
    running: dict[Future[str | None], tuple[Job, str | None, ProcessPoolExecutor]] = {}
    while waiting or running:
        while waiting and free:
            job, gpu = waiting.popleft(), free.pop(0)
            # Progress bars of several jobs at once would be unreadable on one terminal.
            log = home() / "logs" / f"{job.key()}.log" if gpu else None
            where = f"; its output goes to {log}" if log else ""
            note(f"[{len(jobs) - len(waiting)}/{len(jobs)}] {job}{where}", "bold")
            process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            sent = job.sharing_its_gpu() if places.count(gpu) > 1 else job
            running[process.submit(_run, sent, gpu, log)] = job, gpu, process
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
