import warnings

import numpy as np
import py_sod_metrics as field
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from harness.files.images import decode_photograph
from harness.files.sources import list_files
from harness.metrics.mask import Mask
from harness.metrics.pair import Pair
from harness.metrics.prediction import Prediction
from harness.metrics.segmentation import METRICS

KEYS = ("s_measure", "e_mean", "e_max", "weighted_f")


def theirs(pairs):
    with warnings.catch_warnings(action="ignore"):
        s, e, f = field.Smeasure(), field.Emeasure(), field.WeightedFmeasure()
        for soft, truth in pairs:
            for measure in (s, e, f):
                measure.step(soft, truth * np.uint8(255))
    curve = e.get_results()["em"]["curve"]
    values = s.get_results()["sm"], curve.mean(), curve.max(), f.get_results()["wfm"]
    return dict(zip(KEYS, values, strict=True))


def ours(soft, truth):
    pair = Pair(Mask.from_array(truth), Prediction.from_map(soft, 255, 128, truth.shape))
    return {key: METRICS[key].compute(pair) for key in KEYS}


def blobs(seed, shape=(40, 56), low=0, high=255, power=1):
    rng = np.random.default_rng(seed)
    hills, noise = ndimage.gaussian_filter(rng.normal(size=(2, *shape)), (0, 3, 3))
    guess = hills + noise / 2
    guess = ((guess - guess.min()) / np.ptp(guess)) ** power
    return (low + guess * (high - low)).astype(np.uint8), hills > np.quantile(hills, 0.7)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(0, 100), st.integers(110, 255), st.booleans())
def test_one_image_matches_the_fields_code(seed, low, high, hard):
    soft, truth = blobs(seed, low=low, high=high)
    soft = (soft > np.median(soft)) * np.uint8(255) if hard else soft
    assert ours(soft, truth) == pytest.approx(theirs([(soft, truth)]), abs=1e-9)


@pytest.mark.parametrize("truth", ["empty", "full", "blobs"])
@pytest.mark.parametrize("soft", ["empty", "full", "blobs"])
def test_empty_and_full_masks_match(soft, truth):
    guess, mask = blobs(0)
    guess = {"empty": guess * 0, "full": np.full_like(guess, 255), "blobs": guess}[soft]
    mask = {"empty": mask & False, "full": mask | True, "blobs": mask}[truth]
    assert ours(guess, mask) == pytest.approx(theirs([(guess, mask)]), abs=1e-9)


def test_false_alarms_far_from_the_lesion_match():
    soft, truth = blobs(1, (500, 700))
    truth[:230], truth[260:], truth[:, :300], truth[:, 360:] = False, False, False, False
    truth[240:250, 320:330] = True
    assert ours(soft, truth) == pytest.approx(theirs([(soft, truth)]), abs=1e-9)


def test_a_lesion_on_the_last_row_has_a_score():
    truth = np.zeros((8, 8), bool)
    truth[-1, 2:5] = True  # leaves two quadrants empty, where the field's code gives NaN
    assert ours(truth * np.uint8(255), truth)["s_measure"] == pytest.approx(1)


def test_a_run_gets_the_peak_of_the_mean_curve(run, tmp_path):
    pairs = [blobs(seed, low=5, high=240, power=1 + seed % 3) for seed in range(6)]
    for folder in ("truth", "mine"):
        (tmp_path / folder).mkdir()
    for i, (soft, truth) in enumerate(pairs):
        Image.fromarray(truth).save(tmp_path / "truth" / f"case{i}.png")
        Image.fromarray(soft).save(tmp_path / "mine" / f"case{i}.png")
    run("data", "add", "polyps", "--masks", tmp_path / "truth")
    run("eval", tmp_path / "mine", "-b", "polyps")
    assert "harness rescore --with e_max" in run("board", "--metric", "e_max", "--json").err

    run("rescore", "--with", "all")
    [row] = run("board", "--json").json
    assert {key: row["metrics"][key]["value"] for key in KEYS} == pytest.approx(theirs(pairs))
    mean_of_peaks = np.mean([ours(*pair)["e_max"] for pair in pairs])
    assert mean_of_peaks > row["metrics"]["e_max"]["value"] + 0.01


def test_real_maps_match(shared):
    data = list_files(shared / "data/kvasir-seg-copy.zip")
    masks = {file.name.stem: file for file in data if file.name.parent.name == "masks"}
    for file in list_files(shared / "data/predictions/kvasir-pranet.zip")[:5]:
        soft, truth = (
            decode_photograph(f.read(), f)[..., 0] for f in (file, masks[file.name.stem])
        )
        pair = np.ascontiguousarray(soft), truth > 128
        assert ours(*pair) == pytest.approx(theirs([pair]), abs=1e-9)
