"""Small previews of one case: contours over the photograph, and where the prediction is wrong.

Every picture is height × width × 3 RGB bytes. Masks are shrunk before anything is drawn, so lines
are equally thick whatever the native size.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from harness.core.records import Run
from harness.data.case import Case
from harness.metrics.mask import Mask
from harness.store.predictions import has_predictions, predicted_mask

SIDE_PX = 384
"""The longer side of a preview."""

Colour = tuple[int, int, int]
# Blue against yellow survives every common colour blindness, and neither is a colour of tissue.
TRUTH: Colour = (0, 200, 255)
PREDICTION: Colour = (255, 225, 0)
AGREED: Colour = (235, 235, 235)
TRUTH_ALONE: Colour = (255, 120, 220)
CONTOUR_KEY = {"truth": TRUTH, "prediction": PREDICTION}
ERROR_KEY = {"false negative": TRUTH, "false positive": PREDICTION, "found": AGREED}
_BACKGROUND, _LESION, _RIM = (38, 42, 50), (96, 102, 114), (20, 20, 20)


@dataclass(frozen=True)
class Preview:
    """The layers of one case at the size of a preview; None for those that are not on disk."""

    photograph: np.ndarray | None
    truth: np.ndarray | None
    prediction: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._truth() if self.photograph is None else self.photograph).shape[:2]

    def plain(self) -> np.ndarray:
        """The photograph or, without one, the true mask in grey."""
        if self.photograph is not None:
            return self.photograph.copy()
        return np.array([_BACKGROUND, _LESION], np.uint8).take(self._truth(), axis=0)

    def contours(self, truth_colour: Colour = TRUTH) -> np.ndarray:
        picture, width = self.plain(), 2 + max(self.shape) // 1000
        for mask, colour in ((self.truth, truth_colour), (self.prediction, PREDICTION)):
            if mask is not None:
                lines, _ = cv2.findContours(
                    mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
                )
                cv2.drawContours(picture, lines, -1, _RIM, width + 1, cv2.LINE_AA)
                cv2.drawContours(picture, lines, -1, colour, width, cv2.LINE_AA)
        return picture

    def errors(self) -> np.ndarray:
        """False positives and negatives over the dimmed picture, or else the truth's outline."""
        if self.prediction is None:
            return self.contours(TRUTH_ALONE)
        truth, predicted = self._truth(), self.prediction
        picture = np.dstack([cv2.cvtColor(self.plain(), cv2.COLOR_RGB2GRAY) * 0.55] * 3)
        for region, colour, opacity in (
            (truth & predicted, AGREED, 0.55),
            (truth & ~predicted, TRUTH, 0.85),
            (~truth & predicted, PREDICTION, 0.85),
        ):
            picture[region] += opacity * (colour - picture[region])
        return picture.round().astype(np.uint8)

    def _truth(self) -> np.ndarray:
        if self.truth is None:
            raise ValueError("This preview has no mask.")
        return self.truth


def preview(case: Case, run: Run | None = None, side_px: int = SIDE_PX) -> Preview:
    """With a run, its kept prediction too. The case needs an image or a mask."""
    photograph = case.read_image() if case.record.image else None
    layers = shrink(photograph, case.read_truth() if case.record.mask else None, None, side_px)
    return with_run(layers, case.id, run) if run else layers


def with_run(layers: Preview, case_id: str, run: Run, outlines: bool = True) -> Preview:
    """Adds a run's prediction, so that one decoded photograph serves several runs."""
    if not outlines:  # a classifier, to which a mask beside the photograph is nothing
        return layers if layers.photograph is None else replace(layers, truth=None)
    if layers.truth is None or not has_predictions(run):
        return layers
    return replace(layers, prediction=predicted_mask(run, case_id).sampled(*layers.truth.shape))


def shrink(
    photograph: np.ndarray | None,
    truth: Mask | None,
    prediction: Mask | None = None,
    side_px: int = SIDE_PX,
) -> Preview:
    native = next(layer.shape[:2] for layer in (truth, photograph) if layer is not None)
    height, width = (max(1, round(side * side_px / max(native))) for side in native)
    if photograph is not None:
        method = cv2.INTER_AREA if photograph.shape[0] > height else cv2.INTER_CUBIC
        photograph = cv2.resize(photograph, (width, height), interpolation=method)
    masks = (mask.sampled(height, width) if mask else None for mask in (truth, prediction))
    return Preview(photograph, *masks)


def to_jpeg(picture: np.ndarray) -> bytes:
    """With full colour resolution, which thin lines need."""
    quality = [cv2.IMWRITE_JPEG_QUALITY, 88]
    colour = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", picture[..., ::-1], quality + colour)[1].tobytes()
