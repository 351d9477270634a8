"""Stretches of a ranking within which no two entries are told apart."""

import numpy as np

from harness.stats.mean_test import ALPHA


def cliques(p: np.ndarray) -> list[tuple[int, int]]:
    """The first and last position of each longest stretch, from a matrix of adjusted p-values."""
    found: list[tuple[int, int]] = []
    last = 0
    for first in range(len(p)):
        reached = last = max(last, first)
        while last + 1 < len(p) and (p[last + 1, first : last + 1] >= ALPHA).all():
            last += 1
        if last > reached:
            found.append((first, last))
    return found
