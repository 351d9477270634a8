"""Keeps Python's garbage collector from taking a third of a short command's time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """By default it searches freshly imported libraries again and again, and once more at exit."""
    before = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*before)
