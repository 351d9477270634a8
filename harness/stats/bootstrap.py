"""Seeded resampling: the same cases always give the same resamples, which also pairs entries."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from harness.stats.sides import TINY, Patients

RESAMPLES = 1000
CASE_SEED, RUN_SEED = 0, 1


def case_counts(cases: int, patients: Patients = None) -> np.ndarray:
    """Resamples × cases: how often each case is drawn. A patient's cases are drawn together."""
    if patients is None:
        return _unit_counts(cases)
    names, patient = np.unique(patients, return_inverse=True)
    return _unit_counts(len(names))[:, patient]


@lru_cache(maxsize=1)
def _unit_counts(units: int) -> np.ndarray:
    counts = _draw(np.random.default_rng(CASE_SEED), units, RESAMPLES)
    counts.flags.writeable = False
    return counts


def _draw(rng: "np.random.Generator", units: int, resamples: int) -> np.ndarray:
    drawn = rng.integers(units, size=(resamples, units)) + units * np.arange(resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def rank_shares(resampled: Sequence[np.ndarray]) -> np.ndarray:
    """Entries × ranks: how often each entry takes each rank when seeds are resampled too.

    Each entry is seeds × resamples of a score where higher is better. Ties share the better rank.
    """
    rng = np.random.default_rng(RUN_SEED)
    means = np.stack([(runs.T * _draw(rng, *runs.shape)).mean(axis=1) for runs in resampled])
    ranks = np.stack([competition_ranks(column) for column in means.T], axis=1)
    return np.stack([np.bincount(row - 1, minlength=len(means)) for row in ranks]) / ranks.shape[1]


def competition_ranks(scores: np.ndarray) -> np.ndarray:
    """1 + the number of higher scores."""
    return 1 + np.sort(-scores).searchsorted(-scores - TINY)
