"""Finds the scored images that an entry was trained on."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from harness.analysis.results import Leak
from harness.data.benchmark import Benchmark
from harness.data.catalog import catalog
from harness.data.index import Index
from harness.errors import counted, listed
from harness.files.matching import IdFinder
from harness.store.records import Run, Sample


def twins(
    index: Index, ids: Iterable[str], other: Index, other_ids: Iterable[str]
) -> dict[str, str]:
    """Each of `ids` whose image file is also that of one of `other_ids`, under another ID."""
    by_hash = {image.hash: i for i in other_ids if (image := other.cases[i].image)}
    found = {
        i: by_hash.get(image.hash)
        for i in ids
        if i in index.cases and (image := index.cases[i].image)
    }
    return {
        i: twin for i, twin in found.items() if twin and (twin != i or other.name != index.name)
    }


class Overlap(NamedTuple):
    """Of the scored images with one source of training data."""

    seen: set[str]
    recorded: int = 0
    """The number on record, if the source is not all here."""
    remark: str = ""
    complete: bool = True


class LeakFinder:
    def __init__(self, sample: Sample, benchmarks: Mapping[str, Benchmark]) -> None:
        self.sample, self.benchmarks = sample, benchmarks
        self.benchmark = benchmarks.get(sample.benchmark)
        self._known: dict[tuple[frozenset[str], frozenset[str]], Leak] = {}
        self._unchecked: dict[str, bool] = {}

    def of(self, runs: Sequence[Run]) -> Leak | None:
        """None if no leak is known, but training data is undeclared or cannot be checked."""
        unknown = any(run.trained_on is None for run in runs) or self.doubt(runs)
        items = frozenset(item for run in runs for item in run.trained_on or ())
        key = items, frozenset(case_id for run in runs for case_id in run.trained_ids)
        if key not in self._known:
            self._known[key] = self.find(*key)
        leak = self._known[key]
        for run in runs:  # an import may have met its training data only where it came from
            if "leak" in run.provenance:
                leak = self._joined(leak, Leak(**run.provenance["leak"]))
        return None if unknown and not leak.count else leak

    def doubt(self, runs: Sequence[Run]) -> str:
        """Why declared data cannot be checked: no overlap is on record for a user's benchmark."""
        if not self.benchmark or self.benchmark.original:
            return ""
        items = sorted({item for run in runs for item in run.trained_on or ()})
        if unchecked := [item for item in items if self._is_unchecked(item)]:
            return f"{listed(unchecked)} may hold some of these images, and is not on disk to check"
        return ""

    def _is_unchecked(self, item: str) -> bool:
        if item not in self._unchecked:
            source = catalog().datasets.get(self._dataset(item.partition("/")[0]))
            pattern = source and source.id_pattern
            alike = pattern and any(re.match(pattern, i, re.IGNORECASE) for i in self.sample.ids)
            self._unchecked[item] = bool(alike) and not self._overlap(item).complete
        return self._unchecked[item]

    def _joined(self, here: Leak, there: Leak) -> Leak:
        larger = there if there.count > here.count else here
        if here.ids is None or there.ids is None:
            return larger
        ids = sorted({*here.ids, *there.ids} & {*self.sample.ids})
        return Leak(len(ids), ids, larger.message)

    def find(self, items: Collection[str], trained_ids: Collection[str] = ()) -> Leak:
        named, remarks = self._among(trained_ids), []
        culprits = [item for item in items if item.startswith("ids:")] if named else []
        unnamed: Counter[str] = Counter()
        for item in sorted(items):
            if item.startswith(("ids:", "external:")):
                continue
            seen, recorded, remark, _ = self._overlap(item)
            named |= seen
            if recorded > len(seen):
                # One benchmark's splits are disjoint, so they add up; different ones may overlap.
                unnamed[_family(item) if "/" in item else f"{item} "] += recorded
            culprits += [item] if seen or recorded else []
            remarks += [remark] if remark else []
        n = len(self.sample.ids)
        count = min(max([len(named), *unnamed.values()]), n)
        if count:
            exact = not unnamed or len(culprits) == 1
            remarks.insert(
                0,
                f"{'' if exact else 'At least '}{count:,} of the {n:,} {self.sample.split} images "
                f"are in its training data ({listed(sorted(culprits))}).",
            )
        ids = None if unnamed and len(named) < n else sorted(named)
        return Leak(count, ids, " ".join(remarks))

    def _among(self, names: Iterable[str]) -> set[str]:
        finder = IdFinder(self.sample.ids)
        return {case_id for name in names for case_id in finder.find(name)}

    def _overlap(self, item: str) -> Overlap:
        name, _, split = item.partition("/")
        here, ids = self.benchmark, self.sample.ids
        original = here.original if here and here.original else self.sample.benchmark
        faithful = bool(
            here and (here.name == here.original or here.is_official(self.sample.split))
        )
        if not split and name in (self._dataset(original), here.dataset if here else None):
            return Overlap(set(ids))
        own = _family(name) == _family(self.sample.benchmark) or (
            faithful and _family(name) == _family(original)
        )
        if own and split == self.sample.split:
            return Overlap(set(ids))

        seen, complete = set(), False
        doubles: dict[str, str] = {}
        for source in self.benchmarks.values():
            if (
                _family(name) not in (_family(source.name), _family(source.original or ""))
                or not source.splits
            ):
                continue
            theirs = source.splits.get(split, []) if split else list(source.index.cases)
            if _family(source.name) == _family(name) and source.name != source.original:
                complete = True  # the user's own data, or a copy that is declared as itself
            elif all(map(source.is_official, [split] if split else source.sizes)):
                complete |= bool(split) or len(theirs) == sum(
                    s.size for s in source.about.splits.values()
                )
            elif split and source.name != source.original:
                continue  # a copy that was cut or split anew says nothing about the original
            # "1" in two unrelated data sets is not one image; ISIC_0000001 is.
            related = here is not None and here.dataset == source.dataset
            seen |= self._among(i for i in theirs if related or _is_public(i))
            doubles |= twins(here.index, ids, source.index, theirs) if here else {}
        doubles = {case_id: twin for case_id, twin in doubles.items() if case_id not in seen}
        pairs = listed(f"{case_id} = {twin}" for case_id, twin in doubles.items())
        if own:
            remark = (
                f"The benchmark itself has {counted(len(doubles), 'image')} in both "
                f"{self.sample.split} and {split} ({pairs}), which disqualifies nobody."
            )
            return Overlap(set(), 0, remark if doubles else "")
        key = f"{_family(original)}/{self.sample.split}"
        recorded = catalog().overlaps.get(key, {}).get(f"{_family(name)}/{split}".rstrip("/"), 0)
        remark = f"Identical files under other IDs: {pairs}." if doubles else ""
        unnamed = 0 if complete or len(seen) >= recorded else recorded
        return Overlap(seen | doubles.keys(), unnamed, remark, complete)

    def _dataset(self, name: str) -> str:
        return self.benchmarks[name].spec.dataset if name in self.benchmarks else name


def _family(source: str) -> str:
    """A benchmark and its diagnosis twin have the same splits."""
    return source.partition("/")[0].removesuffix("-diagnosis")


def _is_public(case_id: str) -> bool:
    patterns = "|".join(spec.id_pattern for spec in catalog().datasets.values() if spec.id_pattern)
    return bool(re.match(patterns, case_id, re.IGNORECASE))


def repeated_images(benchmark: Benchmark) -> str:
    """A remark on test images that are in the benchmark's own training split too, if any are."""
    if not benchmark.is_ready():
        return ""
    return (
        LeakFinder(benchmark.sample(), {benchmark.name: benchmark})
        .find([f"{benchmark.name}/train"])
        .message
    )
