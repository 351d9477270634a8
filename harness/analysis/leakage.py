"""Finds the scored images that an entry was trained on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

from harness.analysis.entries import Leak
from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.image_sets import (
    KnownImage,
    by_name_alone,
    copies_among,
    images_named,
    known_images,
    meaning_in_format_1,
    patient_namesakes,
    pinned,
    public_images,
)
from harness.core.errors import counted, listed
from harness.core.records import Cohort, Run
from harness.core.splits import FIT, FOLD, fold_of_item, folds_of
from harness.data.catalog import catalog, id_digest
from harness.data.index import all_indexes
from harness.data.official import built_in_ids, harmless_copies, official_ids, public_id
from harness.files.matching import IdFinder, words


@dataclass(frozen=True)
class Declared:
    """One item of a run's `trained_on`."""

    item: str
    digest: str | None = None
    """Of its fixed set of images, if it has one. Empty where the set is known to be lost."""
    names: frozenset[str] = frozenset()
    """What an `ids:` list holds."""
    built_in: bool = False
    """A shipped run means the built-in data, whatever a user has given that name."""
    held_out: bool = False
    """The scored images were only validated on."""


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
        leak = self.find([each for run in runs for each in self._declared(run)])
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
                doubts |= {self._overlap(each).doubt for each in self._declared(run)}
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
        if seen and self.cohort.split == "val" and self.benchmark and self.benchmark.holds_out:
            name = self.benchmark.name
            said.append(
                f"This validation split is a tenth of {name}/train. To choose a model on it, train "
                f"on {name}/{FIT}, which leaves it out, and declare that."
            )
        return Leak(len(seen), sorted(seen), " ".join(dict.fromkeys(said)))

    def _declared(self, run: Run) -> Iterator[Declared]:
        training = run.provenance.get("training", {})
        held_out = training.get("held_out", {}) if self.cohort.split == "val" else {}
        for item in run.trained_on or ():
            yield Declared(
                item,
                run.trained_images.get(item),
                names=frozenset(run.trained_ids if item.startswith("ids:") else ()),
                built_in=run.origin == "shipped",
                held_out=item in held_out and id_digest(self.cohort.ids) in held_out[item],
            )
        # Format 1 recorded a copy's training split as the original's, even if it was divided anew.
        if "benchmark" in training and run.origin == "local" and not run.artefact:
            yield Declared(f"{training['benchmark']}/train")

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
        if not self.benchmark:
            return by_name_alone(self.cohort.benchmark, None, self.cohort.ids)
        origin = self.benchmark.original and self.benchmark.spec.dataset
        return by_name_alone(self.benchmark.dataset, origin, self.cohort.ids)

    @cached_property
    def _harmless(self) -> set[str]:
        return harmless_copies((image.public for image in self._scored), self.cohort.split)

    def _overlap(self, declared: Declared) -> Overlap:
        if declared not in self._overlaps:
            self._overlaps[declared] = self._work_out(declared)
        return self._overlaps[declared]

    def _work_out(self, declared: Declared) -> Overlap:
        fold, item = fold_of_item(declared.item)
        if item.startswith("external:"):
            return self._with_external(item)
        ids = built_in_ids(item) if declared.built_in else official_ids(item)
        if declared.digest is None and ids is not None:
            images: list[KnownImage] | None = public_images(ids)
        else:
            digest = meaning_in_format_1(item) if declared.digest is None else declared.digest
            images = images_named(item) if digest is None else pinned(digest)
        if item.startswith("ids:"):
            return self._with_list(declared, images or [])
        if images is None:
            return Overlap(doubt=f"it is not on record which images {item} held")
        if declared.held_out:
            scored = {image.marks[0] for image in self._scored}
            images = [image for image in images if image.marks[0] not in scored]
        return self._with_images(images, item, fold)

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
        for name, dataset in catalog().datasets.items():
            mentioned = dataset.mentions and re.search(dataset.mentions, text, re.IGNORECASE)
            if mentioned and any(_may_be_of(name, image) for image in self._scored):
                return Overlap(
                    doubt=f"{item} may hold some of these images. Declare its data sets by "
                    "name, or list its images with ids:FILE"
                )
        return Overlap()

    def _with_list(self, declared: Declared, images: list[KnownImage]) -> Overlap:
        public = frozenset(filter(None, map(public_id, declared.names)))
        overlap = self._with_images([*images, *public_images(public)], declared.item)
        finder = IdFinder(self.benchmark.index.cases if self.benchmark else ())
        if not (images or public or any(map(finder.find, declared.names))):
            return Overlap(
                doubt=f"{declared.item} names no image that is known here. If the files were "
                "renamed for training, list their original IDs"
            )
        finder = IdFinder(self.cohort.ids)
        named = {case_id for name in declared.names for case_id in finder.find(name)}
        return Overlap(overlap.seen | named, overlap.remarks)

    def _with_images(
        self, training: list[KnownImage], item: str, fold: int | None = None
    ) -> Overlap:
        """A fold's model can have leaked only into the cases of that fold."""
        scored = self._scored
        if fold and folds_of(self.cohort.split):
            scored = list(compress(scored, (n == str(fold) for n in self.cohort.groups[FOLD])))
        marks = {mark for image in training for mark in image.marks}
        seen = {image.id for image in scored if not marks.isdisjoint(image.marks)}
        rest = [image for image in scored if image.id not in seen]
        counting = [image for image in training if image.public not in self._harmless]
        harmless = [image for image in training if image.public in self._harmless]
        remarks = []
        if copies := copies_among(rest, counting):
            remarks.append(f"Copies under other IDs: {_pairs(copies)}.")
        own = {image.marks[0] for image in scored}  # no protocol trains on these
        telling = [*counting, *(image for image in harmless if image.marks[0] in own)]
        patients = {image.kin for image in telling} - {None}
        if kin := {image.id for image in rest if image.kin in patients}:
            whose = f"The {self.cohort.cluster}s of {counted(len(kin), 'image')}"
            remarks.append(f"{whose} are in the training data.")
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


def _may_be_of(dataset: str, image: KnownImage) -> bool:
    pattern = catalog().datasets[dataset].id_pattern
    return image.origin == dataset or bool(pattern and re.search(pattern, image.id, re.IGNORECASE))


def _namesakes(scored: list[KnownImage], training: list[KnownImage], item: str) -> str:
    """Equal names in two data sets mean nothing, but are all there is to go by without files."""
    by_id = {image.id: image for image in reversed(training)}  # those with files come first
    pairs = [(image, by_id[image.id]) for image in scored if image.id in by_id]
    pairs = [(a, b) for a, b in pairs if not (a.origin and b.origin)]  # known to be two frames
    if pairs and not any((a.hash and b.hash) or (a.truth and b.truth) for a, b in pairs):
        return (
            f"{item} has images of the same names, such as {pairs[0][0].id}, and no files are "
            "here to tell them apart. Add both data sets with --images"
        )
    if patients := patient_namesakes(scored, training):
        return (
            f"{item} has patients of the same IDs, such as {patients[0]}. If they are the same "
            "people, make both one data set, and if not, give each data set's IDs a prefix"
        )
    return ""


def _pairs(copies: dict[str, str]) -> str:
    return listed(f"{case_id} = {other}" for case_id, other in copies.items())
