"""The IDs of the built-in splits, which are known whether or not their files are on disk."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from harness.core.splits import FIT, folds_of, hold_out, split_by_hash
from harness.data.catalog import catalog
from harness.data.index import is_users_own

_LISTS = Path(__file__).with_name("ids")


@cache
def official_splits(benchmark: str) -> dict[str, frozenset[str]]:
    """Those of a built-in benchmark or, failing that, the publisher's of a data set."""
    spec = catalog().benchmarks.get(benchmark)
    dataset = _dataset_of(benchmark)
    if not spec or not spec.pool:
        splits = catalog().datasets[dataset].splits
        known = [split for split in splits if splits[split].digest]
        return {split: frozenset(_listed(f"{dataset}-{split}")) for split in known}
    pool = _listed(f"{dataset}-{spec.pool}")
    if spec.by_hash:
        parts = split_by_hash(benchmark, pool, spec.by_hash)
        return {split: frozenset(ids) for split, ids in parts.items()}
    test = frozenset([pool[i] for i in spec.test_positions] or _listed(f"{benchmark}-test"))
    return (
        {"test": test} if spec.pool == "test" else {"train": frozenset(pool) - test, "test": test}
    )


@cache
def official_split(benchmark: str, split: str) -> frozenset[str] | None:
    """Like those above, with `fit` and a `val` that is held out of the training split."""
    splits, about = official_splits(benchmark), catalog().datasets[_dataset_of(benchmark)]
    if split in splits or split not in ("val", FIT) or "train" not in splits:
        return splits.get(split)
    if "val" in splits or "val" in about.splits:
        return splits["train"] if split == FIT else None
    units = {case_id: about.video_of(case_id) or case_id for case_id in splits["train"]}
    return frozenset(hold_out(benchmark, units)[split])


def official_ids(item: str) -> frozenset[str] | None:
    """Like `built_in_ids`, unless the user's own data has taken the name."""
    name = item.partition("/")[0]
    return None if is_users_own(name) else built_in_ids(item)


def built_in_ids(item: str) -> frozenset[str] | None:
    """The public names of the images of a data set, or of a benchmark's or suite's split."""
    name, _, split = item.partition("/")
    if suite := catalog().suites.get(name):
        members = {"": [*suite.train, *suite.tests], "test": suite.tests}.get(split, suite.train)
        parts = [built_in_ids(f"{m}/{split}" if split else _dataset_of(m)) for m in members]
        return None if None in parts else frozenset().union(*filter(None, parts))
    dataset = _dataset_of(name) if split else name
    if dataset not in catalog().datasets or (about := catalog().datasets[dataset]).synthetic:
        return None
    listed = [part for part, known in about.splits.items() if known.digest]
    ids = (
        official_split(name, split)
        if split
        else frozenset(case_id for part in listed for case_id in _listed(f"{name}-{part}"))
    )
    return frozenset(f"{dataset}/{i}" for i in ids) if ids and about.frames else ids


def _dataset_of(name: str) -> str:
    return spec.dataset if (spec := catalog().benchmarks.get(name)) else name


@lru_cache(maxsize=2**16)
def public_id(name: str) -> str | None:
    """The ID of a public data set that a name holds, as in `ISIC_0000001_downsampled`.

    It means the same image wherever it occurs, whereas `1` does so only within its data set.
    """
    hit = _public_pattern().search(name)
    if not hit:
        return None
    return hit[0].upper() if _public_pattern(0).fullmatch(hit[0].upper()) else hit[0].lower()


def harmless_copies(names: Iterable[str | None], split: str) -> set[str]:
    """Where the images of these public names keep to a built-in split, that benchmark's others.

    Everyone who follows the protocol trains on those, so their likeness to a scored image
    disqualifies nobody.
    """
    scored, harmless = set(names), set[str]()
    for name in catalog().benchmarks if None not in scored else ():
        splits = {
            key: built_in_ids(f"{name}/{key}") or frozenset() for key in official_splits(name)
        }
        if folds_of(split):
            own = frozenset().union(*splits.values())
        else:
            own = built_in_ids(f"{name}/{split}") or frozenset()
        if scored <= own:
            harmless.update(*(part for key, part in splits.items() if key != split))
            harmless.update(own if scored == own else ())
    return harmless


@cache
def _public_pattern(flags: int = re.IGNORECASE) -> re.Pattern[str]:
    patterns = {spec.id_pattern for spec in catalog().datasets.values() if spec.id_pattern}
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(sorted(patterns))})(?![^\W_])", flags)


@cache
def _listed(name: str) -> list[str]:
    return (_LISTS / f"{name}.txt").read_text("ascii").split()
