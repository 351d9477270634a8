"""One entry's scores, reduced to their mean and the three sources of its uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

TINY = 1e-12
"""Below this, a difference or a standard error is rounding."""

Patients = Sequence[str] | np.ndarray | None
"""Each case's patient, or None where every case stands alone."""


@dataclass(frozen=True)
class Side:
    value: float
    seeds: int
    deviations: np.ndarray
    """One per unit or resample, scaled so that their squares add up to the variance of `value`
    over test sets. Subtracting two sides' deviations pairs them."""
    seed_variance: float
    """The variance of `value` over training seeds."""
    residual_variance: float
    """The part that both of those variances contain, and that must be counted once."""
    units: int
    """Independent units: images, or patients."""
    max_df: float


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
    if seeds == 1:
        return Side(float(values[0]), 1, deviations, 0.0, 0.0, units, max_df)
    seed_variance = float(values.var(ddof=1)) / seeds
    residual = float(np.square(scaled - deviations).sum()) / (seeds * (seeds - 1))
    return Side(float(values.mean()), seeds, deviations, seed_variance, residual, units, max_df)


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
