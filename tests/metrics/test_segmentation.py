import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai import metrics as monai
from scipy import ndimage
from sklearn import metrics as sklearn

from harness.metrics.mask import Mask
from harness.metrics.pair import Pair
from harness.metrics.prediction import Prediction
from harness.metrics.resize import resize_above
from harness.metrics.segmentation import METRICS

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def scores(truth, predicted):
    soft = predicted.dtype != bool
    prediction = (
        Prediction.from_map(predicted, 255, 128, truth.shape)
        if soft
        else Prediction.from_mask(predicted, truth.shape)
    )
    pair = Pair(Mask.from_array(truth), prediction)
    return {
        key: m.compute(pair)
        for key, m in METRICS.items()
        if not m.on_request and (soft or not m.soft_only)
    }


def blobs(rng, shape, smoothness):
    field = ndimage.gaussian_filter(rng.standard_normal(shape), smoothness)
    return field >= np.quantile(field, rng.uniform(0.4, 0.95))


def one_pixel(rng, shape):
    return np.arange(math.prod(shape)).reshape(shape) == rng.integers(math.prod(shape))


@pytest.mark.parametrize("shape", [(200, 31), (23, 300), (64, 64), (65, 128), (2, 129), (400, 330)])
@pytest.mark.parametrize("kind", ["several parts", "one pixel", "whole frame", "speckle"])
def test_distances_agree_with_monai(shape, kind):
    rng = np.random.default_rng([*shape, len(kind)])
    truth = blobs(rng, shape, 5)
    predicted = {
        "several parts": blobs(rng, shape, 4),
        "one pixel": one_pixel(rng, shape),
        "whole frame": np.ones(shape, bool),
        "speckle": rng.random(shape) < 0.5,
    }[kind]
    a, b = (torch.from_numpy(mask)[None, None] for mask in (predicted, truth))
    diagonal = math.hypot(*shape)
    expected = {
        "dice": monai.compute_dice(a, b),
        "jaccard": monai.compute_iou(a, b),
        "hd_px": monai.compute_hausdorff_distance(a, b, True),
        "hd95_px": monai.compute_hausdorff_distance(a, b, True, percentile=95),
        "assd_px": monai.compute_average_surface_distance(a, b, True, symmetric=True),
        "nsd": monai.compute_surface_dice(a, b, [diagonal / 100], True),
    }
    ours = scores(truth, predicted)
    assert {k: ours[k] for k in expected} == pytest.approx(
        {k: v.item() for k, v in expected.items()}, rel=1e-5
    )
    assert ours["hd95"] == pytest.approx(ours["hd95_px"] / diagonal)


@pytest.mark.parametrize("seed", range(4))
def test_counts_and_soft_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = blobs(rng, (37, 70), 4)
    soft = np.clip(truth * 60 + rng.normal(100, 60, truth.shape), 0, 255).astype(np.uint8)
    y, p = truth.ravel(), soft.ravel()
    expected = {
        "sensitivity": sklearn.recall_score(y, p > 128),
        "specificity": sklearn.recall_score(~y, p <= 128),
        "fpr": 1 - sklearn.recall_score(~y, p <= 128),
        "fnr": 1 - sklearn.recall_score(y, p > 128),
        "precision": sklearn.precision_score(y, p > 128),
        "accuracy": sklearn.accuracy_score(y, p > 128),
        "mcc": sklearn.matthews_corrcoef(y, p > 128),
        "rand": sklearn.rand_score(y, p > 128),
        "adjusted_rand": sklearn.adjusted_rand_score(y, p > 128),
        "mae": sklearn.mean_absolute_error(y.astype(float), p / 255),
        "pixel_auc": sklearn.roc_auc_score(y, p),
        "pixel_ap": sklearn.average_precision_score(y, p),
        "dice_sweep": np.mean(
            [2 * (y & (p >= t)).sum() / (y.sum() + (p >= t).sum()) for t in range(256)]
        ),
    }
    ours = scores(truth, soft)
    assert {key: ours[key] for key in expected} == pytest.approx(expected)


EMPTY = np.zeros((3, 4), bool)
CORNER = np.arange(12).reshape(3, 4) < 2


@pytest.mark.parametrize(
    ("truth", "predicted", "expected"),
    [
        (
            EMPTY,
            EMPTY,
            {
                "dice": 1,
                "jaccard": 1,
                "sensitivity": 1,
                "precision": 1,
                "mcc": 1,
                "hd_px": 0,
                "assd": 0,
                "nsd": 1,
                "fnr": 0,
                "adjusted_rand": 1,
            },
        ),
        (
            CORNER,
            EMPTY,
            {
                "dice": 0,
                "sensitivity": 0,
                "specificity": 1,
                "precision": 0,
                "mcc": 0,
                "hd95_px": 5,
                "assd_px": 5,
                "hd": 1,
                "nsd": 0,
                "accuracy": 10 / 12,
            },
        ),
        (
            EMPTY,
            CORNER,
            {
                "dice": 0,
                "sensitivity": 1,
                "specificity": 10 / 12,
                "precision": 0,
                "mcc": 0,
                "hd_px": 5,
                "hd95": 1,
                "nsd": 0,
            },
        ),
        (~EMPTY, ~EMPTY, {"dice": 1, "specificity": 1, "fpr": 0, "mcc": 1, "hd_px": 0, "nsd": 1}),
    ],
)
def test_empty_and_full_masks(truth, predicted, expected):
    ours = scores(truth, predicted)
    assert {key: ours[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("overlap", "expected"), [(13, 0.65), (12, 0)])
def test_the_jaccard_threshold_is_inclusive(overlap, expected):
    row = np.arange(30)[None]
    assert scores(row < 20, row < overlap)["threshold_jaccard"] == expected


def test_counts_do_not_overflow_at_30_megapixels():
    truth, predicted = np.zeros((2, 5000, 6000), bool)
    truth[:2500], predicted[:, :3000] = True, True
    predicted[:1250] = True
    ours = scores(truth, predicted * np.uint8(255))
    assert ours["mcc"] == pytest.approx(
        (3 / 8 * 1 / 4 - 1 / 4 * 1 / 8) / math.sqrt(5 / 8 * 3 / 8 / 4)
    )
    assert ours["mae"] == 3 / 8


sides = st.integers(1, 90)


@given(st.integers(0, 2**32), sides, sides, st.floats(0, 1), st.floats(0, 1))
def test_every_metric_is_finite_and_within_its_bounds(seed, height, width, share, level):
    rng = np.random.default_rng(seed)
    soft = (rng.random((height, width)) * 255 * level).astype(np.uint8)
    for key, score in scores(rng.random((height, width)) < share, soft).items():
        low, high = METRICS[key].bounds
        assert low - 1e-12 <= score <= high + 1e-12, key


@given(st.integers(0, 2**32), sides, sides, sides, sides, st.booleans())
def test_resizing_agrees_with_torch(seed, h, w, height, width, hard):
    plane = np.random.default_rng(seed).random((h, w), np.float32)
    plane = plane.round() if hard else plane
    resized = torch.nn.functional.interpolate(
        torch.from_numpy(plane)[None, None], (height, width), mode="bilinear"
    )[0, 0].numpy()
    differing = resize_above(plane, 0.5, (height, width)).to_array() != (resized > 0.5)
    assert np.all(abs(resized[differing] - 0.5) < 1e-6)


@given(st.integers(0, 2**32), sides, sides, sides)
def test_a_prediction_is_kept_exactly(seed, height, width, side):
    before = Prediction.from_map(
        np.random.default_rng(seed).random((side, side)), 1, 0.5, (height, width)
    )
    after = Prediction.from_bytes(before.to_bytes())
    assert after.mask == before.mask
    assert np.array_equal(after.soft, before.soft)


def test_a_large_map_is_thresholded_in_strips_without_a_seam():
    plane = np.random.default_rng(0).integers(0, 256, (1301, 999), np.uint8)
    assert np.array_equal(Mask.above(plane, 128).to_array(), plane > 128)
