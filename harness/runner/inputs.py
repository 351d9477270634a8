"""Photographs as a model takes them. Training and evaluation share this, so they cannot differ."""

import cv2
import numpy as np
from PIL import Image

from harness.core.cache import cached
from harness.data.case import Case
from harness.files.encoding import letterbox_area
from harness.submission.manifest import Model

_OPENCV = {"opencv-linear": cv2.INTER_LINEAR, "opencv-area": cv2.INTER_AREA}


def model_input(case: Case, model: Model) -> np.ndarray:
    """H × W × 3 RGB bytes: at the model's size, or native if it has none."""
    if model.size is None:
        return case.read_image()
    key = (case.image_hash, model.size, model.resize, model.interpolation)
    data = cached("inputs", key, lambda: fit(case.read_image(), model).tobytes())
    return np.frombuffer(data, np.uint8).reshape(*model.size, 3)


def fit(pixels: np.ndarray, model: Model) -> np.ndarray:
    """An image or mask of bytes, stretched or letterboxed to the model's size."""
    assert model.size
    rows, columns = picture_area(pixels.shape[:2], model)
    size = (columns.stop - columns.start, rows.stop - rows.start)
    canvas = np.zeros((*model.size, *pixels.shape[2:]), np.uint8)
    if model.interpolation in _OPENCV:
        canvas[rows, columns] = cv2.resize(pixels, size, interpolation=_OPENCV[model.interpolation])
    else:
        method = Image.Resampling[model.interpolation.upper()]
        canvas[rows, columns] = np.asarray(Image.fromarray(pixels).resize(size, method))
    return canvas


def picture_area(native: tuple[int, ...], model: Model) -> tuple[slice, slice]:
    """The rows and columns of the model's input that the picture covers; the rest is black."""
    assert model.size
    if model.resize == "letterbox":
        return letterbox_area(model.size, native)
    return slice(0, model.size[0]), slice(0, model.size[1])
