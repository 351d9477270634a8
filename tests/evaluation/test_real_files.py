"""Real predictions are never refused, and are when saved wrongly."""

import io
import zipfile

import pytest
from PIL import Image, ImageOps

from tests.support import remedy, value

SKIN = ["dsnet", "dsnet-ce", "dsnet-iou", "unet", "fcn8s", "skinunet"]


def test_every_real_set_is_scored_with_no_option(run, real):
    masks = [real / f"isic2017-{name}.zip" for name in SKIN]
    tables = sorted(real.glob("isic2017-cls-*"))
    polyps = sorted(real.glob("kvasir-*.zip"))
    results = run("eval", *masks, *tables, *polyps, "--json").json
    assert len(results) == len(masks) + len(tables) + len(polyps)
    assert not any(result["warnings"] for result in results)


@pytest.mark.parametrize("benchmark", ["kvasir-pranet", "isic2017-small"])
def test_bad_models_are_scored_with_no_option(benchmark, run, real):
    results = run("eval", "otsu", "centred-disc", "-b", benchmark, "--json").json
    assert all(result["metrics"]["dice"]["value"] < 0.8 for result in results)


def resaved(source, folder, change, suffix=".png"):
    folder.mkdir()
    with zipfile.ZipFile(source) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".png")):
            image = Image.open(io.BytesIO(archive.read(name))).convert("L")
            change(image).save((folder / name.rpartition("/")[2]).with_suffix(suffix))
    return folder


@pytest.mark.parametrize("name", ["kvasir-pranet", "isic2017-dsnet"])
@pytest.mark.parametrize(
    ("change", "option"),
    [(ImageOps.invert, "--invert"), (lambda image: ImageOps.pad(image, (352, 352)), "--letterbox")],
)
def test_the_advised_option_restores_a_real_score(name, change, option, run, real, tmp_path):
    clean = value(run("eval", real / f"{name}.zip", "--json"))
    folder = resaved(real / f"{name}.zip", tmp_path / "p", change)
    advised = remedy(run("eval", folder, status=2), option)
    assert value(run("eval", folder, *advised, "--json")) == pytest.approx(clean, abs=0.002)


@pytest.mark.parametrize(
    ("change", "suffix"), [(lambda image: image, ".jpg"), (lambda i: i.resize((352, 352)), ".png")]
)
def test_a_real_run_saved_again_is_one_seed_and_another_run_is_two(
    change, suffix, run, real, tmp_path
):
    run("eval", real / "kvasir-pranet.zip", "--name", "m")
    again = resaved(real / "kvasir-pranet.zip", tmp_path / "p", change, suffix)
    assert "identical" in run("eval", again, "--name", "m", "--seed", 1, status=2).err
    run("eval", real / "kvasir-pranet-retrained.zip", "--name", "m", "--seed", 1)
