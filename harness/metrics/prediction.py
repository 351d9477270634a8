"""A prediction for one image, in the form that is scored and kept."""

import struct
from dataclasses import dataclass

import cv2
import imagecodecs
import numpy as np

from harness.metrics.mask import Mask
from harness.metrics.resize import resize_above

_HEADER = struct.Struct("<IIII")
_JPEG_FREE = 64  # compressing a mask leaves no grey this near to the middle

cv2.setNumThreads(1)  # images are already spread over threads


@dataclass(frozen=True)
class Prediction:
    mask: Mask
    """At the size of the truth."""
    soft: np.ndarray | None = None
    """The probabilities as bytes, at the size at which they were given."""
    resized: bool = False
    given: tuple[int, ...] = ()
    """The height and width at which it was given. This is not kept."""

    @classmethod
    def from_mask(cls, pixels: np.ndarray, shape: tuple[int, int]) -> "Prediction":
        return cls(_above(pixels, 0.5, shape), None, pixels.shape != shape, pixels.shape)

    @classmethod
    def from_hard(cls, plane: np.ndarray, threshold: float, shape: tuple[int, int]) -> "Prediction":
        """From a picture of a mask, which is made binary before it is resized."""
        if plane.shape != shape:
            return cls.from_mask(plane > threshold, shape)
        return cls(Mask.above(plane, threshold), given=shape)

    @classmethod
    def from_map(
        cls, plane: np.ndarray, full: float, threshold: float, shape: tuple[int, int]
    ) -> "Prediction":
        """From a soft map in which `full` means certainty."""
        soft = plane
        if plane.dtype != np.uint8 or full != 255:
            soft = cv2.convertScaleAbs(plane.astype(np.float32, copy=False), alpha=255 / full)
        return cls(_above(plane, threshold, shape), soft, plane.shape != shape, plane.shape)

    def native_soft(self) -> np.ndarray:
        """The probabilities as bytes, at the size of the truth. A hard mask gives 0 and 255."""
        if self.soft is None:
            return self.mask.to_array() * np.uint8(255)
        if self.soft.shape == self.mask.shape:
            return self.soft
        # Unlike the plain variant, this one rounds without bias, and alike on every machine.
        return cv2.resize(self.soft, self.mask.shape[::-1], interpolation=cv2.INTER_LINEAR_EXACT)

    def distance(self, saved: "Prediction") -> float:
        """One minus the Dice of the two maps or, where the saved one is a mask, of the masks."""
        if saved.soft is not None and (np.abs(saved.soft - 127.5) < _JPEG_FREE).any():
            a, b = self.native_soft(), saved.native_soft()
            beyond_rounding = np.maximum(cv2.absdiff(a, b), 1) - 1
            return float(beyond_rounding.sum() / max(a.sum() + b.sum(), 1))
        if saved.soft is not None:
            saved = Prediction.from_hard(saved.soft, 128, saved.mask.shape)
        a, b = self.mask.to_array(), saved.mask.to_array()
        return float((a != b).sum() / max(a.sum() + b.sum(), 1))

    def to_bytes(self) -> bytes:
        mask = self.mask.to_bytes()
        if self.soft is None:
            return _HEADER.pack(len(mask), 0, 0, self.resized) + mask
        soft = imagecodecs.zstd_encode(self.soft.tobytes(), level=1)
        return _HEADER.pack(len(mask), *self.soft.shape, self.resized) + mask + soft

    @classmethod
    def from_bytes(cls, data: bytes) -> "Prediction":
        length, height, width, resized = _HEADER.unpack_from(data)
        end, soft = _HEADER.size + length, None
        if height:
            values = imagecodecs.zstd_decode(data[end:], out=height * width)
            soft = np.frombuffer(values, np.uint8).reshape(height, width)
        return cls(Mask.from_bytes(data[_HEADER.size : end]), soft, bool(resized))


def _above(plane: np.ndarray, threshold: float, shape: tuple[int, int]) -> Mask:
    if plane.shape != shape:
        return resize_above(plane, threshold, shape)
    return Mask.from_array(plane) if plane.dtype == bool else Mask.above(plane, threshold)
