"""Splits a mask file into brightness and opacity, and finds which values each takes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np

from harness.core.errors import HarnessError
from harness.files.encoding import Encoding
from harness.files.images import JPEG_MAGIC, decode

_KEPT = 32  # past this many values only the lowest and highest matter
_JPEG_NOISE = 40
_LUMA = np.array([299, 587, 114], np.int32)


@dataclass(frozen=True)
class Levels:
    values: dict[float, float] = field(default_factory=dict)
    """Each value as a share of full scale, so that bit depths can mix, and as it is stored."""
    floating: bool = False
    coloured: str = ""
    """A file that is not grey."""
    extreme: str = ""
    """The file that reaches furthest from one half."""
    ones: str = ""
    """A file of integers whose highest is 1."""
    dim: str = ""
    """A file of just black and one value that is below the usual threshold."""
    lossy: bool = False
    """Whether a JPEG is among them, whose noise makes hard masks look like soft maps."""
    dim_files: int = 0
    files: int = 0

    def __or__(self, other: "Levels") -> "Levels":
        values = sorted({**self.values, **other.values}.items())
        return Levels(
            dict(values if len(values) <= 2 * _KEPT else values[:_KEPT] + values[-_KEPT:]),
            self.floating or other.floating,
            self.coloured or other.coloured,
            max(self, other, key=Levels._reach).extreme,
            self.ones or other.ones,
            self.dim or other.dim,
            self.lossy or other.lossy,
            self.dim_files + other.dim_files,
            self.files + other.files,
        )

    def _reach(self) -> float:
        return max((abs(share - 0.5) for share in self.values), default=-1)


@dataclass(frozen=True)
class Survey:
    """The values seen in one file or, joined with `|`, in many."""

    colour: Levels = field(default_factory=Levels)
    alpha: Levels = field(default_factory=Levels)

    def __or__(self, other: "Survey") -> "Survey":
        return Survey(self.colour | other.colour, self.alpha | other.alpha)


@dataclass(frozen=True)
class Channel:
    values: Callable[[], np.ndarray]
    full: float
    levels: Levels


class Raster:
    """One decoded mask file."""

    def __init__(self, data: bytes, name: object, stated: Encoding = Encoding()) -> None:
        pixels = _probabilities(decode(data, name), name, stated.logits)
        self.shape: tuple[int, int] = pixels.shape[:2]
        planes = [pixels] if pixels.ndim == 2 else _split(pixels)
        if len(planes) in (2, 4):
            self.alpha = _grey(planes.pop(), str(name))
        else:
            opaque = partial(np.full, self.shape, 255, np.uint8)
            self.alpha = Channel(opaque, 255, Levels({1: 255}))
        if stated.any_colour:
            planes = [_not_black(np.maximum.reduce(planes), data.startswith(JPEG_MAGIC))]
        grey = all(np.array_equal(planes[0], plane) for plane in planes[1:])
        self.colour = _grey(planes[0], str(name)) if grey else _brightness(planes, str(name))
        levels = replace(self.colour.levels, lossy=data.startswith(JPEG_MAGIC), files=1)
        self.survey = Survey(levels, self.alpha.levels)


def _probabilities(pixels: np.ndarray, name: object, logits: bool) -> np.ndarray:
    """A network's raw output as one map. Of two channels, the lesion is the second."""
    if pixels.dtype.kind != "f":
        if logits:
            raise HarnessError(f"{name} holds whole numbers, not logits. Leave out --logits.")
        return pixels
    if pixels.ndim == 3:
        background, pixels = pixels[..., 0], pixels[..., 1].copy()
        if logits:
            pixels = pixels - background
        elif not np.allclose(background + pixels, 1, atol=0.01):
            raise HarnessError(
                f"The two channels of {name} do not add up to 1, so they are not probabilities. "
                "If they are logits, give --logits."
            )
    return 0.5 + 0.5 * np.tanh(pixels.astype(np.float32) / 2) if logits else pixels


def _not_black(plane: np.ndarray, lossy: bool) -> np.ndarray:
    """Edges may be blurred, so a pixel must reach half of the brightest one near it."""
    values = plane.astype(np.float32)
    brightest_near = cv2.dilate(values, np.ones((5, 5), np.uint8))
    least = np.maximum(brightest_near / 2, _JPEG_NOISE if lossy else 0)
    return (values > least) * np.uint8(255)


def _split(pixels: np.ndarray) -> list[np.ndarray]:
    if pixels.dtype in (np.uint8, np.uint16):
        return list(cv2.split(pixels))
    return list(np.moveaxis(pixels, 2, 0).copy())


def _full_scale(plane: np.ndarray) -> int:
    # Wider integers, NumPy's default among them, are read like bytes.
    return 1 if plane.dtype.kind == "f" else 65535 if plane.dtype == np.uint16 else 255


def _grey(plane: np.ndarray, name: str) -> Channel:
    full, values = _full_scale(plane), _distinct(plane)
    if not np.isfinite(values).all():
        raise HarnessError(f"{name} holds NaN or infinite values. Save probabilities in [0, 1].")
    shares = {value / full: value for value in values.tolist()}
    ones = name if full > 1 and values[-1] == 1 else ""
    dim = full > 1 and len(values) == 2 and values[0] == 0 and values[1] <= full * 128 / 255
    levels = Levels(shares, full == 1, "", name, ones, name if dim else "", dim_files=int(dim))
    return Channel(lambda: plane, full, Levels() | levels)


def _brightness(planes: list[np.ndarray], name: str) -> Channel:
    luma = sum((weight * plane for weight, plane in zip(_LUMA, planes, strict=True)), np.int32(0))
    full = 1000 * _full_scale(planes[0])
    shares = {value / full: value / 1000 for value in _distinct(np.asarray(luma)).tolist()}
    return Channel(lambda: np.asarray(luma), full, Levels() | Levels(shares, coloured=name))


def _distinct(plane: np.ndarray) -> np.ndarray:
    """The plane's values: all of them for bytes, else at least the extremes and some between."""
    flat = plane.reshape(-1)
    if plane.dtype == np.uint8:
        # Masks are long runs, so look only at the 8-byte words that differ from their neighbour.
        whole = flat.size // 8 * 8
        runs = flat[:whole].view(np.uint64)
        changed = runs[1:].compress(runs[1:] != runs[:-1]).view(np.uint8)
        seen = np.concatenate([flat[:8], changed, flat[whole:]])
        return np.flatnonzero(cv2.calcHist([seen[None]], [0], None, [256], [0, 256]))
    if plane.dtype.kind == "f":
        # For probabilities it matters only whether they are all 0 or 1, and what range they have.
        low, high = flat.min(), flat.max()
        return np.unique([low, flat[np.argmax((flat > low) & (flat < high))], high])
    return np.unique(np.concatenate([flat[:1], flat[1:][flat[1:] != flat[:-1]]]))
