"""Makes a small synthetic workspace with a released lesionbench, for later ones to open.

    PYTHONPATH=RELEASED_CHECKOUT python tests/formats/make_fixture.py tests/formats/format-N.zip

The zip holds the inputs, the workspace, a pack, a report, and what that release made of them.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path("/tmp/synthetic-clinic")  # a workspace records where its truth came from
CASES = 60
NETWORK = "import torch\n\n\ndef build():\n    return torch.nn.Conv2d(3, 1, 3, padding=1)\n"
NETWORK_MANIFEST = """name = "net"
[model]
entry = "model.py:build"
size = [24, 40]
mean = [0.5, 0.5, 0.5]
std = [0.25, 0.25, 0.25]
[train]
recipes.quick = { base = "standard", epochs = 10, learning_rate = 0.05 }
"""
RULE = "def predict(image):\n    return image[..., 0] > 140\n"
RULE_MANIFEST = 'name = "rule"\ntrained_on = ["c/train"]\n[model]\npredict = "model.py:predict"\n'


def harness(command):
    words = [sys.executable, "-m", "harness", *command.split()]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0 or "broken" in command, done.stderr
    return done.stdout


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def save(folder, pictures):
    Path(folder).mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture.astype("u1")).save(f"{folder}/c{number:02}.png")


def make_inputs():
    random, (y, x) = np.random.default_rng(0), np.mgrid[:24, :40]
    masks = [
        np.hypot(y - random.uniform(8, 16), x - random.uniform(10, 30)) < random.uniform(4, 8)
        for _ in range(CASES)
    ]
    save("masks", [255 * mask for mask in masks])
    patterns = random.integers(256, size=(CASES, 6, 10, 2)).repeat(4, 1).repeat(4, 2)
    reds = [70 + 100 * mask + 5 * random.integers(-8, 8, mask.shape) for mask in masks]
    save("images", [np.dstack(pair) for pair in zip(reds, patterns, strict=True)])
    for shift in (1, 2, 3):
        save(f"shifted-{shift}", [255 * np.roll(mask, shift, 1) for mask in masks])
    save("percent", [100 * np.roll(mask, 1, 0) for mask in masks])
    rows = [f"c{i:02},{'train' if i < 30 else 'test'},{i % 2}\n" for i in range(CASES)]
    write("labels.csv", "id,split,melanoma\n" + "".join(rows))
    rows = [f"c{i:02},{0.2 * (i % 2) + random.uniform(0, 0.8):.3f}\n" for i in range(CASES)]
    write("classifier.csv", "id,melanoma\n" + "".join(rows))
    write("three.csv", "id,diagnosis\n" + "".join(f"t{i},{'abc'[i % 3]}\n" for i in range(CASES)))
    chosen = np.eye(3)[[(i + (i < 15)) % 3 for i in range(CASES)]]  # a quarter are wrong
    rows = [f"t{i},{','.join(map(str, 0.3 + 0.1 * row))}\n" for i, row in enumerate(chosen)]
    write("chooser.csv", "id,a,b,c\n" + "".join(rows))
    write("seen.txt", "c30.png\nc31.png\n")
    write("net/model.py", NETWORK)
    write("net/submission.toml", NETWORK_MANIFEST)
    write("rule/model.py", RULE)
    write("rule/submission.toml", RULE_MANIFEST)
    write("broken/model.py", "def predict(image):\n    return image\n")
    write("broken/submission.toml", RULE_MANIFEST.replace("rule", "broken"))


def main():
    target = Path(sys.argv[1]).resolve()
    ROOT.mkdir()
    os.chdir(ROOT)
    os.environ["HARNESS_HOME"] = str(ROOT / "workspace")
    make_inputs()
    for command in (
        "data add c --images images --masks masks --labels labels.csv",
        "eval shifted-3 --name seeds --seed 0 --trained-on c/train",
        "eval shifted-1 --name seeds --seed 0 --trained-on c/train",
        "eval shifted-2 --name seeds --seed 1 --trained-on c/train",
        "eval percent --scale 100 --trained-on ids:seen.txt",
        "eval shifted-3 --name gone",
        "remove gone",
        "eval classifier.csv --trained-on none",
        "data add isic2018-diagnosis --labels three.csv",
        "eval chooser.csv",
        "eval rule -b c",
        "eval broken -b c",
        "train net -b c --recipe quick",
        "eval net -b c --recipe quick",
        "runs pack seeds percent classifier chooser -o pack.zip",
        "report -b c -o report",
    ):
        harness(command)
    boards = {name: json.loads(harness(f"board -b {name} --json")) for name in ("c", "c-diagnosis")}
    write("boards.json", json.dumps(boards))
    for unneeded in ("cache", "locks"):
        shutil.rmtree(ROOT / "workspace" / unneeded)
    # The page and the figures are large, and follow from the rest of the report.
    for path in [*ROOT.glob("report/*.html"), *ROOT.glob("report/figures/*")]:
        path.unlink()
    shutil.make_archive(str(target.with_suffix("")), "zip", ROOT)
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
