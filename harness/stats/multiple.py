"""Many tests at once: Holm's adjustment, and every pair of a board."""

from collections.abc import Sequence

import numpy as np

from harness.stats.binomial import mcnemar_p
from harness.stats.mean_test import FEWEST_DIFFERENCES, t_test
from harness.stats.sides import TINY, Side


def holm(p: Sequence[float] | np.ndarray) -> np.ndarray:
    """Written out, since importing statsmodels' would triple the time of `board` and `compare`."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.take(p, order) * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def holm_pairs(p: np.ndarray) -> np.ndarray:
    """Adjusts a symmetric matrix of p-values, counting each pair once."""
    rows, columns = np.triu_indices(len(p), 1)
    adjusted = np.ones_like(p)
    adjusted[rows, columns] = adjusted[columns, rows] = holm(p[rows, columns])
    return adjusted


def all_pairs(sides: Sequence[Side]) -> np.ndarray:
    """The unadjusted p of every pair, with seed variance pooled over all the entries.

    Holm reads the far tail of t, which two or three seeds of one entry cannot pin down.
    """
    values = np.array([side.value for side in sides])
    seeds = np.array([side.seeds for side in sides])
    own = np.array([side.seed_variance for side in sides])
    pooled_df = int((seeds - 1).sum())
    pooled = ((seeds - 1) * seeds * own).sum() / max(pooled_df, 1)
    seed_variance = np.maximum(own, pooled / seeds)

    a, b = np.triu_indices(len(sides), 1)
    image_terms = []
    for parts in zip(*(side.parts for side in sides), strict=True):
        deviations = np.stack([part.deviations for part in parts])
        residual = np.array([part.residual_variance for part in parts])
        covariance = deviations @ deviations.T
        unpaired = covariance[a, a] + covariance[b, b]
        paired = unpaired - 2 * covariance[a, b]
        paired[paired < TINY * unpaired] = 0  # what the subtraction leaves of an exact zero
        image_terms.append((paired, residual[a] + residual[b]))
    seed_term = (seed_variance[a] + seed_variance[b], pooled_df)
    p = np.ones((len(sides), len(sides)))
    p[a, b] = p[b, a] = t_test(values[a] - values[b], image_terms, [seed_term], sides[0])[2]
    return p


def all_pairs_mcnemar(right: np.ndarray) -> np.ndarray:
    """The same for single runs, from entries × cases of 0 and 1."""
    wins = (right @ (1 - right).T).astype(int)
    return mcnemar_p(wins, wins.T)


def differ_enough(scores: np.ndarray) -> np.ndarray:
    """Which pairs of rows of entries × cases differ on enough cases to be tested."""

    def enough(rows: np.ndarray, row: np.ndarray) -> np.ndarray:
        return (np.abs(rows - row) > TINY).sum(axis=1) >= FEWEST_DIFFERENCES

    # The first few cases settle nearly every pair, which saves a pass over pairs × cases.
    first = scores[:, : 3 * FEWEST_DIFFERENCES].copy()
    result = np.stack([enough(first, row) for row in first])
    for row, settled in zip(scores, result, strict=True):
        settled[~settled] = enough(scores[~settled], row)
    return result


def rank_ranges(beats: np.ndarray) -> np.ndarray:
    """Entries × (best, worst), where `beats[i, j]` says that i is significantly better than j."""
    return np.stack([1 + beats.sum(axis=0), len(beats) - beats.sum(axis=1)], axis=1)
