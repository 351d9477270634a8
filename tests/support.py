"""Small synthetic benchmarks and submissions for tests."""

import csv
import io
import os
import re
import shlex
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pytest
from PIL import Image

from harness.core.errors import HarnessError
from harness.runner import bubblewrap
from harness.runner.hub import download_hub_files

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
    if "size" in table and "mean" not in table:
        table = "mean = [0, 0, 0]\nstd = [1, 1, 1]\n" + dedent(table)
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


def photograph(mask, number):
    """The lesion is in red. Green and blue hold a pattern, so that no two look alike."""
    random = np.random.default_rng(number)
    red = 70 + 100 * mask + random.normal(0, 15, mask.shape)
    pattern = random.integers(256, size=(mask.shape[0] // 8, mask.shape[1] // 8, 2))
    return Image.fromarray(np.dstack([red, pattern.repeat(8, 0).repeat(8, 1)]).astype(np.uint8))


def write_distinct_photographs(folder, masks, first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, mask) in enumerate(masks.items(), first):
        photograph(mask, number).save(folder / f"{name}.png")
    return folder


def write_table(path, header, lines):
    path.write_text("".join(f"{line}\n" for line in [header, *lines]))
    return path


def row_of(run, name, *words):
    return next(row for row in run("board", "--json", *words).json if row["submission"] == name)


def remedy(outcome, option):
    """The option that an error message advises, as the words that a user would type."""
    return shlex.split(re.search(rf"{option}(?: '[^']*'| (?!and|If|or)[\w:]+)?", outcome.err)[0])


def read_only(workspace, *words):
    """Runs the command where the workspace is mounted read-only, which binds root too."""
    if bubblewrap.why_unavailable():
        pytest.skip("needs bubblewrap")
    mounts = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", workspace, workspace]
    return subprocess.run([*mounts, *COMMAND, *map(str, words)], capture_output=True, text=True)


def need_hub_files(model):
    """Without a network these tests skip, except in CI."""
    try:
        download_hub_files(model)
    except HarnessError:
        if os.environ.get("CI"):
            raise
        pytest.skip("needs the Hugging Face Hub")
