"""A small synthetic study on disk: true masks, and predictions of any quality."""

import numpy as np
from PIL import Image

N = 24


def write_masks(folder, error=0, seed=0):
    """Discs, displaced by about `error` pixels."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, (y, x) = np.random.default_rng(seed), np.ogrid[:40, :48]
    for i in range(N):
        dy, dx = rng.normal(0, error, 2)
        disc = np.hypot(y - 20 - dy, x - 24 - dx) < 8 + i % 7
        Image.fromarray(disc).save(folder / f"case{i:02}.png")
    return folder


def add_benchmark(run, folder):
    run("data", "add", "discs", "--masks", write_masks(folder / "truth"))


def evaluate(run, folder, name, error, *options, draw=0, status=0):
    masks = write_masks(folder / f"masks-{error}-{draw}", error, draw)
    return run("eval", masks, "-b", "discs", "--name", name, *options, status=status)
