"""The leaderboard in real Chromium: a crowded board against a small one, and a huge photograph.

python scripts/speed/leaderboard.py
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import cv2
import numpy as np

import harness
from harness.analysis.loading import load_results
from harness.data.own import add_dataset
from harness.store import database
from harness.store.folders import run_folder
from scripts.browser import Visitor, chromium, served
from scripts.speed.timing import Line

IMAGES, FEW, MANY, ROUNDS = 1000, 5, 500, 5
SMALL, HUGE = (96, 128), (4480, 6720)
MOST_PREVIEW_KB = 100
PAGES = ("Compare", "Significance", "Entry", "Images", "Benchmarks", "Leaderboard")
METRICS = {"jaccard": "Jaccard (%)", "dice": "Dice (%)"}

Times = dict[str, list[float]]
"""The seconds of each action, round by round. The first round is cold."""


def measure() -> list[Line]:
    """Works on synthetic data in workspaces of its own."""
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ):
        return [*_crowd(Path(scratch, "crowd")), _preview(Path(scratch))]


def _crowd(folder: Path) -> Iterator[Line]:
    workspace = _workspace(folder, IMAGES, SMALL)
    _add_entries(range(1, FEW))
    few = _tour(workspace)
    _add_entries(range(FEW, MANY))
    for action, (cold, *warm) in _tour(workspace).items():
        work = f"Leaderboard, {action}: {MANY} entries on {IMAGES:,} images"
        usual, remark = median(few[action][1:]), f"the first time {cold:.2f} s"
        yield Line(work, f"our {FEW}", median(warm), usual, 1 / 2, remark)


def _tour(workspace: Path) -> Times:
    times: Times = {}
    with served(workspace) as server, chromium() as browser:
        visitor = Visitor(browser, server.url)
        visitor.open()
        for turn in range(1 + ROUNDS):
            key = list(METRICS)[turn % 2]
            visitor.page.get_by_role("combobox", name="Metric").click()
            change = partial(visitor.pick, METRICS[key], metric=key)
            times.setdefault("another metric", []).append(_seconds(change))
        for _ in range(1 + ROUNDS):
            for page in PAGES:
                times.setdefault(f"page {page}", []).append(
                    _seconds(partial(visitor.turn_to, page))
                )
    return times


def _preview(scratch: Path) -> Line:
    small, _ = _images_page(_workspace(scratch / "small", 2, SMALL))
    huge, (width, height, kilobytes) = _images_page(_workspace(scratch / "huge", 2, HUGE))
    return Line(
        "Leaderboard, page Images: two 30-megapixel photographs",
        "two of {} × {}".format(*SMALL[::-1]),
        median(huge[1:]),
        median(small[1:]),
        1 / 2,
        f"the first time {huge[0]:.2f} s; each arrives as {width} × {height}, {kilobytes:.0f} kB",
        holds=kilobytes <= MOST_PREVIEW_KB,
    )


def _images_page(workspace: Path) -> tuple[list[float], list[float]]:
    """The seconds of each visit, and the width, height and kilobytes of the picture received."""
    with served(workspace) as server, chromium() as browser:
        visitor, times = Visitor(browser, server.url), []
        visitor.open()
        for _ in range(1 + ROUNDS):
            visitor.turn_to("Benchmarks")
            times.append(_seconds(partial(visitor.turn_to, "Images")))
        size = (
            "async i => (await i.decode(), [i.naturalWidth, i.naturalHeight, i.src.length / 1e3])"
        )
        return times, visitor.page.locator(".gallery img").first.evaluate(size)


def _workspace(folder: Path, count: int, shape: tuple[int, int]) -> Path:
    """Discs on noise, and one entry whose soft maps are a little off. It becomes HARNESS_HOME."""
    os.environ["HARNESS_HOME"] = str(folder / "home")
    rng, (height, width) = np.random.default_rng(0), shape
    for part in ("images", "masks", "e0"):
        (folder / part).mkdir(parents=True)
    for number in range(count):
        mask = np.zeros(shape, np.uint8)
        cv2.circle(mask, (width // 2, height // 2), int(height * rng.uniform(0.1, 0.4)), (255,), -1)
        photograph = cv2.resize(rng.integers(256, size=(*SMALL, 3), dtype=np.uint8), shape[::-1])
        soft = cv2.blur(np.roll(cv2.resize(mask, SMALL[::-1]), rng.integers(1, 9)), (5, 5))
        for name, pixels in (
            ("images/{}.jpg", photograph),
            ("masks/{}.png", mask),
            ("e0/{}.png", soft),
        ):
            cv2.imwrite(str(folder / name.format(f"case{number}")), pixels)
    add_dataset("discs", images=folder / "images", masks=folder / "masks")
    harness.evaluate(folder / "e0", "discs", trained_on=[])
    return folder / "home"


def _add_entries(numbers: range) -> None:
    """Synthetic entries: the first one's files, and its scores with noise."""
    results = load_results("discs", names=["e0"])
    [run], copies = results.entry("e0").runs, []
    for number in numbers:
        rng = np.random.default_rng(number)
        noise = rng.uniform(rng.uniform(0.8, 0.95), 1, IMAGES)
        columns = {k: v * noise if k in run.metric_versions else v for k, v in run.columns.items()}
        copies.append(replace(run, id=f"e{number}", submission=f"e{number}", columns=columns))
        run_folder(f"e{number}").symlink_to(run_folder(run.id))
    database.save(results.sample, copies)


def _seconds(action: Callable[[], None]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


if __name__ == "__main__":
    print(*measure(), sep="\n")
