"""The names of splits, and the fixed ways of dividing cases."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from harness.core.errors import HarnessError, unknown
from harness.core.hashing import hash_bytes

SPLITS = ("train", "val", "test")
FIT = "fit"
"""The training split without the cases that are held out of it for validation."""
MOST_FOLDS = 50
FOLD = "fold"
"""The grouping that says which fold each case of a cross-validation is in."""


class Fold(NamedTuple):
    number: int
    """Counted from 1."""
    of: int

    @property
    def split(self) -> str:
        return f"{self.of}-fold"

    @property
    def prefix(self) -> str:
        """Before an item of `trained_on` that holds for this fold's model alone."""
        return f"fold {self.number}: "


def split_name(split: str, folds: int | None) -> str:
    """A cross-validation is scored as one split of all cases, which is named like `5-fold`."""
    if folds is None:
        return split
    if split != "test":
        raise HarnessError(f"--folds scores every case, so leave out --split {split}.")
    if not 2 <= folds <= MOST_FOLDS:
        raise HarnessError(f"--folds takes a number from 2 to {MOST_FOLDS}, not {folds}.")
    return f"{folds}-fold"


def folds_of(split: str) -> list[Fold]:
    """Empty for a split that is no cross-validation."""
    count = int(hit[1]) if (hit := re.fullmatch(r"([1-9]\d?)-fold", split, re.ASCII)) else 0
    return [Fold(n, count) for n in range(1, count + 1)] if 2 <= count <= MOST_FOLDS else []


def fold_of_item(item: str) -> tuple[int | None, str]:
    """An item of `trained_on`, parted into the fold of its prefix and the rest."""
    hit = re.fullmatch(r"fold (\d+): (.*)", item)
    return (int(hit[1]), hit[2]) if hit else (None, item)


def split_option(split: str) -> str:
    """What a command needs, after its benchmark, to be about this split."""
    if folds := folds_of(split):
        return f" --folds {len(folds)}"
    return "" if split == "test" else f" --split {split}"


def is_split(split: str) -> bool:
    return split in (*SPLITS, FIT) or bool(folds_of(split))


def check_split(split: str) -> None:
    if not is_split(split):
        raise unknown("split", split, SPLITS)


def split_by_hash(name: str, ids: Iterable[str], sizes: Mapping[str, int]) -> dict[str, list[str]]:
    """In order of the SHA-256 of `name:id`: test first, then val, and the rest is train."""
    ordered = _by_hash(name, ids)
    test, val = sizes.get("test", 0), sizes.get("val", 0)
    parts = {
        "train": ordered[test + val :],
        "val": ordered[test : test + val],
        "test": ordered[:test],
    }
    return {split: sorted(part) for split, part in parts.items() if part}


def hold_out(name: str, units: Mapping[str, str]) -> dict[str, list[str]]:
    """Divides training cases, each given with its patient, into `fit` and a tenth as `val`.

    A patient's images stay on one side, or validation would reward remembering patients.
    """
    distinct = set(units.values())
    held = set(_by_hash(name, distinct)[: max(len(distinct) // 10, 1)] if len(distinct) > 1 else ())
    return {
        FIT: sorted(case_id for case_id, unit in units.items() if unit not in held),
        "val": sorted(case_id for case_id, unit in units.items() if unit in held),
    }


def assign_folds(name: str, units: Mapping[str, str], count: int) -> dict[str, int]:
    """Each case's fold. The largest patient comes first, and each joins the smallest fold."""
    sizes = Counter(units.values())
    if len(sizes) < count:
        raise HarnessError(
            f"{name} has {len(sizes):,} independent cases, which is too few for {count} folds."
        )
    filled, fold_of = dict.fromkeys(range(1, count + 1), 0), {}
    for unit in sorted(_by_hash(name, sizes), key=lambda unit: -sizes[unit]):
        fold_of[unit] = smallest = min(filled, key=filled.__getitem__)
        filled[smallest] += sizes[unit]
    return {case_id: fold_of[unit] for case_id, unit in units.items()}


def _by_hash(name: str, ids: Iterable[str]) -> list[str]:
    return sorted(ids, key=lambda case_id: hash_bytes(f"{name}:{case_id}".encode()))
