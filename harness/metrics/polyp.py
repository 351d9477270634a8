"""S-measure, E-measure and weighted F-measure, with the conventions of the field's own code.

A map is bytes, and is stretched to the full range before it is scored. Histograms are 2 × 256:
the map's values on the background and on the lesion.
"""

import itertools
import math
from collections.abc import Sequence
from contextlib import nullcontext

import cv2
import numpy as np
from scipy import ndimage

from harness.metrics.pair import histogram, one_transform_at_a_time

_HALF_DISTANCE_PX = 5
_FAR_PX = 40 * _HALF_DISTANCE_PX
"""From here on, a false positive's weight is within 1e-12 of 2."""
_FORGIVEN_BY_SQUARE = np.exp2(-np.sqrt(np.arange(_FAR_PX**2)) / _HALF_DISTANCE_PX)
_FORGIVEN_BY_SQUARE[[0, -1]] = 0  # within the lesion, and from that far on
_WINDOW_PX, _WINDOW_SD_PX = 7, 5
_SMALL_PIXELS = 1 << 21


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


def s_measure(soft: np.ndarray, truth: np.ndarray, histograms: np.ndarray) -> float:
    """The mean of an object term and a region term, over quadrants about the lesion's centre."""
    levels, (outside, within) = stretched(counts := histograms.sum(axis=0)), histograms
    if (lesion := within.sum()) in (0, truth.size):
        mean = _moments(counts, levels)[0]
        return mean if lesion else 1 - mean
    rows, columns = box = _around(cv2.boundingRect(truth.view(np.uint8)), 0)
    moments = cv2.moments(truth[box].view(np.uint8))
    sums = moments["m01"] + rows.start * lesion, moments["m10"] + columns.start * lesion
    cuts = [round(each / lesion) + 1 for each in sums]
    *parts, _ = itertools.product(*((slice(cut), slice(cut, None)) for cut in cuts))
    lesions = [(histogram(soft[part]), histogram(soft[part], truth[part])) for part in parts]
    quadrants = [np.stack([whole - inside, inside]) for whole, inside in lesions]
    quadrants.append(histograms - sum(quadrants))
    regions = sum(each.sum() * _similarity(each, levels) for each in quadrants if each.any())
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


def weighted_f(soft: np.ndarray, truth: np.ndarray, histograms: np.ndarray) -> float:
    """F1, with misses forgiven by their neighbours and false alarms weighted by distance."""
    if not (lesion := histograms[1].sum()):
        return 0
    levels, box = stretched(histograms.sum(axis=0)), cv2.boundingRect(truth.view(np.uint8))
    with one_transform_at_a_time if truth.size > _SMALL_PIXELS else nullcontext():
        close, near = _around(box, _WINDOW_PX // 2), _around(box, _FAR_PX)
        missed = _missed(soft[close], truth[close], levels)
        false = 2 * histograms[0] @ levels - _forgiven(soft[near], truth[near], levels)
    return 2 * (lesion - missed) / (2 * lesion + false - missed)


def _around(box: Sequence[int], reach: int) -> tuple[slice, slice]:
    left, top, width, height = box
    rows = slice(max(top - reach, 0), top + height + reach)
    return rows, slice(max(left - reach, 0), left + width + reach)


def _missed(soft: np.ndarray, truth: np.ndarray, levels: np.ndarray) -> float:
    """Outside the lesion, a pixel has the error of the nearest lesion pixel."""
    # Several may be nearest, and the field's code takes the one that SciPy does.
    rows, columns = ndimage.distance_transform_edt(
        ~truth, return_distances=False, return_indices=True
    )
    errors = cv2.LUT(soft.take(rows * soft.shape[1] + columns), 1 - levels)
    kernel = cv2.getGaussianKernel(_WINDOW_PX, _WINDOW_SD_PX)
    smoothed = cv2.sepFilter2D(errors, -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT)
    return float(np.minimum(errors, smoothed).sum(where=truth))


def _forgiven(soft: np.ndarray, truth: np.ndarray, levels: np.ndarray) -> float:
    """By how much the false alarms weigh less than double, for being near the lesion."""
    said = soft > np.count_nonzero(levels == 0) - 1
    box = _around(cv2.boundingRect((said | truth).view(np.uint8)), 0)
    outside = (~truth[box]).view(np.uint8)
    distances = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # Their squares are whole numbers, so rounding takes out the error of float32.
    squares = cv2.multiply(distances, distances, dtype=cv2.CV_32S)
    weights = _FORGIVEN_BY_SQUARE.take(squares.ravel(), mode="clip")
    return float(np.einsum("i,i", weights, cv2.LUT(soft[box], levels).ravel()))
