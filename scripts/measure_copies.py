"""Measures how often the search for copies misses one or raises a false alarm, and its speed.

    python scripts/measure_copies.py isic2017-small kvasir

The data sets must be in the workspace.
"""

import io
import sys
import time
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from harness.benchmarks.benchmark import open_benchmark
from harness.data.case import Case
from harness.data.likeness import find_copies, look_of

TIMED_IMAGES = 10_000


def saved(image: Image.Image, quality: int | None = None) -> bytes:
    buffer = io.BytesIO()
    if quality:
        image.save(buffer, "JPEG", quality=quality)
    else:
        image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


CHANGES: dict[str, Callable[[Image.Image], bytes]] = {
    "JPEG of quality 50": lambda image: saved(image, 50),
    "224 × 224, JPEG of quality 75": lambda image: saved(image.resize((224, 224)), 75),
    "128 × 128 by nearest pixel": lambda image: saved(
        image.resize((128, 128), Image.Resampling.NEAREST)
    ),
    "Mirrored and turned": lambda image: saved(image.transpose(Image.Transpose.TRANSVERSE), 90),
    "10 % darker": lambda image: saved(ImageEnhance.Brightness(image).enhance(0.9), 90),
    "Cropped by 5 % at each edge": lambda image: saved(
        ImageOps.crop(image, image.height // 20), 90
    ),
}


def cases_of(name: str) -> list[Case]:
    index = open_benchmark(name).index
    return [Case(case_id, index) for case_id, case in index.cases.items() if case.image]


def file_of(case: Case) -> bytes:
    assert case.image_path
    return case.image_path.read_bytes()


def misses(cases: list[Case], change: Callable[[Image.Image], bytes]) -> int:
    looks = [look_of(file_of(case)) for case in cases]
    changed = [look_of(change(Image.fromarray(case.read_image()))) for case in cases]
    return len(cases) - len(find_copies(changed, looks))


def alike_pairs(cases: list[Case]) -> list[tuple[str, str]]:
    """Each image that is taken for a copy of an earlier one. Look at them to judge."""
    looks = [look_of(file_of(case)) for case in cases]
    found = (find_copies([look], looks[:at]) for at, look in enumerate(looks))
    return [(cases[at].id, cases[each[0]].id) for at, each in enumerate(found) if each]


def seconds_for_many(cases: list[Case]) -> tuple[float, float]:
    """To compute the looks on one core, and to search one half for copies of the other."""
    files = [file_of(cases[at % len(cases)]) for at in range(TIMED_IMAGES)]
    start = time.process_time()
    looks = np.array(list(map(look_of, files)))
    middle = time.process_time()
    find_copies(looks[::2].tolist(), looks[1::2].tolist())
    return middle - start, time.process_time() - middle


def main() -> None:
    for name in sys.argv[1:]:
        cases = cases_of(name)
        print(f"{name}: {len(cases):,} images")
        for label, change in CHANGES.items():
            print(f"  {label}: {misses(cases, change)} missed")
        pairs = alike_pairs(cases)
        print(f"  {len(pairs)} called copies: {', '.join(map(' = '.join, pairs))}")
        looking, searching = seconds_for_many(cases)
        print(f"  {TIMED_IMAGES:,} images: {looking:.1f} s to look and {searching:.1f} s to search")


if __name__ == "__main__":
    main()
