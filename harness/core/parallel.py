"""Threads for per-image work: the codecs, NumPy and SciPy all release the interpreter lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(CORES, 8)  # each holds a decoded image, so this bounds memory
_caller = threading.local()


def ordered_map(function: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Like `Executor.map`, but draws only a few items ahead of the consumer."""
    pending: deque[Future[B]] = deque()
    pool = _pool()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 4 * THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


def _pool() -> ThreadPoolExecutor:
    """One for each calling thread, so that a chain of maps uses no more threads than one does."""
    if getattr(_caller, "process", None) != os.getpid():  # threads do not survive a fork
        _caller.process, _caller.pool = os.getpid(), ThreadPoolExecutor(THREADS)
    return _caller.pool
