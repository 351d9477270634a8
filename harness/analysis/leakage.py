"""Finds the scored images that an entry was trained on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from harness.analysis.entries import Leak
from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.image_sets import (
    KnownImage,
    copies_among,
    images_named,
    known_images,
    meaning_in_format_1,
    pinned,
)
from harness.core.errors import counted, listed
from harness.core.records import Cohort, Run
from harness.data.catalog import catalog
from harness.data.index import all_indexes
from harness.data.official import harmless_copies, official_ids, public_id
from harness.files.matching import IdFinder, words


@dataclass(frozen=True)
class Declared:
    """One item of a run's `trained_on`."""

    item: str
    digest: str | None = None
    """Of its fixed set of images, if it has one. Empty where the set is known to be lost."""
    names: frozenset[str] = frozenset()
    """What an `ids:` list holds."""


@dataclass(frozen=True)
class Overlap:
    """Of the scored images with one source of training data."""

    seen: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)
    doubt: str = ""
    """Why there may be more."""


class LeakFinder:
    def __init__(self, cohort: Cohort, benchmark: Benchmark | None) -> None:
        self.cohort, self.benchmark = cohort, benchmark
        self._overlaps: dict[Declared, Overlap] = {}

    def of(self, runs: Sequence[Run]) -> Leak | None:
        """None if no leak is known, but training data is undeclared or cannot be checked."""
        leak = self.find([each for run in runs for each in _declared(run)])
        for run in runs:  # an import may have met its training data only where it came from
            if "leak" in run.provenance:
                leak = self._joined(leak, Leak(**run.provenance["leak"]))
        unknown = any(run.trained_on is None for run in runs) or self.doubt(runs)
        return None if unknown and not leak.count else leak

    def doubt(self, runs: Sequence[Run]) -> str:
        """Why declared data cannot be checked, if it cannot."""
        doubts = {run.provenance.get("doubt", "") for run in runs}
        for run in runs:
            if run.origin == "local":  # the others were checked where their data is
                doubts |= {self._overlap(each).doubt for each in _declared(run)}
        return "; ".join(sorted(doubts - {""}))

    def find(self, declared: Sequence[Declared]) -> Leak:
        overlaps = [(d.item, self._overlap(d)) for d in sorted(declared, key=lambda d: d.item)]
        seen = {case_id for _, overlap in overlaps for case_id in overlap.seen}
        said = [remark for _, overlap in overlaps for remark in overlap.remarks]
        if seen:
            culprits = dict.fromkeys(item for item, overlap in overlaps if overlap.seen)
            said.insert(
                0,
                f"{len(seen):,} of the {len(self.cohort.ids):,} {self.cohort.split} images are in "
                f"its training data ({listed(culprits)}).",
            )
        return Leak(len(seen), sorted(seen), " ".join(dict.fromkeys(said)))

    def _joined(self, here: Leak, there: Leak) -> Leak:
        larger = there if there.count > here.count else here
        if here.ids is None or there.ids is None:
            return larger
        ids = sorted({*here.ids, *there.ids} & {*self.cohort.ids})
        return Leak(len(ids), ids, larger.message)

    @cached_property
    def _scored(self) -> list[KnownImage]:
        if self.benchmark and self.benchmark.is_ready(self.cohort.split):
            here = known_images(self.benchmark.index, self.cohort.ids)
            if len(here) == len(self.cohort.ids):
                return here
        dataset = self.benchmark.dataset if self.benchmark else self.cohort.benchmark
        return [KnownImage(dataset, case_id) for case_id in self.cohort.ids]

    @cached_property
    def _harmless(self) -> set[str]:
        return harmless_copies(self.cohort.ids, self.cohort.split)

    def _overlap(self, declared: Declared) -> Overlap:
        if declared not in self._overlaps:
            self._overlaps[declared] = self._work_out(declared)
        return self._overlaps[declared]

    def _work_out(self, declared: Declared) -> Overlap:
        item = declared.item
        if item.startswith("external:"):
            return self._with_external(item)
        if declared.digest is None and (ids := official_ids(item)) is not None:
            return self._with_images(_public_images(ids), item)
        digest = meaning_in_format_1(item) if declared.digest is None else declared.digest
        images = images_named(item) if digest is None else pinned(digest)
        if item.startswith("ids:"):
            return self._with_list(declared, images or [])
        if images is None:
            return Overlap(doubt=f"it is not on record which images {item} held")
        return self._with_images(images, item)

    def _with_external(self, item: str) -> Overlap:
        """Data that we know is not made unknown by calling it external."""
        text = item.removeprefix("external:")
        said = "".join(w for w in words(text) if w not in ("train", "training", "set", "dataset"))
        for name, dataset in catalog().datasets.items():
            if said in (name, "".join(words(dataset.title))) and not dataset.synthetic:
                return self._overlap(Declared(name))
        for index in all_indexes():
            if said == "".join(words(index.name)):
                return self._with_images(known_images(index, index.cases), index.name)
        for dataset in catalog().datasets.values():
            mentioned = dataset.mentions and re.search(dataset.mentions, text, re.IGNORECASE)
            if mentioned and any(re.search(dataset.id_pattern, i, re.I) for i in self.cohort.ids):
                return Overlap(
                    doubt=f"{item} may hold some of these images. Declare its data sets by "
                    "name, or list its images with ids:FILE"
                )
        return Overlap()

    def _with_list(self, declared: Declared, images: list[KnownImage]) -> Overlap:
        public = frozenset(filter(None, map(public_id, declared.names)))
        overlap = self._with_images([*images, *_public_images(public)], declared.item)
        finder = IdFinder(self.benchmark.index.cases if self.benchmark else ())
        if not (images or public or any(map(finder.find, declared.names))):
            return Overlap(
                doubt=f"{declared.item} names no image that is known here. If the files were "
                "renamed for training, list their original IDs"
            )
        finder = IdFinder(self.cohort.ids)
        named = {case_id for name in declared.names for case_id in finder.find(name)}
        return Overlap(overlap.seen | named, overlap.remarks)

    def _with_images(self, training: list[KnownImage], item: str) -> Overlap:
        marks = {mark for image in training for mark in _marks_of_identity(image)}
        seen = {i.id for i in self._scored if not marks.isdisjoint(_marks_of_identity(i))}
        rest = [image for image in self._scored if image.id not in seen]
        counting = [image for image in training if public_id(image.id) not in self._harmless]
        harmless = [image for image in training if public_id(image.id) in self._harmless]
        remarks = []
        if copies := copies_among(rest, counting):
            remarks.append(f"Copies under other IDs: {_pairs(copies)}.")
        patients = {(image.dataset, image.patient) for image in counting if image.patient}
        if kin := {image.id for image in rest if (image.dataset, image.patient) in patients}:
            remarks.append(
                f"The patients of {counted(len(kin), 'image')} are in the training data."
            )
        if repeats := copies_among(rest, harmless):
            remarks.append(
                f"The benchmark itself repeats {counted(len(repeats), 'image')} of its "
                f"{self.cohort.split} split ({_pairs(repeats)}), which disqualifies nobody."
            )
        return Overlap(seen | copies.keys() | kin, remarks, _namesakes(rest, training, item))


def own_leak(benchmark: Benchmark) -> Leak:
    """What a model has seen of the test split by training on the benchmark's own."""
    if not benchmark.is_ready():
        return Leak(0, [])
    training = known_images(benchmark.index, benchmark.splits.get("train", []))
    overlap = LeakFinder(benchmark.cohort(), benchmark)._with_images(training, "")
    return Leak(len(overlap.seen), sorted(overlap.seen), " ".join(overlap.remarks))


def _declared(run: Run) -> Iterator[Declared]:
    for item in run.trained_on or ():
        names = frozenset(run.trained_ids if item.startswith("ids:") else ())
        yield Declared(item, run.trained_images.get(item), names)
    # Format 1 recorded a copy's training split as the original's, even if it was divided anew.
    source = run.provenance.get("training", {}).get("benchmark")
    if source and run.origin == "local" and not run.artefact:
        yield Declared(f"{source}/train")


def _public_images(ids: frozenset[str]) -> list[KnownImage]:
    """With their files, from whichever data sets here have them."""
    found = [
        image
        for index in all_indexes()
        for image in known_images(index, (i for i in index.cases if public_id(i) in ids))
    ]
    return found + [KnownImage("", case_id) for case_id in sorted(ids)]


def _marks_of_identity(image: KnownImage) -> list[object]:
    """Two images that share one of these are the same, whatever their files look like."""
    name = public_id(image.id) or (image.dataset, image.id)
    return [name, (image.id, image.truth)] if image.truth else [name]


def _namesakes(scored: list[KnownImage], training: list[KnownImage], item: str) -> str:
    """Equal names in two data sets mean nothing, but are all there is to go by without files."""
    by_id = {image.id: image for image in training}
    pairs = [(image, by_id[image.id]) for image in scored if image.id in by_id]
    if pairs and not any((a.hash and b.hash) or (a.truth and b.truth) for a, b in pairs):
        return (
            f"{item} has images of the same names, such as {pairs[0][0].id}, and no files are "
            "here to tell them apart. Add both data sets with --images"
        )
    return ""


def _pairs(copies: dict[str, str]) -> str:
    return listed(f"{case_id} = {other}" for case_id, other in copies.items())
