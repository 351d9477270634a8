"""A truth and a prediction, with the few measurements that all metrics are derived from."""

import math
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import cv2
import numpy as np

from harness.metrics.mask import Mask, count
from harness.metrics.prediction import Prediction

T = TypeVar("T")

_DENSE = 40  # with a boundary point per this many pixels, a distance transform beats a tree
_EXACT_FLOAT32 = 1 << 24
_FEW_PAIRS = 3_000_000  # of boundary points, up to which trying them all beats a tree
_CACHED_VALUES = 1 << 16
_EXACT_SIDE = 1 << 10  # so that sums of squared coordinates are exact in float32
one_transform_at_a_time = threading.Lock()  # each takes some 20 bytes a pixel


class _Once(Generic[T]):
    """`functools.cached_property`, which before Python 3.12 lets one thread in at a time."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> T:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


class Pair:
    def __init__(self, truth: Mask, prediction: Prediction) -> None:
        self.truth, self.prediction = truth, prediction
        self.pixels = math.prod(truth.shape)
        self.diagonal_px = math.hypot(*truth.shape)
        # Python integers, since products of counts overflow 64 bits on large images.
        self.tp = count(truth.words & prediction.mask.words)
        self.fp = prediction.mask.area - self.tp
        self.fn = truth.area - self.tp
        self.tn = self.pixels - self.tp - self.fp - self.fn

    @property
    def equal(self) -> bool:
        return self.fp == self.fn == 0

    def counts(self) -> dict[str, int]:
        """The four counts, and three at 256 × 256, the size at which many papers score."""
        truth, predicted = self.truth.sampled(256, 256), self.prediction.mask.sampled(256, 256)
        both = int(np.count_nonzero(truth & predicted))
        return {
            **{name: getattr(self, name) for name in ("tp", "fp", "fn", "tn")},
            "tp_256": both,
            "fp_256": int(np.count_nonzero(predicted)) - both,
            "fn_256": int(np.count_nonzero(truth)) - both,
        }

    @_Once
    def distances_px(self) -> tuple[np.ndarray, np.ndarray]:
        """From each point of either boundary to the other boundary.

        An empty mask counts as a whole diagonal away from one that is not.
        """
        if self.equal or not self.tp + self.fp or not self.tp + self.fn:
            stand_in = np.array([0 if self.equal else self.diagonal_px], float)
            return stand_in, stand_in
        masks = self.truth, self.prediction.mask
        box = Mask(masks[0].words | masks[1].words, self.truth.width).box()
        first, second = (mask.cropped(box).boundary() for mask in masks)
        if first.area + second.area > max(self.pixels // _DENSE, 20_000):
            with one_transform_at_a_time:
                return _by_transform(first, second), _by_transform(second, first)
        few = first.area * second.area <= _FEW_PAIRS and max(first.shape) <= _EXACT_SIDE
        return (_by_all_pairs if few else _by_trees)(first.points(), second.points())

    @_Once
    def hd95_px(self) -> float:
        return max(map(_percentile_95, self.distances_px))

    @_Once
    def histograms(self) -> np.ndarray:
        """2 × 256: how often the soft map takes each value on the background and on the lesion."""
        box = self.truth.box()
        lesion = histogram(self.soft[box], self.truth.cropped(box).to_array())
        return np.stack([histogram(self.soft) - lesion, lesion])

    @_Once
    def soft(self) -> np.ndarray:
        return self.prediction.native_soft()

    @_Once
    def lesion(self) -> np.ndarray:
        return self.truth.to_array()


def histogram(plane: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
    """Most of a map or a mask is zero, so only the box around the rest is gone through."""
    total, mask = np.zeros(256, np.int64), None if where is None else where.view(np.uint8)
    if not plane.size:
        return total
    left, top, width, height = cv2.boundingRect(plane if mask is None else mask)
    step = max(_EXACT_FLOAT32 // max(width, 1), 1)  # OpenCV returns counts as float32
    for start in range(top, top + height, step):
        box = slice(start, min(start + step, top + height)), slice(left, left + width)
        counts = cv2.calcHist(
            [plane[box]], [0], None if mask is None else mask[box], [256], [0, 256]
        )
        total += counts.ravel().astype(np.int64)
    if mask is None:
        total[0] += plane.size - total.sum()
    return total


def _percentile_95(values: np.ndarray) -> float:
    """NumPy's own takes far longer to check its arguments than to work this out."""
    place = 0.95 * (len(values) - 1)
    ends = [math.floor(place), math.ceil(place)]
    low, high = np.partition(values, ends)[ends].tolist()
    return low + (high - low) * (place - ends[0])


def _by_all_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """|a − b|² = |a|² − 2 a·b + |b|², which is one product of matrices."""
    left = np.column_stack([first, (first**2).sum(axis=1), np.ones(len(first))]).astype(np.float32)
    right = np.vstack([-2 * second.T, np.ones(len(second)), (second**2).sum(axis=1)]).astype(
        np.float32
    )
    step = max(_CACHED_VALUES // len(second), 1)
    ours, theirs = np.empty(len(first)), np.full(len(second), np.inf, np.float32)
    for top in range(0, len(first), step):
        squares = left[top : top + step] @ right
        ours[top : top + step] = squares.min(axis=1)
        np.minimum(theirs, squares.min(axis=0), out=theirs)
    return np.sqrt(ours), np.sqrt(theirs, dtype=float)


def _by_trees(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial import cKDTree

    def nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
        tree = cKDTree(others, leafsize=32, balanced_tree=False, compact_nodes=False)
        return tree.query(points)[0]

    return nearest(first, second), nearest(second, first)


def _by_transform(points: Mask, others: Mask) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(
        ~others.to_array(), return_distances=False, return_indices=True
    )
    distances = []
    for top in range(0, points.shape[0], 256):
        y, x = Mask(points.words[top : top + 256], points.width).points().T
        y = y + top
        distances.append(np.sqrt((nearest[0, y, x] - y) ** 2 + (nearest[1, y, x] - x) ** 2))
    return np.concatenate(distances)
