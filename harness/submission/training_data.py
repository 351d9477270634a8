"""Turns what a submission says it was trained on into fixed sets of images."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.benchmarks.image_sets import KnownImage, by_name_alone, images_named, known_images, pin
from harness.benchmarks.suites import find_suite
from harness.benchmarks.training_set import OTHER_FOLDS
from harness.core.errors import HarnessError, listed, unknown
from harness.core.splits import SPLITS, Fold, folds_of
from harness.data.catalog import catalog
from harness.data.index import Index, all_indexes
from harness.data.official import official_ids, public_id
from harness.files.images import SUFFIXES
from harness.files.matching import IdFinder
from harness.files.sheets import id_column_of, split_lines
from harness.files.sources import single_file
from harness.files.text import read_text

_FORMS = "BENCHMARK/SPLIT, a data set's name, DATASET/ids:FILE, ids:FILE, external:TEXT or none"
_LIST = re.compile(r"(?:([\w.-]+)/)?ids:(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class TrainingData:
    items: list[str] | None = None
    """Each source in its one spelling. None is undeclared."""
    ids: list[str] = field(default_factory=list)
    """The names in those lists that do not say which data set they are about."""
    images: dict[str, str] = field(default_factory=dict)
    """The digest of each item's set of images. Built-in items never change, and need none."""

    def __or__(self, other: "TrainingData") -> "TrainingData":
        """Where both name an item, it keeps the images that it has on the left."""
        if self.items is None or other.items is None:
            return other if self.items is None else self
        return TrainingData(
            sorted({*self.items, *other.items}),
            sorted({*self.ids, *other.ids}),
            other.images | self.images,
        )


def resolve_training_data(
    items: Sequence[str] | None, folder: Path, fold: Fold | None = None
) -> TrainingData:
    """`folder` is what the paths of `ids:` files are relative to.

    In a cross-validation, it is that of one fold's model. Items that hold for it alone say so.
    """
    if items is None:
        return TrainingData()
    names, ids = set(), set()
    images: dict[str, list[KnownImage]] = {}
    for item in _with_members(items):
        prefix = _fold_prefix(item, fold)
        if hit := _LIST.fullmatch(item.replace("{fold}", str(fold.number)) if fold else item):
            path, dataset = folder / hit[2].strip().replace("\\", "/"), (hit[1] or "").lower()
            name, cells = prefix + f"{dataset}/ids:{path.name}".lstrip("/"), _read_ids(path)
            found = _listed_in(dataset, cells, path) if dataset else _listed_anywhere(cells)
            images.setdefault(name, []).extend(found)
            ids |= set() if dataset else cells
        elif item.lower().startswith("external:"):
            name = f"external:{item.partition(':')[2]}"
        elif item.lower() == "none":
            continue
        elif fold and prefix:
            benchmark = open_benchmark(item.partition("/")[0])
            others = (case.id for case in benchmark.fold_cases(fold)[0])
            images[name := prefix + item.lower()] = known_images(benchmark.index, others)
        elif official_ids(name := _source(item.lower())) is None and (own := images_named(name)):
            images[name] = own
        names.add(name)
    digests = {name: pin(found) for name, found in images.items()}
    return TrainingData(sorted(names), sorted(ids), digests)


def _fold_prefix(item: str, fold: Fold | None) -> str:
    is_a_list = _LIST.fullmatch(item)
    if not ("{fold}" in item if is_a_list else item.lower().endswith(f"/{OTHER_FOLDS}")):
        return ""
    if not fold:
        raise HarnessError(f"{item} describes a cross-validation. Say how many folds with --folds.")
    if is_a_list and not is_a_list[1]:
        raise HarnessError(f"Put its data set before {item}, as in ph2/{item}.")
    return fold.prefix


def _with_members(items: Sequence[str]) -> Iterator[str]:
    """A user's suite may change, so its members stand in for it."""
    for item in map(str.strip, items):
        name, slash, split = item.lower().partition("/")
        suite = find_suite(name) if ":" not in item else None
        if not suite or suite.built_in:
            yield item
        elif slash:
            yield from (f"{member.name}/{split}" for member in suite.every_member(split))
        else:
            yield from (member.dataset for member in suite.benchmarks.values())


def refuse_ambiguous_lists(training: TrainingData, benchmark: Benchmark, split: str) -> None:
    """`1.png` is a file of many data sets, so a list of such names must say whose they are."""
    finder = IdFinder(benchmark.ids(split) if training.ids else ())
    named = {i for name in training.ids for i in finder.find(name) if not public_id(i)}
    ours = known_images(benchmark.index, sorted(named))
    rivals = [index.name for index in all_indexes() if _has_other_images_named_like(ours, index)]
    if rivals or any(map(str.isdigit, named)):
        item = next(item for item in training.items or () if item.startswith("ids:"))
        choices = " or ".join(f"{name}/{item}" for name in [benchmark.dataset, *rivals])
        raise HarnessError(
            f"{item} lists {listed(sorted(named), 3)}, which may be images of {benchmark.dataset} "
            f"or of another data set with the same names. Put its data set before it: {choices}. "
            "For data that is not here, write external:NAME."
        )


def _has_other_images_named_like(images: list[KnownImage], index: Index) -> bool:
    pairs = [(a, b) for a in images for b in known_images(index, [a.id])]
    files = [(x, y) for a, b in pairs for x, y in ((a.hash, b.hash), (a.truth, b.truth)) if x and y]
    return bool(files) and all(x != y for x, y in files)


def source_name(benchmark: Benchmark, split: str) -> str:
    """Training on a faithful copy is training on the original."""
    faithful = benchmark.original and benchmark.is_official(split)
    return f"{benchmark.original if faithful else benchmark.name}/{split}"


def _source(item: str) -> str:
    benchmarks = all_benchmarks()
    name, slash, split = item.partition("/")
    if slash and name in benchmarks:
        try:
            benchmarks[name].check_has("" if folds_of(split) else split)
        except HarnessError:
            splits = benchmarks[name].sizes or SPLITS
            raise unknown(f"split of {name} in trained_on", split, splits) from None
        return source_name(benchmarks[name], split)
    if not slash and (on_it := [b for b in benchmarks.values() if b.dataset == name]):
        whole = all(on_it[0].is_official(split) for split in on_it[0].about.splits)
        return on_it[0].spec.dataset if whole else name
    if official_ids(item) is not None:
        return item
    choices = [f"{b.name}/train" for b in benchmarks.values() if "train" in b.sizes]
    choices += [f"{name}/train" for name in catalog().suites]
    choices += [name for name in catalog().datasets if name not in benchmarks]
    raise HarnessError(f"{unknown('trained_on item', item, choices)} An item is {_FORMS}.")


def _listed_in(dataset: str, names: set[str], path: Path) -> list[KnownImage]:
    if dataset in catalog().datasets and (official := official_ids(dataset)) is not None:
        ids = sorted(name.rpartition("/")[2] for name in official)
        images = images_named(dataset) or []
        images += by_name_alone(dataset, dataset, sorted({*ids} - {image.id for image in images}))
    elif not (images := images_named(dataset) or []):
        choices = {*catalog().datasets, *(index.name for index in all_indexes())}
        raise unknown("data set in trained_on", dataset, sorted(choices))
    finder = IdFinder(image.id for image in images)
    if not (found := {case_id for name in names for case_id in finder.find(name)}):
        raise HarnessError(
            f"No name in {path} is that of an image of {dataset}. If the files were renamed for "
            "training, list their original IDs."
        )
    return [image for image in images if image.id in found]


def _listed_anywhere(names: set[str]) -> list[KnownImage]:
    images = []
    for index in all_indexes():
        finder = IdFinder(index.cases)
        images += known_images(index, sorted({i for name in names for i in finder.find(name)}))
    return images


def _read_ids(path: Path) -> set[str]:
    # Every cell is kept, whatever the layout: one that is not an ID matches no image.
    text = read_text(file := single_file(path))
    cells = {cell.strip(" \"'[]") for cell in re.split(r"[\n,;\t|]", text)} - {""}
    if not cells:
        raise HarnessError(f"{path} is empty. List the IDs that were trained on, one a line.")
    cells |= {word for cell in cells for word in cell.split()}
    # Row numbers, folds and labels could, however, pass for IDs that are numbers.
    numbers = set(filter(str.isdigit, cells))
    if any(Path(cell).suffix.lower() in SUFFIXES for cell in cells):
        return cells - numbers
    (_, header), *rows = split_lines(file) if numbers else [(0, {})]
    if (column := id_column_of(header)) is not None:
        return (cells - numbers) | {row.get(column, "") for _, row in rows} - {""}
    return cells
