"""Small synthetic benchmarks and submissions for tests."""

import csv
import io
import subprocess
import sys
from textwrap import dedent

import numpy as np
from PIL import Image

SHAPE = (40, 56)
COMMAND = [sys.executable, "-m", "harness"]


def disc(number, shift=0, shape=SHAPE):
    y, x = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(y - 16 - number % 7, x - 22 - number % 11 - shift) < 6 + number % 6


def discs(count=12, shift=0):
    return {f"case{i}": disc(i, shift) for i in range(1, count + 1)}


def save_png(path, mask):
    Image.fromarray(mask.astype(np.uint8) * 255).save(f"{path}.png")


def write_masks(folder, masks, save=save_png):
    folder.mkdir(parents=True, exist_ok=True)
    for name, mask in masks.items():
        save(folder / name, mask)
    return folder


def write_photographs(folder, masks):
    """Dark lesions on light noise."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, mask) in enumerate(masks.items()):
        noise = np.random.default_rng(number).integers(0, 90, (*mask.shape, 3))
        Image.fromarray((160 - 130 * mask[..., None] + noise).astype(np.uint8)).save(
            folder / f"{name}.png"
        )
    return folder


def write_model(folder, code, table='predict = "model.py:predict"', top=""):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.py").write_text(dedent(code))
    (folder / "submission.toml").write_text(
        f'name = "{folder.name}"\n{top}\n[model]\n{dedent(table)}\n'
    )
    return folder


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def mean_dice(truth, predicted):
    return np.mean([dice(truth[name], predicted[name]) for name in truth])


def value(outcome, metric="dice"):
    [result] = outcome.json
    return result["metrics"][metric]["value"]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def spawn(*words, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )
