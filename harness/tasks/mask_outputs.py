"""Predicted masks from a model's raw outputs."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.special import expit

from harness.core.errors import HarnessError
from harness.data.case import Case
from harness.files.encoding import letterbox_area
from harness.metrics.prediction import Prediction
from harness.tasks.mask_reading import refuse_transposed
from harness.tasks.task import ModelSettings


def mask_from_output(output: np.ndarray, case: Case, model: ModelSettings) -> Prediction:
    planes = output if output.ndim == 2 else output.squeeze()
    if planes.ndim == 3 and len(planes) != 2 and planes.shape[2] == 2:
        planes = np.moveaxis(planes, 2, 0)
    is_a_map = planes.ndim == 2 or (planes.ndim == 3 and len(planes) == 2)
    if not is_a_map or min(planes.shape[-2:]) == 1 < min(case.shape):
        raise HarnessError(
            f"{model.label} returned the wrong shape, {output.shape}. A segmenter gives height × "
            "width in one channel, or in two with the lesion second; a classifier declares "
            "`classes`."
        )
    plane = planes
    if planes.ndim == 3:
        plane = planes[1] - planes[0] if model.gives_logits else planes[1]
    if model.size is None:
        refuse_transposed(plane.shape, case, f"{model.label}'s output")
    elif model.resize == "letterbox" and _is_padded(plane.shape, model.size, case.shape):
        assert case.record.image
        area = letterbox_area(model.size, case.record.image.shape)
        plane = plane[_within(area, model.size, plane.shape)]
    if plane.dtype == bool:
        return Prediction.from_mask(plane, case.shape)
    return _prediction(plane, case.shape, model)


def _prediction(plane: np.ndarray, shape: tuple[int, int], model: ModelSettings) -> Prediction:
    """Repositories resize, squash, stretch and threshold in different orders, and scores differ."""
    given, order = plane.shape, model.resize_output
    if order == "logits":
        plane = cv2.resize(plane, shape[::-1])
    if model.gives_logits:
        plane = expit(plane)
    if model.output_min_max:
        plane = cv2.resize(plane, shape[::-1]) if order == "probabilities" else plane
        plane = (plane - plane.min()) / (np.ptp(plane) + 1e-8)
    if order == "mask":
        return Prediction.from_hard(plane, model.threshold, shape)
    made = Prediction.from_map(plane, 1, model.threshold, shape)
    return replace(made, resized=given != shape, given=given)


def _is_padded(shape: tuple[int, ...], size: tuple[int, int], native: tuple[int, int]) -> bool:
    """The model's own code may have cut the padding off already, which its proportions show."""
    given, padded, cut = (height / width for height, width in (shape, size, native))
    return abs(given - padded) <= abs(given - cut)


def _within(
    area: tuple[slice, slice], size: tuple[int, int], shape: tuple[int, ...]
) -> tuple[slice, ...]:
    """The part of an output that lies over an area of the input, which may be larger."""
    return tuple(
        slice(
            start := min(round(span.start * new / old), new - 1),
            max(round(span.stop * new / old), start + 1),
        )
        for span, old, new in zip(area, size, shape, strict=True)
    )
