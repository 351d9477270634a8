"""Masks as libraries really save them give the score of a clean file, or a message."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import skimage.io
import tifffile
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imsave
from PIL import Image
from torchvision.utils import save_image

from harness.core.errors import HarnessError
from harness.files.encoding import Encoding
from harness.files.levels import Raster
from harness.files.masks import decide
from tests.support import SHAPE, discs, mean_dice, value, write_masks

pytestmark = pytest.mark.filterwarnings("ignore:.*(low contrast|boolean image)")


def grey(mask, high=255, low=0, dtype=np.uint8):
    return np.where(mask, high, low).astype(dtype)


def colours(mask, lesion, background):
    return np.where(mask[..., None], lesion, background).astype(np.uint8)


def pillow(pixels, suffix="png", then=lambda image: image, **options):
    return lambda path, mask: then(Image.fromarray(pixels(mask))).save(
        f"{path}.{suffix}", **options
    )


def with_palette(image):
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def npy(pixels):
    return lambda path, mask: np.save(f"{path}.npy", pixels(mask))


def soft(mask, full=255):
    return (mask * 0.6 + np.random.default_rng(0).random(mask.shape) * 0.4) * full


SAVERS = {
    "pillow 1-bit": pillow(lambda m: m),
    "pillow 1-bit bmp": pillow(lambda m: m, "bmp"),
    "pillow 1-bit tiff": pillow(lambda m: m, "tif", compression="group4"),
    "pillow 0/1": pillow(lambda m: grey(m, 1)),
    "pillow 0/128": pillow(lambda m: grey(m, 128)),
    "pillow 1/2": pillow(lambda m: grey(m, 2, 1)),
    "pillow 16-bit": pillow(lambda m: grey(m, 65535, dtype=np.uint16)),
    "pillow 16-bit 0/1": pillow(lambda m: grey(m, 1, dtype=np.uint16)),
    "pillow 32-bit tiff": pillow(lambda m: grey(m, 1, dtype=np.int32), "tiff"),
    "pillow float tiff": pillow(lambda m: soft(m, 1).astype(np.float32), "TIF"),
    "pillow quantized": pillow(grey, then=lambda image: image.convert("RGB").quantize(2)),
    "pillow palette": pillow(lambda m: grey(m, 1), then=with_palette),
    "pillow palette tiff": pillow(lambda m: grey(m, 1), "tif", with_palette),
    "pillow transparent palette": pillow(lambda m: grey(m, 1), then=with_palette, transparency=0),
    "pillow gif": pillow(grey, "gif"),
    "pillow webp": pillow(grey, "webp", lossless=True),
    "pillow jpeg": pillow(grey, "JPG", quality=90),
    "pillow rgb jpeg": pillow(grey, "jpeg", lambda image: image.convert("RGB")),
    "pillow grey and alpha": pillow(grey, then=lambda image: image.convert("LA")),
    "red on black": pillow(lambda m: colours(m, (255, 0, 0), 0)),
    "opaque rgba": pillow(lambda m: colours(m, 255, (0, 0, 0, 255))),
    "alpha alone": pillow(lambda m: colours(m, 255, (255, 255, 255, 0))),
    "colour and alpha": pillow(lambda m: colours(m, (0, 200, 0, 128), 0)),
    "soft": pillow(lambda m: soft(m).astype(np.uint8)),
    "soft 16-bit": pillow(lambda m: soft(m, 65535).astype(np.uint16)),
    "opencv": lambda path, m: cv2.imwrite(f"{path}.png", grey(m)),
    "opencv bilevel": lambda path, m: cv2.imwrite(
        f"{path}.png", grey(m), [cv2.IMWRITE_PNG_BILEVEL, 1]
    ),
    "opencv 16-bit colour": lambda path, m: cv2.imwrite(
        f"{path}.png", np.dstack([m] * 3).astype(np.uint16)
    ),
    "opencv bmp": lambda path, m: cv2.imwrite(f"{path}.bmp", colours(m, (255, 255, 255), 0)),
    "opencv float tiff": lambda path, m: cv2.imwrite(f"{path}.tiff", m.astype(np.float32)),
    "scikit-image bool": lambda path, m: skimage.io.imsave(f"{path}.png", m),
    "scikit-image float64 tiff": lambda path, m: skimage.io.imsave(f"{path}.tif", soft(m, 1)),
    "tifffile bool": lambda path, m: tifffile.imwrite(f"{path}.tif", m),
    "matplotlib viridis": lambda path, m: imsave(f"{path}.png", m),
    "matplotlib grey": lambda path, m: imsave(f"{path}.png", m, cmap="gray"),
    "torchvision": lambda path, m: save_image(torch.from_numpy(m).float(), f"{path}.png"),
    "npy bool": npy(lambda m: m),
    "npy int64": npy(lambda m: m.astype(int)),
    "npy -1/1": npy(lambda m: grey(m, 1, -1, int)),
    "npy fortran order": npy(lambda m: np.asfortranarray(grey(m))),
    "npy float16 with unit axes": npy(lambda m: soft(m, 1).astype(np.float16)[None, None]),
    "mixed depths": lambda path, m: pillow(grey if len(path.name) == 5 else lambda m: m)(path, m),
}


@pytest.mark.parametrize("saver", SAVERS)
def test_the_score_does_not_depend_on_how_masks_were_saved(saver, run, toy, tmp_path):
    # The first file is empty, so that nothing can be decided from it alone.
    predicted = discs(shift=3) | {"case1": np.zeros(SHAPE, bool)}
    folder = write_masks(tmp_path / "predicted", predicted, SAVERS[saver])
    assert value(run("eval", folder, "--json")) == pytest.approx(mean_dice(toy, predicted))


@pytest.mark.parametrize(
    "saver", ["pillow 0/1", "pillow quantized", "alpha alone", "pillow jpeg", "npy bool"]
)
def test_own_ground_truth_is_read_by_the_same_rules(saver, run, tmp_path):
    truth, predicted = discs() | {"case1": np.zeros(SHAPE, bool)}, discs(shift=3)
    run("data", "add", "own", "--masks", write_masks(tmp_path / "truth", truth, SAVERS[saver]))
    outcome = run("eval", write_masks(tmp_path / "predicted", predicted), "--json")
    assert value(outcome) == pytest.approx(mean_dice(truth, predicted))


def three_values(middle):
    return pillow(
        lambda m: np.where(np.arange(m.shape[1]) == 0, 255, grey(m, middle)).astype(np.uint8)
    )


REFUSED = {
    "0, 1, 255": three_values(1),
    "0, 128, 255": three_values(128),
    "none of which passes": pillow(lambda m: soft(m, 100).astype(np.uint8)),
    "more than two colours": lambda path, m: imsave(f"{path}.jpg", m),
    "look like logits": npy(lambda m: m * 8.0 - 4),
    "NaN": npy(lambda m: np.where(m, np.nan, 0)),
    "transposed": pillow(lambda m: grey(m).T),
    "opacity": pillow(lambda m: colours(m, (255, 255, 255, 0), (0, 0, 0, 255))),
    "lesion's channel": npy(lambda m: np.stack([m] * 5).astype(float)),
    "not an image": lambda path, m: path.with_suffix(".png").write_text("<html>"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_ambiguous_masks_are_refused_with_the_cause(cause, run, toy, tmp_path):
    folder = write_masks(tmp_path / "predicted", toy, REFUSED[cause])
    assert cause in run("eval", folder, "-b", "toy", status=2).err
    assert cause in run("check", folder, "-b", "toy", status=2).err
    assert run("board", "--json").json == []


def test_the_owner_can_settle_ambiguous_values(run, toy, tmp_path):
    predicted = discs(shift=2)
    expected = pytest.approx(mean_dice(toy, predicted))
    write_masks(tmp_path / "a/masks", predicted, three_values(1))
    (tmp_path / "a/submission.toml").write_text(
        'name = "a"\npredictions = "masks"\nlesion_values = [1]'
    )
    assert value(run("eval", tmp_path / "a", "--json")) == expected
    percentages = write_masks(tmp_path / "b", predicted, REFUSED["none of which passes"])
    assert value(run("eval", percentages, "--scale", 100, "--json")) == expected


def test_a_faint_image_of_a_soft_submission_is_not_read_as_a_hard_mask(run, toy, tmp_path):
    folder = write_masks(tmp_path / "predicted", toy, SAVERS["soft"])
    SAVERS["pillow 0/1"](folder / "case1", toy["case1"])
    assert value(run("eval", folder, "--json")) == pytest.approx(11 / 12)


def test_an_image_past_the_limit_is_refused_from_its_header():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 0, 0, 0, 0)
    with pytest.raises(HarnessError, match="100 megapixels"):
        Raster(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT"), "huge.png")


def read(data):
    raster = Raster(data, "mask")
    return decide(raster.survey, Encoding(), "masks").apply(raster, raster.shape)


@given(
    st.integers(0, 2**32),
    st.lists(st.integers(0, 255), min_size=2, max_size=2, unique=True),
    st.integers(2, 40),
)
def test_the_brighter_of_any_two_values_is_lesion(seed, values, width):
    mask = np.random.default_rng(seed).permutation(3 * width).reshape(3, width) < 2
    Image.fromarray(grey(mask, max(values), min(values))).save(file := io.BytesIO(), "PNG")
    assert np.array_equal(read(file.getvalue()).mask.to_array(), mask)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["PNG", "JPEG", "BMP", "TIFF", "GIF", "npy"]),
    st.integers(0, 400),
    st.binary(max_size=6),
    st.booleans(),
)
def test_a_damaged_file_gives_a_mask_or_our_error(kind, position, noise, cut):
    file, pixels = io.BytesIO(), grey(discs()["case1"])
    np.save(file, pixels) if kind == "npy" else Image.fromarray(pixels).save(file, kind)
    data = file.getvalue()
    try:
        result = read(data[:position] + noise + (b"" if cut else data[position + len(noise) :]))
    except HarnessError as error:
        assert "mask" in str(error)
    else:
        assert result is None or result.mask.area >= 0


def test_integer_ones_among_floats_are_refused(run, toy, tmp_path):
    def save(path, mask):
        np.save(path, mask.astype(np.uint8 if path.name == "case5" else np.float32))

    assert "case5" in run("eval", write_masks(tmp_path / "p", discs(), save), status=2).err


def test_lesion_values_do_not_pick_out_compression_noise(run, toy, tmp_path):
    folder = write_masks(tmp_path / "p", discs(), SAVERS["pillow jpeg"])
    assert "Leave it out" in run("eval", folder, "--lesion-value", 1, status=2).err
