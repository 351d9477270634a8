"""Photographs as a model takes them. Training and evaluation share this, so they cannot differ."""

import cv2
import numpy as np
from PIL import Image

from harness.core.cache import cached
from harness.data.case import Case
from harness.files.encoding import letterbox_area
from harness.submission.manifest import Model

_OPENCV = {
    "opencv-linear": cv2.INTER_LINEAR,
    "opencv-area": cv2.INTER_AREA,
    "torch": cv2.INTER_LINEAR,
}
_PILLOW = {
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "nearest": Image.Resampling.NEAREST,
    "torch-antialias": Image.Resampling.BILINEAR,
}
"""On floats, these libraries' filters are torch's two."""


def model_input(case: Case, model: Model) -> np.ndarray:
    """H × W × 3 RGB from 0 to 255: at the model's size, or native if it has none."""
    if model.input_scale and case.record.image:
        size = tuple(max(int(model.input_scale * side), 1) for side in case.record.image.shape)
        model = model.model_copy(update={"size": size})
    if model.size is None:
        return case.read_image()
    in_floats = model.input_min_max or model.interpolation.startswith("torch")
    kind = np.float32 if in_floats else np.uint8

    def prepare() -> bytes:
        pixels: np.ndarray = case.read_image().astype(kind, copy=False)
        if model.input_min_max:
            pixels -= pixels.min()
            pixels *= 255 / max(pixels.max(), 1)
        return fit(pixels, model).tobytes()

    key = (case.image_hash, model.size, model.resize, model.interpolation, model.input_min_max)
    return np.frombuffer(cached("inputs", key, prepare), kind).reshape(*model.size, 3)


def fit(pixels: np.ndarray, model: Model) -> np.ndarray:
    """An image or mask, stretched or letterboxed to the model's size."""
    assert model.size
    rows, columns = picture_area(pixels.shape[:2], model)
    size = (columns.stop - columns.start, rows.stop - rows.start)
    canvas = np.zeros((*model.size, *pixels.shape[2:]), pixels.dtype)
    if model.interpolation in _OPENCV:
        canvas[rows, columns] = cv2.resize(pixels, size, interpolation=_OPENCV[model.interpolation])
    else:
        # Pillow holds floats one channel at a time.
        planes = [pixels] if pixels.dtype == np.uint8 else cv2.split(pixels)
        resized = [Image.fromarray(p).resize(size, _PILLOW[model.interpolation]) for p in planes]
        canvas[rows, columns] = np.dstack(list(map(np.asarray, resized))).reshape(
            canvas[rows, columns].shape
        )
    return canvas


def picture_area(native: tuple[int, ...], model: Model) -> tuple[slice, slice]:
    """The rows and columns of the model's input that the picture covers; the rest is black."""
    assert model.size
    if model.resize == "letterbox":
        return letterbox_area(model.size, native)
    return slice(0, model.size[0]), slice(0, model.size[1])
