"""Photographs that are turned by their EXIF tag, or named unlike their masks."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import harness
from tests.support import discs, photograph, remedy, save_png, write_masks, write_photographs


def write_tagged(folder, masks, orientation):
    folder.mkdir()
    exif = Image.Exif()
    exif[274] = orientation
    for name, mask in masks.items():
        photograph(mask, 0).save(folder / f"{name}.jpg", exif=exif)
    return folder


@pytest.mark.parametrize("orientation", range(2, 9))
def test_masks_drawn_on_the_displayed_photograph(orientation, run, tmp_path):
    images = write_tagged(tmp_path / "images", discs(3), orientation)
    shown = {
        path.stem: np.asarray(ImageOps.exif_transpose(Image.open(path)))
        for path in images.iterdir()
    }
    masks = write_masks(
        tmp_path / "masks", {name: each[..., 0] > 120 for name, each in shown.items()}
    )
    words = "data", "add", "c", "--images", images, "--masks", masks
    refusal = run(*words, status=2)
    assert "Viewers turn 3 images by an EXIF tag" in refusal.err
    run(*words, *remedy(refusal, "--orientation"))
    run(*words)  # it is said once
    run("data", "split", "c", "-o", tmp_path / "out")
    for case in harness.cases("c", "test"):
        assert np.array_equal(case.read_image(), shown[case.id])
        assert np.array_equal(Image.open(tmp_path / f"out/images/{case.id}.png"), shown[case.id])


@pytest.mark.parametrize(
    ("name", "words"), [("a", ["--orientation", "stored"]), ("ISIC_0000001", [])]
)
def test_masks_drawn_on_the_stored_pixels(name, words, run, tmp_path):
    masks = {name: discs()["case1"]}
    images = write_tagged(tmp_path / "images", masks, 3)
    run(
        "data",
        "add",
        "c",
        "--images",
        images,
        "--masks",
        write_masks(tmp_path / "m", masks),
        *words,
    )
    [case] = harness.cases("c", "test")
    assert np.array_equal(case.read_image(), Image.open(images / f"{name}.jpg"))


def test_masks_named_p1_for_the_image_1(run, tmp_path):
    masks = {name.removeprefix("case"): mask for name, mask in discs().items()}
    folder = write_masks(tmp_path / "m", {f"p{name}": mask for name, mask in masks.items()})
    words = (
        "data",
        "add",
        "c",
        "--images",
        write_photographs(tmp_path / "i", masks),
        "--masks",
        folder,
    )
    advised = remedy(run(*words, status=2), "--names")
    assert advised == ["--names", "p{id}"]
    save_png(folder / "cp1", ~masks["1"])  # as ColonDB's contours lie beside its masks
    run(*words, *advised)
    assert all(
        np.array_equal(case.read_mask(), masks[case.id]) for case in harness.cases("c", "test")
    )


def test_images_of_another_shape_than_their_masks_need_a_word(run, tmp_path):
    masks = write_masks(tmp_path / "m", discs(3))
    images = write_photographs(tmp_path / "i", {n: m[:, :40] for n, m in discs(3).items()})
    words = "data", "add", "c", "--images", images, "--masks", masks
    assert "cropped, padded or stretched" in run(*words, status=2).err
    run(*words, "--as-given")
