"""Generates the synthetic demo data: pictures that look like dermoscopy, and are not."""

import io
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
from PIL import Image

from harness.core.log import progress
from harness.core.parallel import ordered_map
from harness.data.catalog import catalog
from harness.data.index import CaseRecord, updating
from harness.data.photographs import store_images
from harness.data.truth import store_masks
from harness.files.encoding import Encoding
from harness.files.sources import File

SIZES = {"train": 300, "val": 40, "test": 160}
_SEED = 2017


def ensure_demo() -> None:
    """Puts the `demo` data set in the workspace, unless it is there and whole."""
    with updating("demo", "demo") as index:
        files = [file for case in index.cases.values() for file in (case.image, case.mask) if file]
        if files and all(map(index.is_intact, files)):
            return
        spec = catalog().datasets["demo"]
        splits = [split for split, size in SIZES.items() for _ in range(size)]
        drawn = progress(
            ordered_map(draw_case, range(len(splits))), len(splits), "Generating synthetic images"
        )
        images, masks = {}, {}
        for number, (split, (image, mask, melanoma)) in enumerate(zip(splits, drawn, strict=True)):
            case_id = f"synthetic_{number:04}"
            images[case_id] = _encoded(image, f"{case_id}.jpg", index.folder)
            masks[case_id] = _encoded(mask, f"{case_id}.png", index.folder)
            diagnosis = spec.diagnoses["melanoma" if melanoma else "otherwise"]
            index.cases[case_id] = CaseRecord(
                split=split, labels={"melanoma": int(melanoma)}, groups={"diagnosis": diagnosis}
            )
        index.classes = spec.classes
        for case_id, stored_mask in store_masks(index, masks, Encoding(), "demo").items():
            index.cases[case_id].mask = stored_mask
        for case_id, stored_image in store_images(index, images).items():
            index.cases[case_id].image = stored_image


def draw_case(number: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """A photograph, its mask, and whether the lesion was drawn as a melanoma."""
    rng = np.random.default_rng([_SEED, number])
    melanoma = bool(rng.random() < 0.3)
    # The classes overlap, so that no classifier is perfect.
    atypia = float(np.clip(rng.normal(0.68 if melanoma else 0.3, 0.17), 0, 1))
    height, width = [(192, 256), (240, 320), (216, 288), (256, 256)][rng.integers(4)]
    y, x = np.mgrid[:height, :width].astype(np.float32)
    y, x = (y - height / 2) / (height / 2), (x - width / 2) / (height / 2)

    def noise(cells: int) -> np.ndarray:
        coarse = rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    depth = _outline(rng, y, x, atypia) + (0.02 + 0.05 * atypia) * noise(16)
    skin = np.array([226, 180, 160], np.float32) * rng.uniform(0.78, 1.06) + rng.normal(0, 5, 3)
    image = skin * (1 + 0.025 * noise(5) + 0.012 * noise(48))[..., None]

    contrast = rng.uniform(0.16, 0.3) if rng.random() < 0.2 else rng.uniform(0.45, 0.95)
    edge = 1 / (1 + np.exp(np.clip(-(depth + 0.05 * noise(7)) / rng.uniform(0.04, 0.12), -30, 30)))
    pigment = (
        edge * contrast * np.clip(0.75 + 0.3 * depth + 0.1 * noise(40) + 0.12 * noise(9), 0, 1)
    )
    veil = np.clip(atypia * (0.5 + 0.6 * noise(8)), 0, 1)[..., None]
    colour = (
        np.array([112, 62, 36], np.float32) * (1 - veil) + np.array([44, 42, 62], np.float32) * veil
    )
    image += pigment[..., None] * (colour - image)

    _add_hair(rng, image)
    vignette = rng.uniform(0.5, 0.95) if rng.random() < 0.35 else 0.12
    image *= (1 - vignette * np.clip(np.hypot(y, x) * 1.8 - 1.7, 0, 1))[..., None]
    image += rng.normal(0, 2, (height, width, 1))
    return np.clip(image, 0, 255).astype(np.uint8), depth > 0, melanoma


def _outline(rng: np.random.Generator, y: np.ndarray, x: np.ndarray, atypia: float) -> np.ndarray:
    """Positive inside an irregular blob, and 1 at its centre."""
    y, x = y - rng.normal(0, 0.13), x - rng.normal(0, 0.18)
    angle = np.arctan2(y, x)
    radius = 1 + rng.uniform(0, 0.22) * np.cos(2 * angle + rng.uniform(0, 6.3))
    for lobes in range(3, 9):
        radius += rng.normal(0, (0.06 + 0.26 * atypia) / lobes) * np.cos(
            lobes * angle + rng.uniform(0, 6.3)
        )
    return 1 - np.hypot(y, x) / (rng.uniform(0.2, 0.8) * np.maximum(radius, 0.3))


def _add_hair(rng: np.random.Generator, image: np.ndarray) -> None:
    height, width = image.shape[:2]
    strands, t = np.zeros((height, width), np.uint8), np.linspace(0, 1, 24)[:, None]
    for _ in range(rng.integers(4, 22) if rng.random() < 0.45 else 0):
        start, bend, end = rng.uniform(-0.2, 1.2, (3, 2)) * (width, height)
        curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end
        cv2.polylines(strands, [(curve * 16).astype(np.int32)], False, (255,), 1, cv2.LINE_AA, 4)
    image += strands[..., None] / 300 * (np.array([45, 32, 28], np.float32) - image)


def _encoded(pixels: np.ndarray, name: str, location: Path) -> File:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG" if name.endswith(".jpg") else "PNG", quality=92)
    return File(PurePosixPath(name), buffer.tell(), buffer.getvalue, location)
