"""PNGs with long runs take another decoder than the rest, and must read the same."""

import io

import numpy as np
import pytest
from PIL import Image

from harness.core.errors import HarnessError
from harness.files.images import decode


def saved(mode, **options):
    pixels = np.zeros((301, 403, 4), np.uint8)
    pixels[40:200, 70:] = (250, 90, 10, 130)
    stream = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(stream, "png", **options)
    return stream.getvalue()


@pytest.mark.parametrize("compress_level", [0, 9])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_a_png_reads_as_in_pillow(mode, compress_level):
    data = saved(mode, compress_level=compress_level)
    assert np.array_equal(decode(data, "a.png"), Image.open(io.BytesIO(data)))


def test_a_damaged_png_is_refused_or_read_rightly():
    data, rng, refused = saved("L"), np.random.default_rng(0), 0
    for place in range(len(data)):
        flipped = bytearray(data)
        flipped[place] ^= 1 << rng.integers(8)
        for damaged in (bytes(flipped), data[:place]):
            try:
                assert np.array_equal(decode(damaged, "a.png"), decode(data, "a.png"))
            except HarnessError:
                refused += 1
    assert refused > len(data)
