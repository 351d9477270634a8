"""Bilinear resizing followed by a threshold, computed only where the map crosses it."""

import numpy as np

from harness.metrics.mask import Mask, pack

_BLOCK = 1 << 17  # groups of eight pixels at a time, so that speckle needs little memory


def resize_above(plane: np.ndarray, threshold: float, shape: tuple[int, int]) -> Mask:
    """`interpolate(plane, shape, mode="bilinear", align_corners=False) > threshold`."""
    height, width = shape
    left, right, across = _neighbours(plane.shape[1], width)
    upper, lower, down = _neighbours(plane.shape[0], height)

    source = plane.astype(np.float32, copy=False)
    rows = np.zeros((len(source), -(-width // 64) * 64), np.float32)  # padding stays background
    rows[:, :width] = _blend(source.take(left, axis=1), source.take(right, axis=1), across)
    above = pack(rows > threshold).view(np.uint8)

    # Between two rows on the same side of the threshold, every blend is on that side too.
    result = above[upper]
    crossing = np.flatnonzero(result != above[lower])
    octets = rows.reshape(len(rows), -1, 8)
    for start in range(0, len(crossing), _BLOCK):
        y, x = np.divmod(crossing[start : start + _BLOCK], result.shape[1])
        blend = _blend(octets[upper[y], x], octets[lower[y], x], down[y, None])
        result[y, x] = np.packbits(blend > threshold, bitorder="little")
    return Mask(result.view("<u8"), width)


def _blend(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> np.ndarray:
    # In this form a plateau exactly at the threshold stays exactly there.
    second -= first
    second *= weight
    second += first
    return second


def _neighbours(old: int, new: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Rounded to float32 at the same two steps as PyTorch, so that ties fall the same way.
    scale = float(np.float32(old) / np.float32(new))
    position = np.maximum((scale * (np.arange(new) + 0.5) - 0.5).astype(np.float32), 0)
    before = np.minimum(position.astype(np.intp), old - 1)
    return before, np.minimum(before + 1, old - 1), position - before.astype(np.float32)
