"""Scores a batch of masks that are in memory, by the rules for files and for a model's outputs."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from harness.core.errors import HarnessError, counted, listed
from harness.core.parallel import ordered_map
from harness.files.masks import Reading
from harness.metrics.pair import Pair
from harness.metrics.segmentation import ImageMetric
from harness.tasks.task import Batch, refuse_second_activation

_ROUNDING = 1e-5
_MOST_OBLONG, _MOST_LABELS = 16, 8
_PIXELS_A_TURN = 1 << 20  # of one thread, so that handing out small images costs little


def score_mask_arrays(
    predicted: Batch, truth: Batch, metrics: Sequence[ImageMetric], activation: str | None
) -> dict[str, np.ndarray]:
    """A metric that is the peak of a mean curve has each image's curve as its column."""
    maps, masks = _planes(predicted, "prediction", activation), _planes(truth, "truth", None)
    if len(maps) != len(masks) or not maps:
        raise HarnessError(f"There are {len(maps)} predictions for {len(masks)} true masks.")
    full, true_full = _full_value(maps, "prediction"), _full_value(masks, "truth")
    _check_truth(masks, true_full)
    is_hard = maps[0].dtype.kind != "f" and (
        full == 1 or not any(((plane > 0) & (plane < full)).any() for plane in maps)
    )
    if is_hard and (soft := [metric.key for metric in metrics if metric.soft_only]):
        raise HarnessError(f"{soft[0]} needs probabilities, and these are hard masks.")

    def score(plane: np.ndarray, mask: np.ndarray) -> dict:
        if plane.shape != mask.shape and plane.shape == mask.shape[::-1]:
            raise HarnessError(
                f"A prediction of {plane.shape} is transposed: its truth is {mask.shape}."
            )
        prediction = Reading(soft=not is_hard).apply(plane, full, mask.shape)
        pair = Pair(Reading().apply(mask, true_full, mask.shape).mask, prediction)
        counts = {"tp": pair.tp, "fp": pair.fp, "fn": pair.fn, "tn": pair.tn}
        return counts | {metric.key: (metric.curve or metric.compute)(pair) for metric in metrics}

    step = max(_PIXELS_A_TURN // masks[0].size, 1)
    turns = ordered_map(
        lambda start: list(map(score, maps[start : start + step], masks[start : start + step])),
        range(0, len(maps), step),
    )
    rows = [row for turn in turns for row in turn]
    return {key: np.array([row[key] for row in rows], float) for key in rows[0]}


def _planes(batch: Batch, what: str, activation: str | None) -> list[np.ndarray]:
    """Each image's H × W, from one channel or from two with the lesion second."""
    images = [batch] if isinstance(batch, np.ndarray) and batch.ndim == 2 else list(batch)
    if activation and images:
        refuse_second_activation(min(map(np.min, images)), max(map(np.max, images)))
    planes = []
    for image in images:
        channels = image[None] if image.ndim == 2 else image
        if channels.ndim == 3 and len(channels) > 2 >= channels.shape[2]:
            channels = np.moveaxis(channels, 2, 0)
        if channels.ndim != 3 or len(channels) > 2 or not channels.size:
            raise HarnessError(
                f"A {what} has the shape {image.shape}. Give N × H × W, or N × C × H × W with one "
                "channel or two. For class probabilities, give `classes`."
            )
        if activation == "softmax" and len(channels) == 1:
            raise HarnessError('A softmax needs two channels. For one, give activation="sigmoid".')
        if activation == "sigmoid" and len(channels) == 2:
            raise HarnessError(
                'Two channels need activation="softmax". If each was trained with its own sigmoid, '
                "give the lesion's channel alone."
            )
        plane = channels[1] - channels[0] if activation == "softmax" else channels[-1]
        if plane.dtype == bool:
            plane = plane.view(np.uint8)
        planes.append(expit(plane) if activation else plane)
    return planes


def _check_truth(masks: list[np.ndarray], full: int) -> None:
    are_strips = max(masks[0].shape) > _MOST_OBLONG * min(masks[0].shape)
    are_channels = len(masks) == 2 and np.array_equal(masks[0] > full / 2, masks[1] <= full / 2)
    if are_strips or (are_channels and 0 < masks[0].mean() < full):
        raise HarnessError(
            f"The truth would be read as {counted(len(masks), 'image')} of {masks[0].shape}, which "
            "cannot be meant. Give N × H × W or N × C × H × W, also for one image, and unflattened."
        )
    if 0 < (high := max(mask.max() for mask in masks)) < 0.1:
        raise HarnessError(
            f"The truth's largest value is {high:.3g}, as when masks of 0 and 1 are divided by "
            "255. Give `truth > 0`."
        )
    if full == 255:
        values = np.flatnonzero(
            sum(np.bincount(m.astype("u1").ravel(), minlength=256) for m in masks)
        )
        if 2 < len(values) <= _MOST_LABELS and values[-2] < 128:  # noise would lie at both ends
            raise HarnessError(
                f"The truth holds the labels {listed(values)}. Say which is lesion, as with "
                "`truth == 1`. No pixel can be ignored."
            )


def _full_value(planes: list[np.ndarray], what: str) -> int:
    """What means lesion for certain: 1, or 255 among whole numbers."""
    low, high = np.min([plane.min() for plane in planes]), np.max([plane.max() for plane in planes])
    if low >= -_ROUNDING and high <= 1 + _ROUNDING:
        return 1
    if all(plane.dtype.kind in "iu" for plane in planes) and low >= 0 and 127 < high <= 255:
        return 255
    advice = ' For logits, give activation="sigmoid" or "softmax".' if what == "prediction" else ""
    raise HarnessError(
        f"The {what} has values from {low:.3g} to {high:.3g}. Give booleans, numbers from 0 to 1, "
        f"or bytes from 0 to 255.{advice}"
    )
