"""Every segmentation metric. Adding one is a function and its declaration."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.metrics.declaration import Metric

if TYPE_CHECKING:  # boards read these declarations, and need no image libraries
    from harness.metrics.pair import Pair

Compute = Callable[["Pair"], float]


@dataclass(frozen=True, kw_only=True)
class ImageMetric(Metric):
    compute: Compute
    curve: Callable[["Pair"], np.ndarray] | None = None
    """Its value at every threshold, for a metric that is the peak of the mean curve over images.
    The scorer uses this in place of `compute`, and keeps each image's value at that peak."""


METRICS: dict[str, ImageMetric] = {}


def metric(
    label: str, definition: str, empty_rule: str = "", **more: Any
) -> Callable[[Compute], Compute]:
    """Declares the decorated function as a metric, whose key is the function's name."""

    def declare(compute: Compute) -> Compute:
        key = compute.__name__
        METRICS[key] = ImageMetric(
            key=key,
            label=label,
            definition=definition,
            empty_rule=empty_rule,
            compute=compute,
            **more,
        )
        return compute

    return declare


def distance(label: str, definition: str) -> Callable[[Compute], Compute]:
    """Declares a distance twice: as a share of the image diagonal, and in pixels."""

    def declare(compute: Compute) -> Compute:
        in_px = ImageMetric(
            key=compute.__name__,
            label=f"{label} (px)",
            definition=f"{definition}, in pixels",
            empty_rule="one mask empty: the image diagonal; both: 0",
            unit="px",
            higher_is_better=False,
            bounds=(0, math.inf),
            compute=compute,
        )
        share = replace(
            in_px,
            key=in_px.key.removesuffix("_px"),
            label=label,
            definition=f"{definition}, as a share of the image diagonal",
            empty_rule="one mask empty: 1; both: 0",
            unit="fraction",
            bounds=(0, 1),
            compute=lambda pair: compute(pair) / pair.diagonal_px,
        )
        METRICS.update({share.key: share, in_px.key: in_px})
        return compute

    return declare


def _ratio(part: float, whole: float, if_empty: float = 1) -> float:
    return part / whole if whole else if_empty


@metric("Dice", "2TP / (2TP + FP + FN)", "both masks empty: 1", calibrated=True)
def dice(p: "Pair") -> float:
    return _ratio(2 * p.tp, 2 * p.tp + p.fp + p.fn)


@metric("Jaccard", "TP / (TP + FP + FN)", "both masks empty: 1", calibrated=True)
def jaccard(p: "Pair") -> float:
    return _ratio(p.tp, p.tp + p.fp + p.fn)


@metric(
    "Thresholded Jaccard",
    "Jaccard where it is at least 0.65, else 0",
    "both masks empty: 1",
    calibrated=True,
)
def threshold_jaccard(p: "Pair") -> float:
    return jaccard(p) if jaccard(p) >= 0.65 else 0


@metric("Sensitivity", "TP / (TP + FN)", "no lesion: 1")
def sensitivity(p: "Pair") -> float:
    return _ratio(p.tp, p.tp + p.fn)


@metric("Specificity", "TN / (TN + FP)", "no background: 1")
def specificity(p: "Pair") -> float:
    return _ratio(p.tn, p.tn + p.fp)


@metric("Accuracy", "(TP + TN) / pixels")
def accuracy(p: "Pair") -> float:
    return (p.tp + p.tn) / p.pixels


@metric("Precision", "TP / (TP + FP)", "nothing predicted: 0, or 1 if there is no lesion")
def precision(p: "Pair") -> float:
    return _ratio(p.tp, p.tp + p.fp, p.equal)


@metric("FPR", "FP / (FP + TN)", "no background: 0", higher_is_better=False)
def fpr(p: "Pair") -> float:
    return _ratio(p.fp, p.fp + p.tn, 0)


@metric("FNR", "FN / (FN + TP)", "no lesion: 0", higher_is_better=False)
def fnr(p: "Pair") -> float:
    return _ratio(p.fn, p.fn + p.tp, 0)


@metric(
    "MCC",
    "Matthews correlation over pixels",
    "a mask empty or full: 1 if they are equal, else 0",
    bounds=(-1, 1),
)
def mcc(p: "Pair") -> float:
    spread = math.sqrt((p.tp + p.fp) * (p.tp + p.fn) * (p.tn + p.fp) * (p.tn + p.fn))
    return 1 if p.equal else _ratio(p.tp * p.tn - p.fp * p.fn, spread, 0)


def _pixel_pairs(p: "Pair") -> tuple[int, int, int, int]:
    """Pairs of pixels: in all, and of one class in the truth, in the prediction and in both."""

    def within(*classes: int) -> int:
        return sum(math.comb(size, 2) for size in classes)

    truth, predicted = within(p.tp + p.fn, p.tn + p.fp), within(p.tp + p.fp, p.tn + p.fn)
    return within(p.pixels), truth, predicted, within(p.tp, p.fp, p.fn, p.tn)


@metric(
    "Rand index", "the share of pixel pairs that both masks join or both separate", "one pixel: 1"
)
def rand(p: "Pair") -> float:
    total, truth, predicted, both = _pixel_pairs(p)
    return _ratio(total + 2 * both - truth - predicted, total)


@metric(
    "Adjusted Rand", "the Rand index corrected for chance", "both masks uniform: 1", bounds=(-1, 1)
)
def adjusted_rand(p: "Pair") -> float:
    total, truth, predicted, both = _pixel_pairs(p)
    chance = 2 * truth * predicted
    return _ratio(2 * total * both - chance, total * (truth + predicted) - chance)


@distance("HD", "the largest distance from either boundary to the other")
def hd_px(p: "Pair") -> float:
    return max(distances.max() for distances in p.distances_px)


@distance("HD95", "the larger of the two directed 95th percentiles of boundary distance")
def hd95_px(p: "Pair") -> float:
    return p.hd95_px


@distance("ASSD", "the mean boundary distance, both directions pooled")
def assd_px(p: "Pair") -> float:
    return sum(distances.sum() for distances in p.distances_px) / sum(map(len, p.distances_px))


@metric(
    "NSD",
    "the share of both boundaries within 1 % of the image diagonal of the other",
    "one mask empty: 0; both: 1",
)
def nsd(p: "Pair") -> float:
    near = sum(np.count_nonzero(distances <= p.diagonal_px / 100) for distances in p.distances_px)
    return near / sum(map(len, p.distances_px))


def sweep(histograms: np.ndarray) -> np.ndarray:
    """False and true positives at each of the 256 thresholds, from the highest down."""
    return np.cumsum(histograms[..., ::-1], axis=-1)


@metric(
    "MAE",
    "the mean absolute difference of soft map and truth",
    higher_is_better=False,
    soft_only=True,
)
def mae(p: "Pair") -> float:
    levels = np.arange(256)
    return (p.histograms[0] @ levels + p.histograms[1] @ levels[::-1]) / (255 * p.pixels)


@metric(
    "Pixel AUC",
    "the area under the ROC curve of an image's pixels",
    "no lesion or no background: 1",
    soft_only=True,
)
def pixel_auc(p: "Pair") -> float:
    background, lesion = p.histograms
    outranked = np.cumsum(background) - background / 2
    return _ratio(lesion @ outranked, (p.tp + p.fn) * (p.tn + p.fp))


@metric("Pixel AP", "the average precision of an image's pixels", "no lesion: 1", soft_only=True)
def pixel_ap(p: "Pair") -> float:
    false, true = sweep(p.histograms)
    return _ratio(p.histograms[1, ::-1] @ (true / np.maximum(true + false, 1)), p.tp + p.fn)


@metric(
    "Dice sweep",
    "Dice averaged over the 256 thresholds (mDice in polyp papers)",
    "both masks empty at a threshold: 1",
    soft_only=True,
)
def dice_sweep(p: "Pair") -> float:
    false, true = sweep(p.histograms)
    sizes = true + false + p.tp + p.fn
    return np.divide(2 * true, sizes, out=np.ones(256), where=sizes > 0).mean()


@metric(
    "Jaccard sweep",
    "Jaccard averaged over the 256 thresholds (mIoU in polyp papers)",
    "both masks empty at a threshold: 1",
    soft_only=True,
)
def jaccard_sweep(p: "Pair") -> float:
    false, true = sweep(p.histograms)
    unions = false + p.tp + p.fn
    return np.divide(true, unions, out=np.ones(256), where=unions > 0).mean()


def _polyp() -> Any:
    from harness.metrics import polyp

    return polyp


@metric(
    "S-measure",
    "the structure measure (alpha = 0.5) of the map stretched to [0, 1]",
    "no lesion: 1 minus the map's mean; no background: its mean",
    on_request=True,
)
def s_measure(p: "Pair") -> float:
    return _polyp().s_measure(p.soft, p.lesion, p.histograms)


def _e_curve(p: "Pair") -> np.ndarray:
    return _polyp().e_curve(p.histograms)


_E_MEASURE = "the enhanced-alignment measure of the map stretched to [0, 1]"
_E_EMPTY = "no lesion or no background: the share of pixels that are right"


@metric("Mean E-measure", f"{_E_MEASURE}, averaged over 256 thresholds", _E_EMPTY, on_request=True)
def e_mean(p: "Pair") -> float:
    return _e_curve(p).mean()


@metric(
    "Max E-measure",
    f"{_E_MEASURE}, at the one threshold that gives the run its best mean over the whole split",
    _E_EMPTY,
    on_request=True,
    curve=_e_curve,
)
def e_max(p: "Pair") -> float:
    return _e_curve(p).max()


@metric(
    "Weighted F",
    "the weighted F-measure (beta = 1) of the map stretched to [0, 1]",
    "no lesion: 0",
    on_request=True,
)
def weighted_f(p: "Pair") -> float:
    return _polyp().weighted_f(p.soft, p.lesion, p.histograms)
