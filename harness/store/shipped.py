"""The results that come with the package: a run folder for each benchmark, entry and seed."""

import io
import lzma
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from harness.core import resources
from harness.core.records import Cohort, Run
from harness.store.folders import RECORD, read_run

PREFIX = "shipped/"
MASKS = "masks.xz"


@dataclass(frozen=True)
class About:
    """For results on a copy of a benchmark, whose official masks were not at hand."""

    stands_in_for: str = ""
    on_the_copy: str = ""
    on_other_masks: str = ""


def benchmarks() -> list[str]:
    return sorted(
        {path.parent.name for path in resources.SHIPPED_RUNS.glob("*/*") if path.is_dir()}
    )


def about(benchmark: str) -> About:
    path = resources.SHIPPED_RUNS / benchmark / "about.toml"
    return About(**tomllib.loads(path.read_text("utf-8"))) if path.exists() else About()


def names(benchmark: str) -> list[str]:
    folders = (resources.SHIPPED_RUNS / benchmark).glob("*")
    return sorted(PREFIX + path.name for path in folders if path.is_dir())


def runs(benchmark: str) -> list[tuple[Cohort, Run]]:
    """A run's ID is its folder's place among the shipped ones."""
    found = []
    for record in sorted((resources.SHIPPED_RUNS / benchmark).glob(f"*/*/{RECORD}")):
        if each := read_run(folder := record.parent):
            run_id = folder.relative_to(resources.SHIPPED_RUNS).as_posix()
            name = PREFIX + folder.parent.name
            found.append((each[0], replace(each[1], id=run_id, submission=name, origin="shipped")))
    return found


def masks_path(run: Run) -> Path:
    return resources.SHIPPED_RUNS / run.id / MASKS


def pack_masks(masks: Sequence[np.ndarray]) -> bytes:
    """Masks of one size, in the order of the run's images, in about 200 bytes each."""
    rows = np.packbits(np.stack(masks), axis=2)
    rows[:, 1:] ^= rows[:, :-1].copy()  # a row is nearly the one above it
    buffer = io.BytesIO()
    np.save(buffer, rows)
    return lzma.compress(buffer.getvalue(), preset=6 | lzma.PRESET_EXTREME)


def read_mask(run: Run, case_id: str) -> np.ndarray:
    """H × W booleans, at the size at which they ship."""
    rows = _changes(masks_path(run))[case_id]
    return np.unpackbits(np.bitwise_xor.accumulate(rows), axis=1).view(bool)


@lru_cache(maxsize=8)
def _changes(path: Path) -> dict[str, np.ndarray]:
    found = read_run(path.parent)
    assert found
    stack = np.load(io.BytesIO(lzma.decompress(path.read_bytes())))
    return dict(zip(found[0].ids, stack, strict=True))
