"""Checks what a submission says it was trained on, and gives each source one spelling."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.data.benchmark import Benchmark, all_benchmarks
from harness.data.catalog import SPLITS
from harness.errors import HarnessError, unknown
from harness.files.sources import single_file
from harness.files.text import read_text

_FORMS = "BENCHMARK/SPLIT, a data set's name, ids:FILE, external:TEXT or none"


@dataclass(frozen=True)
class TrainingData:
    items: list[str] | None = None
    """None is undeclared."""
    ids: list[str] = field(default_factory=list)

    def __or__(self, other: "TrainingData") -> "TrainingData":
        if self.items is None or other.items is None:
            return other if self.items is None else self
        return TrainingData(sorted({*self.items, *other.items}), sorted({*self.ids, *other.ids}))


def resolve_training_data(items: Sequence[str] | None, folder: Path) -> TrainingData:
    """`folder` is what the paths of `ids:` files are relative to."""
    if items is None:
        return TrainingData()
    names, ids = set(), set()
    for item in map(str.strip, items):
        kind, colon, rest = item.partition(":")
        if colon and kind.lower() == "ids":
            path = folder / rest.strip().replace("\\", "/")
            ids |= _read_ids(path)
            names.add(f"ids:{path.name}")
        elif colon and kind.lower() == "external":
            names.add(f"external:{rest}")
        elif item.lower() != "none":
            names.add(_source(item.lower()))
    return TrainingData(sorted(names), sorted(ids))


def source_name(benchmark: Benchmark, split: str) -> str:
    """Training on a faithful copy is training on the original."""
    faithful = benchmark.original and benchmark.is_official(split)
    return f"{benchmark.original if faithful else benchmark.name}/{split}"


def _source(item: str) -> str:
    benchmarks = all_benchmarks()
    name, slash, split = item.partition("/")
    if slash and name in benchmarks:
        if split not in (splits := benchmarks[name].sizes or SPLITS):
            raise unknown(f"split of {name} in trained_on", split, splits)
        return source_name(benchmarks[name], split)
    if not slash and (on_it := [b for b in benchmarks.values() if b.dataset == name]):
        whole = all(on_it[0].is_official(split) for split in on_it[0].about.splits)
        return on_it[0].spec.dataset if whole else name
    choices = [f"{b.name}/train" for b in benchmarks.values() if "train" in b.sizes]
    raise HarnessError(f"{unknown('trained_on item', item, choices)} An item is {_FORMS}.")


def _read_ids(path: Path) -> set[str]:
    # Every cell is kept, whatever the layout: one that is not an ID matches no image.
    text = read_text(single_file(path))
    cells = {cell.strip(" \"'[]") for cell in re.split(r"[\n,;\t|]", text)} - {""}
    if not cells:
        raise HarnessError(f"{path} is empty. List the IDs that were trained on, one a line.")
    return cells | {word for cell in cells for word in cell.split()}
