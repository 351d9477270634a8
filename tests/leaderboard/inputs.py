"""Synthetic discs, and predictions of them."""

import cv2
import numpy as np

from tests.support import disc

TRUTH = {f"case{number:02}": disc(number) for number in range(40)}
# Its links lead only to the test's own server.
HOSTILE = '**bold** ![x](/lure.png) <img src="/lure.png"> <b>tag</b> [link](/lure) :red[x] $a$'


def write_maps(folder, shift, seed=0, soft=True):
    """Each disc, moved sideways by `shift` pixels or one more."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng([shift, seed])
    for case, mask in TRUTH.items():
        moved = np.roll(mask, shift + rng.integers(2)) * np.uint8(255)
        cv2.imwrite(str(folder / f"{case}.png"), cv2.blur(moved, (5, 5)) if soft else moved)
    return folder
