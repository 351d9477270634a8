"""A model runs again whenever anything that it can read has changed."""

import os
import shutil
import venv
from pathlib import Path

import numpy as np
import pytest

from harness.submission.identity import content_of, version_of
from harness.submission.loading import load_submission
from tests.support import discs, row_of, value, write_model, write_photographs

BELOW = "def predict(image): return image[..., 0] < {}"


@pytest.fixture
def evaluate(run, toy):
    return lambda folder, *words, status=0: run(
        "eval", folder, "-b", "toy", "--json", *words, status=status
    )


@pytest.mark.parametrize("name", [".hydra/config.yaml", "prompt.md"])
def test_any_file_that_the_model_reads_is_part_of_it(name, evaluate, standing, tmp_path):
    folder = write_model(tmp_path / "m", BELOW.format(f"int(open({name!r}).read())"))
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("100")
    first, version = value(evaluate(folder)), version_of(load_submission(folder))
    assert "unchanged" in evaluate(folder).err
    (folder / name).write_text("200")
    assert value(evaluate(folder)) < 0.5 < first
    assert standing()[:2] == (1, 2)
    assert version_of(load_submission(folder)) == version  # so no checkpoint is stranded


def test_its_environment_is_part_of_it(evaluate, tmp_path):
    venv.create(tmp_path / "env")
    [packages] = (tmp_path / "env/lib").glob("*/site-packages")
    for name in ("numpy", "numpy.libs"):
        if (source := Path(np.__file__).parent.with_name(name)).exists():
            copy_as_links(source, packages / name)
    (packages / "helper").mkdir()
    table = f'predict = "model.py:predict"\npython = "{tmp_path}/env/bin/python"'
    folder = write_model(tmp_path / "m", "from helper import N\n" + BELOW.format("N"), table)
    scores = []
    for threshold in (100, 200):
        (packages / "helper/__init__.py").write_text(f"N = {threshold}")
        scores.append(value(evaluate(folder)))
    assert scores[1] < 0.5 < scores[0]


def copy_as_links(source, target):
    try:
        shutil.copytree(source, target, copy_function=os.link)
    except shutil.Error:  # another file system
        shutil.copytree(source, target, dirs_exist_ok=True)


def test_a_downloaded_model_is_part_of_it_and_a_later_download_is_not(
    evaluate, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    (config := tmp_path / "hub/models--a--b/config").parent.mkdir(parents=True)
    config.write_text("1")
    folder = write_model(tmp_path / "m", BELOW.format(100))
    evaluate(folder)
    (tmp_path / "hub/models--c--d").mkdir()
    assert "unchanged" in evaluate(folder).err
    config.write_text("22")
    assert "unchanged" not in evaluate(folder).err


def test_a_model_that_is_not_isolated_could_read_anything(evaluate, tmp_path):
    outside = tmp_path / "threshold.txt"
    folder = write_model(tmp_path / "m", BELOW.format(f"int(open('{outside}').read())"))
    outside.write_text("100")
    assert value(evaluate(folder, "--no-isolation")) > 0.5
    outside.write_text("200")
    assert value(evaluate(folder, "--no-isolation")) < 0.5


def test_force_runs_it_again_and_a_new_result_is_a_try(evaluate, standing, tmp_path):
    code = "import numpy as np\n" + BELOW.format("np.random.randint(60, 120, image.shape[:2])")
    folder = write_model(tmp_path / "m", code)
    evaluate(folder)
    forced = value(evaluate(folder, "--force"))
    assert "unchanged" in evaluate(folder).err
    assert standing() == (1, 2, forced)


def test_an_edit_that_changes_no_prediction_is_no_try(evaluate, standing, tmp_path):
    folder = write_model(tmp_path / "m", BELOW.format(100))
    evaluate(folder)
    for name in ("train.py", "README.md"):
        (folder / name).write_text("# a comment")
        assert "unchanged" not in evaluate(folder).err
    assert standing()[:2] == (1, 1)


def test_new_images_set_old_model_runs_aside(evaluate, run, tmp_path):
    first, second = (write_model(tmp_path / name, BELOW.format(100)) for name in "ab")
    evaluate(first)
    images = write_photographs(tmp_path / "new", discs(shift=1))
    run("data", "add", "toy", "--images", images, "--masks", tmp_path / "toy-masks", "--replace")
    now = value(evaluate(second))
    assert "a was run on other images" in run("compare", "a", "b", status=2).err
    run("rescore")
    assert "a was run on other images" in run("compare", "a", "b", status=2).err
    evaluate(first)
    assert row_of(run, "a")["metrics"]["dice"]["value"] == now


MODULE = 'entry = "model.py:build"\nsize = [40, 56]'
LAYER = "torch.nn.Conv2d(3, 1, 1)"


@pytest.mark.parametrize(
    "code",
    [
        f"def build():\n    torch.manual_seed(42)\n    return {LAYER}",
        "from made import layer\ndef build(): return layer",
    ],
    ids=["seeds itself", "is made on import"],
)
def test_random_weights_are_refused_however_they_repeat(code, evaluate, tmp_path):
    folder = write_model(tmp_path / "m", f"import torch\n{code}", MODULE)
    (folder / "made.py").write_text(f"import torch\ntorch.manual_seed(1)\nlayer = {LAYER}")
    assert "random weights are never scored" in evaluate(folder, status=2).err


def test_any_weights_file_of_a_model_is_part_of_its_content(tmp_path):
    table = 'entry = "model.py:build"\nweights = "w.pt"\nsize = [8, 8]'
    folder, contents = write_model(tmp_path / "m", "", table), set()
    (folder / "w.pt").write_text("weights")
    for text in "ab":
        (folder / "calibration.npz").write_text(text)
        contents.add(content_of(load_submission(folder), folder / "w.pt"))
    assert len(contents) == 2
