"""One entry's scores, reduced to their mean and the three sources of its uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

TINY = 1e-12
"""Below this, a difference or a standard error is rounding."""

Patients = Sequence[str] | np.ndarray | None
"""Each case's patient, or None where every case stands alone."""


@dataclass(frozen=True)
class Part:
    """What one test set adds to the uncertainty of a mean."""

    deviations: np.ndarray
    """One per unit or resample, scaled so that their squares add up to the variance of the mean
    over samples of that test set. Subtracting two sides' deviations pairs them."""
    residual_variance: float
    """The part that the variance over seeds contains too, and that must be counted once."""
    df: float


@dataclass(frozen=True)
class Side:
    by_seed: np.ndarray
    parts: list[Part]
    """One for each test set."""
    units: int
    """Independent units: images, or patients."""
    max_df: float

    @property
    def value(self) -> float:
        return float(self.by_seed.mean())

    @property
    def seeds(self) -> int:
        return len(self.by_seed)

    @cached_property
    def seed_variance(self) -> float:
        """The variance of `value` over training seeds."""
        return float(self.by_seed.var(ddof=1)) / self.seeds if self.seeds > 1 else 0.0


def mean_of(sides: Sequence[Side]) -> Side:
    """The plain mean over independent test sets, each with the same seeds in the same order."""
    if len(sides) == 1:
        return sides[0]
    count = len(sides)
    parts = [
        Part(part.deviations / count, part.residual_variance / count**2, min(part.df, side.max_df))
        for side in sides
        for part in side.parts
    ]
    by_seed = np.mean([side.by_seed for side in sides], axis=0)
    return Side(by_seed, parts, sum(side.units for side in sides), np.inf)


def widened(side: Side, factor: float) -> Side:
    """With that many times the variance over test cases."""
    parts = [
        Part(part.deviations * factor**0.5, part.residual_variance * factor, part.df)
        for part in side.parts
    ]
    return replace(side, parts=parts)


def from_cases(scores: np.ndarray, patients: Patients = None) -> Side:
    """From seeds × cases of scores whose mean is the metric."""
    units, max_df = independent(scores.shape[1], patients)
    spread = scores if patients is None else _by_patient(scores, patients)
    return _side(scores.mean(axis=1), spread, units * (units - 1), units, max_df)


def from_bootstrap(
    values: np.ndarray, resampled: np.ndarray, cases: int, patients: Patients = None
) -> Side:
    """From each seed's value and seeds × resamples, for a metric that is not a mean of cases."""
    units, max_df = independent(cases, patients)
    # A bootstrap variance is too small by the factor (units − 1) / units.
    divisor = (resampled.shape[1] - 1) * (units - 1) / units
    return _side(values, resampled, divisor, units, max_df)


def _side(
    values: np.ndarray, spread: np.ndarray, divisor: float, units: int, max_df: float
) -> Side:
    seeds = len(values)
    scaled = (spread - spread.mean(axis=1, keepdims=True)) / np.sqrt(max(divisor, 1))
    deviations = scaled.mean(axis=0)
    residual = float(np.square(scaled - deviations).sum()) / max(seeds * (seeds - 1), 1)
    return Side(values, [Part(deviations, residual, units - 1)], units, max_df)


def independent(cases: int, patients: Patients) -> tuple[int, float]:
    """The number of units, and the most degrees of freedom that unequal patients allow."""
    if patients is None:
        return cases, np.inf
    sizes = np.unique(patients, return_counts=True)[1]
    return len(sizes), float(cases**2 / np.square(sizes).sum() - 1)


def _by_patient(scores: np.ndarray, patients: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each patient's influence on each seed's mean, from leaving that patient out."""
    _, patient, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    sums = np.stack([np.bincount(patient, row - row.mean()) for row in scores])
    return sums * (len(sizes) - 1) / np.maximum(len(patient) - sizes, 1)
