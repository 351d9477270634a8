"""The benchmark's inputs: real ground truth, and synthetic predictions that err as models do."""

from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from harness.core.parallel import ordered_map
from harness.files.sources import File, list_files

SIDE = 256


def unpack(
    source: Path, wanted: Callable[[File], bool], folder: Path, most: int | None = None
) -> Path:
    files = list(filter(wanted, list_files(source, trusted=True)))[:most]
    if not files:
        raise SystemExit(f"{source} has no files for {folder.name}.")
    folder.mkdir(exist_ok=True)
    for file in files:
        (folder / file.name.name).write_bytes(file.read())
    return folder


def predict(truth: Path, folder: Path, native: bool, soft: bool) -> Path:
    """For each mask, a 256 × 256 map of it that is warped and blurred, then sized and saved."""
    folder.mkdir(exist_ok=True)

    def write(item: tuple[int, Path]) -> None:
        rng, mask = np.random.default_rng(item[0]), Image.open(item[1]).convert("L")

        def field(cells: int, spread: float) -> np.ndarray:
            return cv2.resize(
                rng.standard_normal((cells, cells), np.float32) * spread,
                (SIDE, SIDE),
                interpolation=cv2.INTER_CUBIC,
            )

        y, x = np.mgrid[:SIDE, :SIDE].astype(np.float32)
        small = np.asarray(mask.resize((SIDE, SIDE), Image.Resampling.NEAREST), np.float32) / 255
        warped = cv2.remap(small, x + field(6, 7), y + field(6, 7), cv2.INTER_LINEAR)
        logits = 12 * (cv2.GaussianBlur(warped, (0, 0), 3) - 0.5) + field(24, 1.2)
        values = np.round(255 / (1 + np.exp(-logits))).astype(np.uint8)
        values = cv2.resize(values, mask.size) if native else values
        Image.fromarray(values if soft else (values > 128) * np.uint8(255)).save(
            folder / f"{item[1].stem}.png"
        )

    _do_all(write, enumerate(sorted(truth.iterdir())))
    return folder


def multiply(source: Path, folder: Path, times: int) -> Path:
    """The same files again under other IDs."""
    folder.mkdir(exist_ok=True)
    for number, file in enumerate(sorted(source.iterdir())):
        for copy in range(times):
            (folder / f"c{number}x{copy}{file.suffix}").hardlink_to(file)
    return folder


def _do_all(function: Callable, items: Iterable) -> None:
    for _ in ordered_map(function, items):
        pass
