"""Recognises a copy of a photograph, though it was resized, re-encoded, flipped or turned.

An image's *look* is 256 bits: the signs of its 16 × 16 lowest spatial frequencies. Copies differ in
a few of them and other images in many. docs/data.md gives the measured error rates.
"""

import io
from collections.abc import Sequence

import numpy as np

SIDE = 16
MOST_DIFFERENT_BITS = 28
_THUMBNAIL = 64
_BLOCK = 1024  # looks at a time, so that memory does not grow with the product of the two counts


def look_of(data: bytes) -> str:
    """In hexadecimal. Empty for a file that cannot be decoded, which is then like no other."""
    import cv2
    from PIL import Image

    from harness.core.errors import HarnessError
    from harness.files.images import JPEG_MAGIC, decode_photograph

    try:
        if data.startswith(JPEG_MAGIC):
            image: Image.Image = Image.open(io.BytesIO(data))
            image.draft("L", (2 * _THUMBNAIL,) * 2)  # a JPEG decodes far faster at a smaller size
        else:
            image = Image.fromarray(decode_photograph(data, "The image"))
        grey = image.convert("L")
        small = grey.resize((_THUMBNAIL,) * 2, Image.Resampling.LANCZOS, reducing_gap=3)
    except (HarnessError, OSError):
        return ""
    # The first row and column describe borders and lighting, which a whole data set shares.
    frequencies = cv2.dct(np.asarray(small, np.float32))[1 : SIDE + 1, 1 : SIDE + 1]
    if np.median(np.abs(frequencies)) < 0.01:  # nearly blank, so the signs are rounding errors
        return ""
    return np.packbits(frequencies > 0).tobytes().hex()


def find_copies(looks: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """For each position in `looks` that has a copy among `others`, the position of the closest."""
    (here, ours), (there, theirs) = _signs(looks), _signs(others)
    flat = theirs.reshape(len(theirs), SIDE**2)
    best, closest = np.full(len(ours), -np.inf), np.zeros(len(ours), int)
    for pose in _poses(ours):
        for start in range(0, len(flat), _BLOCK):
            agreement = pose.reshape(len(pose), SIDE**2) @ flat[start : start + _BLOCK].T
            top = agreement.max(axis=1)
            better = top > best
            best[better], closest[better] = top[better], start + agreement[better].argmax(axis=1)
    copies = np.flatnonzero(best >= SIDE**2 - 2 * MOST_DIFFERENT_BITS)
    return {here[at]: there[closest[at]] for at in copies}


def _signs(looks: Sequence[str]) -> tuple[list[int], np.ndarray]:
    """The positions that have a look, and those looks as squares of −1 and 1."""
    positions = [at for at, look in enumerate(looks) if look]
    bits = np.unpackbits(np.frombuffer(bytes.fromhex("".join(looks)), np.uint8))
    return positions, (2 * bits.astype(np.float32) - 1).reshape(-1, SIDE, SIDE)


def _poses(signs: np.ndarray) -> list[np.ndarray]:
    """A flip negates the odd frequencies along its axis, and transposing swaps the two axes."""
    odd = np.resize(np.array([-1, 1], np.float32), SIDE)
    flipped = [signs, signs * odd, signs * odd[:, None], signs * odd * odd[:, None]]
    return flipped + [np.ascontiguousarray(each.transpose(0, 2, 1)) for each in flipped]
