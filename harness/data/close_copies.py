"""Tells how many pixels of a mask differ from the official one, which is not at hand.

A mask's *sketch* is eight sums over its pixels, each pixel with a fixed random sign. Between two
masks, the mean squared difference of those sums estimates the number of pixels that differ.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

_SKETCHES = Path(__file__).with_name("sketches")
# Two copies of ClinicDB differ by 2 pixels a mask and by 71 at most, which an estimate may treble.
MOST_IN_ONE_MASK, MOST_ON_AVERAGE = 400, 5


def sketch(mask: np.ndarray) -> np.ndarray:
    noise = np.frombuffer(hashlib.shake_128(b"lesionbench").digest(mask.size), np.uint8)
    bits = np.unpackbits(noise[mask.ravel()][:, None], axis=1)
    return 2 * bits.sum(axis=0, dtype=int) - len(bits)


def has_sketches(dataset: str) -> bool:
    return (_SKETCHES / f"{dataset}.txt").exists()


def is_close_copy(dataset: str, sketches: Mapping[str, np.ndarray]) -> bool:
    """From the sketches of a split's masks, by the number of their frame."""
    official = np.loadtxt(_SKETCHES / f"{dataset}.txt", int)
    pixels = [np.square(each - official[int(i) - 1]).mean() for i, each in sketches.items()]
    return bool(max(pixels) <= MOST_IN_ONE_MASK and np.mean(pixels) <= MOST_ON_AVERAGE)
