"""Exact methods for outcomes that are right or wrong."""

import numpy as np
from scipy import special

from harness.stats.mean_test import ALPHA

_GRID = (np.arange(1000) + 0.5) / 1000  # of quantiles, to integrate over
_HALVINGS = 24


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
    """For A's share of right answers minus B's. It excludes zero exactly when the test rejects.

    This is the melded interval of Fay and Lumbard (2021). The difference is the share of cases on
    which they disagree times A's lead among those, and both factors are uncertain.
    """
    tail = (1 - level) / 2
    return _lower_limit(wins, losses, cases, tail), -_lower_limit(losses, wins, cases, tail)


def _lower_limit(wins: int, losses: int, cases: int, tail: float) -> float:
    """The `tail` quantile of share × (2 × won − 1), each drawn from its Clopper–Pearson beta."""
    if not wins:
        return -clopper_pearson(losses, cases, 1 - 2 * tail)[1]
    differing, agreeing = wins + losses, cases - wins - losses
    if is_positive := clopper_pearson(wins, differing, 1 - 2 * tail)[0] > 0.5:
        shares = special.betaincinv(differing, agreeing + 1, _GRID)
    else:  # the cautious share is then the larger one
        shares = special.betaincinv(differing + 1, agreeing, _GRID) if agreeing else np.ones(1)
    low, high = (0.0, 1.0) if is_positive else (-1.0, 0.0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        below = special.betainc(wins, losses + 1, ((1 + middle / shares) / 2).clip(0, 1)).mean()
        low, high = (middle, high) if below < tail else (low, middle)
    return (low + high) / 2
