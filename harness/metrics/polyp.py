"""S-measure, E-measure and weighted F-measure, with the conventions of the field's own code.

A map is bytes, and is stretched to the full range before it is scored. Histograms are 2 × 256:
the map's values on the background and on the lesion.
"""

import itertools
import math

import numpy as np
from scipy import ndimage

from harness.metrics.pair import histogram, one_transform_at_a_time

_HALF_DISTANCE_PX = 5
_FAR_PX = 40 * _HALF_DISTANCE_PX
"""From here on, a false positive's weight is within 1e-12 of 2."""


def stretched(counts: np.ndarray) -> np.ndarray:
    """What each of the 256 values becomes when the map's minimum is 0 and its maximum 1."""
    levels = np.arange(256) / 255
    low, high = levels[np.flatnonzero(counts)[[0, -1]]]
    return levels if low == high else np.clip((levels - low) / (high - low), 0, 1)


def e_curve(histograms: np.ndarray) -> np.ndarray:
    """The enhanced-alignment measure at each of 256 thresholds, from the highest down."""
    # The field's code goes back to bytes by cutting off, not by rounding.
    moved = (stretched(histograms.sum(axis=0)) * 255).astype(np.uint8)
    false, true = (np.cumsum(np.bincount(moved, row, 256)[::-1]) for row in histograms)
    background, lesion = histograms.sum(axis=1)
    pixels, predicted = background + lesion, false + true
    if not lesion or not background:
        total = predicted if lesion else pixels - predicted
    else:
        counts = {(1, 1): true, (1, 0): false, (0, 1): lesion - true, (0, 0): background - false}
        total = np.zeros(256)
        for (said, truth), count in counts.items():
            a, b = said - predicted / pixels, truth - lesion / pixels
            total += count * (a + b) ** 4 / (4 * (a**2 + b**2) ** 2)
    return total / max(pixels - 1, 1)  # as in the field's code, so a perfect map just exceeds 1


def s_measure(soft: np.ndarray, truth: np.ndarray) -> float:
    """The mean of an object term and a region term, over quadrants about the lesion's centre."""
    levels = stretched(counts := histogram(soft))
    lesion = np.count_nonzero(truth)
    if lesion in (0, truth.size):
        mean = _moments(counts, levels)[0]
        return mean if lesion else 1 - mean
    profiles = (np.count_nonzero(truth, axis=axis) for axis in (1, 0))
    cuts = [round(profile @ np.arange(len(profile)) / lesion) + 1 for profile in profiles]
    quadrants = []
    for part in itertools.product(*((slice(cut), slice(cut, None)) for cut in cuts)):
        quadrants.append(np.stack([histogram(soft[part], side[part]) for side in (~truth, truth)]))
    regions = sum(each.sum() * _similarity(each, levels) for each in quadrants if each.any())
    outside, within = np.sum(quadrants, axis=0)
    objects = _evenness(within, levels) + _evenness(outside, 1 - levels)
    return max(0, (objects + regions) / (2 * truth.size))


def _moments(counts: np.ndarray, levels: np.ndarray) -> tuple[float, float]:
    """The mean, and the sum of squares about it."""
    mean = float(counts / counts.sum() @ levels)
    return mean, float(counts @ (levels - mean) ** 2)


def _evenness(counts: np.ndarray, levels: np.ndarray) -> float:
    """How high and how even the values are, times their number."""
    mean, squares = _moments(counts, levels)
    sd = math.sqrt(squares / max(counts.sum() - 1, 1))
    return counts.sum() * 2 * mean / (mean**2 + 1 + sd)


def _similarity(histograms: np.ndarray, levels: np.ndarray) -> float:
    """The structural similarity of map and truth in one quadrant."""
    x, x_squares = _moments(histograms.sum(axis=0), levels)
    y, y_squares = _moments(histograms.sum(axis=1), np.array([0, 1]))
    products = (1 - y) * histograms[1] @ (levels - x) - y * histograms[0] @ (levels - x)
    scale = (x**2 + y**2) * (x_squares + y_squares)
    if not scale:
        return 1
    return 4 * x * y * products / scale if y_squares else 0


def weighted_f(soft: np.ndarray, truth: np.ndarray) -> float:
    """F1, with misses forgiven by their neighbours and false alarms weighted by distance."""
    if not truth.any():
        return 0
    levels = stretched(counts := histogram(soft))
    occupied = (np.flatnonzero(truth.any(axis=axis)) for axis in (1, 0))
    near = tuple(slice(max(each[0] - _FAR_PX, 0), each[-1] + _FAR_PX + 1) for each in occupied)
    soft, truth = soft[near], truth[near]
    far = 2 * (counts - histogram(soft)) @ levels
    with one_transform_at_a_time:
        distances, nearest = ndimage.distance_transform_edt(~truth, return_indices=True)
        errors = 1 - levels[soft[tuple(nearest)]]  # of the nearest lesion pixel
        smoothed = ndimage.gaussian_filter(errors, sigma=5, radius=3, mode="constant")
        missed = np.minimum(errors[truth], smoothed[truth]).sum()
        false = far + levels[soft[~truth]] @ (2 - 0.5 ** (distances[~truth] / _HALF_DISTANCE_PX))
    found = np.count_nonzero(truth) - missed
    return 2 * found / (2 * found + false + missed)
