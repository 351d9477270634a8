"""A binary mask at one bit a pixel, so that counts and boundaries touch 64 pixels at a time."""

import hashlib
import struct
from dataclasses import dataclass

import imagecodecs
import numpy as np

_HEADER = struct.Struct("<II")
_STRIP_PIXELS = 1 << 19

Box = tuple[slice, slice]


def pack(pixels: np.ndarray) -> np.ndarray:
    """Rows of booleans as rows of 64-bit words, lowest bit first, padded with zeros."""
    height, width = pixels.shape
    rows = np.zeros((height, -(-width // 64) * 8), np.uint8)
    rows[:, : -(-width // 8)] = np.packbits(pixels, axis=1, bitorder="little")
    return rows.view("<u8")


def count(words: np.ndarray) -> int:
    return int(np.bitwise_count(words).sum(dtype=np.int64))


def _span(values: np.ndarray) -> slice:
    used = np.flatnonzero(values).tolist() or [0]
    return slice(used[0], used[-1] + 1)


@dataclass(frozen=True, eq=False)
class Mask:
    words: np.ndarray
    width: int

    @classmethod
    def from_array(cls, pixels: np.ndarray) -> "Mask":
        return cls(pack(pixels), pixels.shape[1])

    @classmethod
    def above(cls, plane: np.ndarray, threshold: float) -> "Mask":
        """In strips that fit the processor's cache, which is twice as fast on large images."""
        step = max(_STRIP_PIXELS // plane.shape[1], 1)
        strips = [pack(plane[top : top + step] > threshold) for top in range(0, len(plane), step)]
        return cls(np.concatenate(strips), plane.shape[1])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Mask":
        height, width = _HEADER.unpack_from(data)
        words = imagecodecs.zstd_decode(data[_HEADER.size :], out=height * -(-width // 64) * 8)
        return cls(np.frombuffer(words, "<u8").reshape(height, -1), width)

    def to_bytes(self) -> bytes:
        return _HEADER.pack(*self.shape) + imagecodecs.zstd_encode(self.words.tobytes(), level=1)

    def to_array(self) -> np.ndarray:
        rows = self.words.view(np.uint8)
        return np.unpackbits(rows, axis=1, count=self.width, bitorder="little").view(bool)

    def __eq__(self, other: object) -> bool:
        same_shape = isinstance(other, Mask) and self.shape == other.shape
        return same_shape and np.array_equal(self.words, other.words)  # type: ignore[attr-defined]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.words), self.width

    @property
    def area(self) -> int:
        return count(self.words)

    def digest(self) -> str:
        return hashlib.sha256(_HEADER.pack(*self.shape) + self.words.tobytes()).hexdigest()

    def sampled(self, height: int, width: int) -> np.ndarray:
        """The mask at another size, by the nearest pixel centre."""
        rows = (2 * np.arange(height) + 1) * self.shape[0] // (2 * height)
        columns = (2 * np.arange(width) + 1) * self.width // (2 * width)
        octets = self.words.view(np.uint8).take(rows, axis=0).take(columns >> 3, axis=1)
        return octets & (1 << (columns & 7)).astype(np.uint8) != 0

    def box(self) -> Box:
        """Rows and columns that hold all of the mask, in whole words; never none."""
        rows, words = (_span(np.bitwise_or.reduce(self.words, axis)) for axis in (1, 0))
        return rows, slice(64 * words.start, min(64 * words.stop, self.width))

    def cropped(self, box: Box) -> "Mask":
        rows, columns = box
        words = self.words[rows, columns.start // 64 : -(-columns.stop // 64)]
        return Mask(np.ascontiguousarray(words), columns.stop - columns.start)

    def boundary(self) -> "Mask":
        """The pixels with a 4-neighbour outside the mask; beyond the frame is outside."""
        words = self.words
        left, right = words << 1, words >> 1
        left[:, 1:] |= words[:, :-1] >> 63
        right[:, :-1] |= words[:, 1:] << 63
        inner = np.bitwise_and(left, right, out=left)
        inner[1:] &= words[:-1]
        inner[:-1] &= words[1:]
        inner[[0, -1]] = 0
        return Mask(words & ~inner, self.width)

    def points(self) -> np.ndarray:
        """The row and column of each pixel of a sparse mask."""
        occupied = np.flatnonzero(self.words != 0)
        octets = self.words.reshape(-1)[occupied].view(np.uint8)
        bits = np.flatnonzero(np.unpackbits(octets, bitorder="little").view(bool))
        rows, columns = np.divmod(occupied[bits >> 6], self.words.shape[1])
        return np.column_stack([rows, columns * 64 + (bits & 63)])
