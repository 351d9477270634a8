"""Exact methods for outcomes that are right or wrong."""

import numpy as np
from scipy import special

from harness.stats.mean_test import ALPHA


def clopper_pearson(hits: int, trials: int, level: float = 1 - ALPHA) -> tuple[float, float]:
    tail, misses = (1 - level) / 2, trials - hits
    low = special.betaincinv(hits, misses + 1, tail) if hits else 0
    high = special.betaincinv(hits + 1, misses, 1 - tail) if misses else 1
    return float(low), float(high)


def mcnemar_p(wins: int | np.ndarray, losses: int | np.ndarray) -> np.ndarray:
    """Two-sided, from the cases that only A and only B got right."""
    return np.minimum(2 * special.bdtr(np.minimum(wins, losses), wins + losses, 0.5), 1)


def mcnemar_interval(
    wins: int, losses: int, cases: int, level: float = 1 - ALPHA
) -> tuple[float, float]:
    """For A's share of right answers minus B's. It excludes zero exactly when the test rejects."""
    low, high = clopper_pearson(wins, wins + losses, level)
    discordant = (wins + losses) / cases
    return (2 * low - 1) * discordant, (2 * high - 1) * discordant
