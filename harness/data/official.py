"""The IDs of the built-in splits, which are known whether or not their files are on disk."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from harness.data.catalog import catalog, split_by_hash
from harness.data.index import is_users_own

_LISTS = Path(__file__).with_name("ids")


@cache
def official_splits(benchmark: str) -> dict[str, frozenset[str]]:
    """Those of a built-in benchmark or, failing that, the publisher's of a data set."""
    spec = catalog().benchmarks.get(benchmark)
    dataset = spec.dataset if spec else benchmark
    if not spec or not spec.pool:
        splits = catalog().datasets[dataset].splits
        known = [split for split in splits if splits[split].digest]
        return {split: frozenset(_listed(f"{dataset}-{split}")) for split in known}
    pool = _listed(f"{dataset}-{spec.pool}")
    if spec.by_hash:
        parts = split_by_hash(benchmark, pool, spec.by_hash)
        return {split: frozenset(ids) for split, ids in parts.items()}
    test = frozenset([pool[i] for i in spec.test_positions] or _listed(f"{benchmark}-test"))
    return {"train": frozenset(pool) - test, "test": test}


def official_ids(item: str) -> frozenset[str] | None:
    """Those of `BENCHMARK/SPLIT` or of a whole data set; None if that is not built in."""
    name, _, split = item.partition("/")
    spec = catalog().benchmarks.get(name)
    dataset = catalog().datasets.get(spec.dataset if spec and split else name)
    if not dataset or dataset.synthetic or is_users_own(name):
        return None
    if split:
        return official_splits(name).get(split)
    listed = [part for part, known in dataset.splits.items() if known.digest]
    return frozenset(case_id for part in listed for case_id in _listed(f"{name}-{part}"))


@lru_cache(maxsize=2**16)
def public_id(name: str) -> str | None:
    """The ID of a public data set that a name holds, as in `ISIC_0000001_downsampled`.

    It means the same image wherever it occurs, whereas `1` does so only within its data set.
    """
    hit = _public_pattern().search(name)
    if not hit:
        return None
    return hit[0].upper() if _public_pattern(0).fullmatch(hit[0].upper()) else hit[0].lower()


def harmless_copies(ids: Iterable[str], split: str) -> set[str]:
    """Where these images keep to a built-in split, the others of that benchmark.

    Everyone who follows the protocol trains on those, so their likeness to a scored image
    disqualifies nobody.
    """
    scored, harmless = {public_id(case_id) for case_id in ids}, set[str]()
    for name in catalog().benchmarks if None not in scored else ():
        splits = official_splits(name)
        if scored <= splits.get(split, set()):
            harmless.update(*(part for key, part in splits.items() if key != split))
            harmless.update(splits[split] if scored == splits[split] else ())
    return harmless


@cache
def _public_pattern(flags: int = re.IGNORECASE) -> re.Pattern[str]:
    patterns = {spec.id_pattern for spec in catalog().datasets.values() if spec.id_pattern}
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(sorted(patterns))})(?![^\W_])", flags)


@cache
def _listed(name: str) -> list[str]:
    return (_LISTS / f"{name}.txt").read_text("ascii").split()
