"""Seeded resampling: the same cases always give the same resamples, which also pairs entries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from harness.stats.sides import TINY, Patients

RESAMPLES = 1000
CASE_SEED, RUN_SEED = 0, 1
_BLOCK_VALUES = 1 << 22


@dataclass(frozen=True)
class Counts:
    """Resamples × cases: how often each case is drawn. It is kept by patient, which is smaller."""

    of_units: np.ndarray
    """Units × resamples."""
    unit: np.ndarray
    """Each case's."""

    @classmethod
    def once(cls, cases: int) -> "Counts":
        """The sample itself."""
        return cls(np.ones((1, 1)), np.zeros(cases, int))

    def __matmul__(self, values: np.ndarray) -> np.ndarray:
        """Each resample's sum of the cases' values."""
        return np.bincount(self.unit, values, len(self.of_units)) @ self.of_units

    def in_bins(self, among: np.ndarray, bins: np.ndarray, count: int) -> np.ndarray:
        """Resamples × bins: how many of the cases `among`, whose bins are given, fall in each."""
        from scipy.sparse import coo_array

        places = np.ones(len(bins)), (bins, self.unit[among])
        return (coo_array(places, (count, len(self.of_units))).tocsr() @ self.of_units).T


def resamples(cases: int, patients: Patients = None) -> Iterator[Counts]:
    """In blocks, so that memory stays small. A patient's cases are drawn together."""
    unit = np.arange(cases) if patients is None else np.unique(patients, return_inverse=True)[1]
    units, rng = unit.max() + 1, np.random.default_rng(CASE_SEED)
    rows = max(_BLOCK_VALUES // max(units, cases // 4), 1)
    if rows >= RESAMPLES:
        yield Counts(_all_at_once(units), unit)
        return
    for start in range(0, RESAMPLES, rows):
        yield Counts(_draw(rng, units, min(rows, RESAMPLES - start)).T.copy(), unit)


@lru_cache(maxsize=1)
def _all_at_once(units: int) -> np.ndarray:
    counts = _draw(np.random.default_rng(CASE_SEED), units, RESAMPLES).T.copy()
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
