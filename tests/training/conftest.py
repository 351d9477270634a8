import numpy as np
import pytest
from PIL import Image

from harness.benchmarks.own_data import add_dataset
from harness.benchmarks.training_set import open_training_set
from harness.submission.loading import load_submission
from harness.training.plan import Plan

SEGMENTER = """
from torch import nn

def build():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(0.1),
        nn.Conv2d(8, 1, 1),
    )
"""
MANIFEST = """
name = "mine"
{top}
[model]
entry = "model.py:build"
size = [16, 16]
{model}
[train]
recipes.quick = {{ base = "standard", epochs = 3, batch_size = 4, learning_rate = 0.05 }}
{train}
"""


@pytest.fixture
def squares(tmp_path):
    """Makes a synthetic benchmark: a bright square on each image, red in the class 'red'."""

    def make(shares="60/20/20", **options):
        random, rows = np.random.default_rng(0), ["id,red,patient"]
        images, masks, labels = (tmp_path / name for name in ("images", "masks", "labels.csv"))
        images.mkdir()
        masks.mkdir()
        for number in range(40):
            mask = np.zeros((24, 32), bool)
            top, left = random.integers(12, size=2)
            mask[top : top + 12, left : left + 14] = True
            image = random.integers(60, size=(24, 32, 3), dtype=np.uint8)
            image[mask] = (250, 90, 90) if number % 2 else (90, 250, 250)
            Image.fromarray(image).save(images / f"case{number:02}.png")
            Image.fromarray(mask).save(masks / f"case{number:02}.png")
            rows.append(f"case{number:02},{number % 2},p{number // 2}")
        labels.write_text("\n".join(rows))
        return add_dataset(
            "squares",
            images=images,
            masks=masks,
            labels=labels,
            classes=["red"],
            shares=shares,
            **options,
        )

    return make


@pytest.fixture
def write_model(tmp_path):
    def write(code=SEGMENTER, top="", model="", train=""):
        folder = tmp_path / "mine"
        folder.mkdir(exist_ok=True)
        (folder / "model.py").write_text(code)
        (folder / "submission.toml").write_text(MANIFEST.format(top=top, model=model, train=train))
        return folder

    return write


@pytest.fixture
def make_plan(squares, write_model):
    squares()

    def make(*settings, benchmark="squares", recipe="quick", seed=0, **files):
        submission = load_submission(write_model(**files), settings)
        return Plan(submission, open_training_set(benchmark), recipe, seed)

    return make
