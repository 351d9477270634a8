"""Masks that do not lie over their images: turned, padded, cropped or one panel of several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np

from harness.files.encoding import Letterbox, letterbox_area
from harness.metrics.mask import Mask
from harness.metrics.prediction import Prediction
from harness.plausibility.suspicion import CLEARLY, Suspicion

_SIDE, _FINE = 48, 192  # a prediction is sampled finely enough to look at a quarter of it
_FEWEST = 5

Box = tuple[float, float, float, float]
"""Top, bottom, left and right of the part that shows the image, as shares of the prediction."""
WHOLE: Box = (0, 1, 0, 1)

FIGURE = Suspicion(
    "they look like figures, with margins around the mask",
    "Save the masks themselves, with Image.fromarray or plt.imsave in place of savefig",
)
_PANELS = Suspicion(
    "they look like several panels side by side", "Save each predicted mask by itself"
)
_CROPPED = Suspicion(
    "they seem to cover only a crop from the centre of each image",
    "Paste each into an empty mask of the whole image",
)


@dataclass(frozen=True)
class Sketch:
    """A truth and its prediction, small."""

    truth: np.ndarray
    predicted: np.ndarray
    native: tuple[int, int]
    given: tuple[int, ...]

    @classmethod
    def of(cls, truth: Mask, prediction: Prediction) -> "Sketch":
        small = truth.sampled(_SIDE, _SIDE), prediction.mask.sampled(_FINE, _FINE)
        return cls(*small, truth.shape, prediction.given or truth.shape)

    @property
    def is_resized(self) -> bool:
        return self.given != self.native

    def within(self, box: Box) -> np.ndarray:
        """That part of the prediction. What lies beyond its edge is background."""
        steps = (np.arange(_SIDE) + 0.5) / _SIDE
        rows, columns = (
            np.floor(_FINE * (start + (end - start) * steps)).astype(int)
            for start, end in (box[:2], box[2:])
        )
        inside = np.outer(rows % _FINE == rows, columns % _FINE == columns)
        return self.predicted[rows % _FINE][:, columns % _FINE] & inside


Reading = tuple[Suspicion | None, np.ndarray]
"""Every sketch's prediction as read in one way, and what it means if that fits best."""


def suspect_placement(sketches: Sequence[Sketch]) -> Suspicion | None:
    for resized in (True, False):
        group = [each for each in sketches if each.is_resized == resized and each.truth.any()]
        if len(group) >= _FEWEST and (suspicion := _best_reading(group, resized)):
            return suspicion
    return None


def _best_reading(sketches: Sequence[Sketch], resized: bool) -> Suspicion | None:
    truth = np.stack([each.truth for each in sketches])

    def dice(predicted: np.ndarray) -> np.ndarray:
        return 2 * (truth & predicted).sum((1, 2)) / (truth.sum((1, 2)) + predicted.sum((1, 2)))

    plain = np.stack([each.within(WHOLE) for each in sketches])
    given = dice(plain)
    readings = [*_turned(plain), *(_reframed(sketches) if resized else ())]
    fits = [(suspicion, dice(predicted)) for suspicion, predicted in readings]
    suspicion, best = max(fits, key=lambda fit: fit[1].mean())
    gains = best - given
    steady = gains.mean() > CLEARLY * gains.std(ddof=1) / np.sqrt(len(gains))
    large = gains.mean() > max(0.01, 0.1 * (1 - given.mean()))
    return suspicion if steady and large and best.mean() > (0.4 if resized else 0.6) else None


def _turned(plain: np.ndarray) -> Iterator[Reading]:
    remedy = "Make them the same way up as the benchmark's masks, whatever EXIF tags may say"
    for words, turned in {
        "upside down": plain[:, ::-1],
        "mirrored": plain[:, :, ::-1],
        "turned by half a turn": plain[:, ::-1, ::-1],
        "transposed": plain.swapaxes(1, 2),
        "turned clockwise": np.rot90(plain, 1, (1, 2)),
        "turned anticlockwise": np.rot90(plain, -1, (1, 2)),
    }.items():
        yield Suspicion(f"they look {words}", remedy), turned


def _reframed(sketches: Sequence[Sketch]) -> Iterator[Reading]:
    boxes = zip(*map(_framings, sketches), strict=True)
    for framings in boxes:
        parts = [each.within(box) for each, (_, box) in zip(sketches, framings, strict=True)]
        yield mode(suspicion for suspicion, _ in framings), np.stack(parts)


def _framings(sketch: Sketch) -> Iterator[tuple[Suspicion | None, Box]]:
    places: tuple[Letterbox, ...] = ("centre", "corner")
    for place in places:
        finding = f"they look letterboxed, with the image padded and at the {place}"
        suspicion = Suspicion(finding, "Cut the padding off", f"--letterbox {place}")
        box = _box(letterbox_area(sketch.given, sketch.native, place), sketch.given)
        top, bottom, left, right = (round(_FINE * side) for side in box)
        padded = sketch.predicted[top:bottom, left:right].sum() >= 0.7 * sketch.predicted.sum()
        yield suspicion if padded else _PANELS, box
    _, height, _, width = _box(letterbox_area(sketch.given, sketch.native, "corner"), sketch.given)
    yield _CROPPED, _centred(1 / width, 1 / height)
    # A model whose lesions are too small or too large gains from any zoom. These readings mean
    # nothing, and win in that case.
    for power in (1, -1, 0.5, -0.5):
        zoom = min(height, width) ** power
        yield None, _centred(zoom, zoom)
    for count in (2, 3, 4):
        for at in range(count):
            yield _PANELS, (0, 1, at / count, (at + 1) / count)
            yield _PANELS, (at / count, (at + 1) / count, 0, 1)
    yield FIGURE, _default_axes(sketch)


def _box(area: tuple[slice, slice], shape: tuple[int, ...], top: int = 0, left: int = 0) -> Box:
    (rows, columns), (height, width) = area, shape
    down = (top + rows.start) / height, (top + rows.stop) / height
    return *down, (left + columns.start) / width, (left + columns.stop) / width


def _centred(height: float, width: float) -> Box:
    return 0.5 - height / 2, 0.5 + height / 2, 0.5 - width / 2, 0.5 + width / 2


def _default_axes(sketch: Sketch) -> Box:
    """Where matplotlib draws an image on its default page, whose margins may not show."""
    if sketch.given != (480, 640):
        return WHOLE
    return _box(letterbox_area((370, 496), sketch.native), sketch.given, top=58, left=80)
