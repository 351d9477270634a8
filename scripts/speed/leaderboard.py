"""The leaderboard in real Chromium: a crowded board against a small one, and a huge photograph."""

import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

import harness
from harness.analysis.loading import load_results
from harness.benchmarks.own_data import add_dataset
from harness.store import database
from harness.store.folders import run_folder
from harness.views.overlays import SIDE_PX
from scripts.browser import Visitor, chromium, served
from scripts.speed.timing import Line

IMAGES, FEW, MANY, ROUNDS = 1000, 5, 500, 5
SMALL, HUGE = (96, 128), (4480, 6720)
PAGES = ("Compare", "Significance", "Entry", "Images", "Benchmarks", "Leaderboard")
METRICS = {"jaccard": "Jaccard (%)", "dice": "Dice (%)"}
_SIZE = "async i => (await i.decode(), [i.naturalWidth, i.naturalHeight, i.src.length])"

Times = dict[str, list[list[float]]]
"""By action, the seconds of each round in each workspace. The first round is cold."""


def measure() -> list[Line]:
    """Works on synthetic data in workspaces of its own."""
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ):
        return [*_shipped(Path(scratch)), *_crowd(Path(scratch)), _preview(Path(scratch))]


def _shipped(scratch: Path) -> Iterator[Line]:
    times = defaultdict(list)
    with _visitors(scratch / "empty", own=False) as [visitor]:
        for turn in range(1 + ROUNDS):
            times["another metric"].append(_change_metric(visitor, turn))
        for page in ("Home", "Viewer", "Reported", *PAGES) * (1 + ROUNDS):
            times[f"page {page}"].append(_seconds(visitor.turn_to, page))
    for action, (cold, *warm) in times.items():
        work, remark = f"Leaderboard: {action}, shipped boards", f"the first time {cold:.2f} s"
        yield Line(work, "half a second", float(np.median(warm)), 0.5, 1, remark)


def _crowd(scratch: Path) -> Iterator[Line]:
    many = _workspace(scratch / "many", IMAGES, SMALL)
    _add_entries(range(1, FEW))
    few = shutil.copytree(many, scratch / "few", symlinks=True)
    _add_entries(range(FEW, MANY))
    times: Times = defaultdict(list)
    with _visitors(many, few) as visitors:
        for turn in range(1 + ROUNDS):
            times["another metric"].append([_change_metric(v, turn) for v in visitors])
        for page in PAGES * (1 + ROUNDS):
            times[f"page {page}"].append([_seconds(v.turn_to, page) for v in visitors])
    for action, rounds in times.items():
        yield _line(f"{action}, {MANY} entries on {IMAGES:,} images", f"our {FEW}", rounds)


def _change_metric(visitor: Visitor, turn: int) -> float:
    key = list(METRICS)[turn % 2]
    visitor.page.get_by_role("combobox", name="Metric").click()
    return _seconds(visitor.pick, METRICS[key], metric=key)


def _preview(scratch: Path) -> Line:
    huge, small = _workspace(scratch / "huge", 2, HUGE), _workspace(scratch / "small", 2, SMALL)
    rounds = []
    with _visitors(huge, small) as visitors:
        for _ in range(1 + ROUNDS):
            for visitor in visitors:
                visitor.turn_to("Benchmarks")
            rounds.append([_seconds(visitor.turn_to, "Images") for visitor in visitors])
        width, height, length = visitors[0].page.locator(".gallery img").first.evaluate(_SIZE)
    line = _line("page Images, two of 30 megapixels", "two of {} × {}".format(*SMALL[::-1]), rounds)
    arrives = f"each arrives as {width} × {height}, {length / 1e3:.0f} kB"
    return replace(line, remark=f"{line.remark}; {arrives}", holds=max(width, height) <= SIDE_PX)


def _line(work: str, against: str, rounds: list[list[float]]) -> Line:
    (cold, usual_cold), (warm, usual) = rounds[0], np.median(rounds[1:], axis=0)
    remark = f"the first time {cold:.2f} s against {usual_cold:.2f} s"
    return Line(f"Leaderboard: {work}", against, warm, usual, 1 / 2, remark)


@contextmanager
def _visitors(*workspaces: Path, own: bool = True) -> Iterator[list[Visitor]]:
    """All open at once, so that they can take turns and a busy spell slows them alike."""
    with ExitStack() as stack:
        urls = [stack.enter_context(served(workspace)).url for workspace in workspaces]
        browser = stack.enter_context(chromium())
        visitors = [Visitor(browser, url) for url in urls]
        for visitor in visitors:
            visitor.open("/leaderboard?benchmark=discs" if own else "/leaderboard?benchmark=ph2")
        yield visitors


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
    database.save(results.cohort, copies)


def _seconds(action: Callable[..., None], *words: str, **choices: str) -> float:
    start = time.perf_counter()
    action(*words, **choices)
    return time.perf_counter() - start
