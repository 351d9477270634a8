"""Fixed sets of images, which say what a model was trained on after its data has changed."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from harness.benchmarks.benchmark import all_benchmarks
from harness.core.cache import cached
from harness.core.errors import HarnessError
from harness.core.hashing import hash_bytes, hash_json
from harness.core.log import progress
from harness.core.parallel import ordered_map
from harness.core.workspace import home, write_atomically
from harness.data.catalog import catalog
from harness.data.index import Index, all_indexes, load_index
from harness.data.likeness import find_copies, look_of
from harness.data.official import public_id

_QUIETLY = 1000  # looks take so little time that only more than these need a progress bar


class KnownImage(NamedTuple):
    """All that can tell an image again. What is not known is empty."""

    dataset: str
    id: str
    hash: str = ""
    truth: str = ""
    """The digest of its mask, unless that is empty."""
    patient: str = ""
    look: str | None = None
    """None until it has been computed."""
    origin: str = ""
    """The public data set that it is a frame of, where the ID is only that frame's number."""

    @property
    def public(self) -> str | None:
        """A name that means this image wherever it occurs."""
        return f"{self.origin}/{self.id}" if self.origin else public_id(self.id)

    @property
    def marks(self) -> list[object]:
        """Two images that share one of these are the same, whatever their files look like."""
        name = self.public or ("own", self.dataset, self.id)
        return [name, (self.id, self.truth)] if self.truth else [name]

    @property
    def kin(self) -> object:
        """The same for all images of one patient or video; None where that is not known."""
        return ("kin", self.origin or f"{self.dataset}/", self.patient) if self.patient else None


def known_images(index: Index, ids: Iterable[str]) -> list[KnownImage]:
    origin = _frames_of(index.origin)
    return [
        KnownImage(
            index.name,
            case_id,
            case.image.identity if case.image else "",
            case.mask.truth if case.mask and case.mask.area else "",
            case.patient or "",
            origin=origin,
        )
        for case_id in ids
        if (case := index.cases.get(case_id))
    ]


def by_name_alone(dataset: str, origin: str | None, ids: Iterable[str]) -> list[KnownImage]:
    """Where the files are not on disk. `origin` is the public data set, if they are of one."""
    if not (origin := _frames_of(origin)):
        return [KnownImage(dataset, case_id) for case_id in ids]
    about = catalog().datasets[origin]
    return [KnownImage(dataset, i, patient=about.video_of(i) or "", origin=origin) for i in ids]


def public_images(names: frozenset[str]) -> list[KnownImage]:
    """From their public names, with their files from whichever data sets here have them."""
    found = [
        image
        for index in all_indexes()
        for image in known_images(index, index.cases)
        if image.public in names
    ]
    for origin, _, case_id in (name.rpartition("/") for name in sorted(names)):
        found += by_name_alone("", origin, [case_id])
    return found


def _frames_of(origin: str | None) -> str:
    return origin if origin and catalog().datasets[origin].frames else ""


def images_named(item: str) -> list[KnownImage] | None:
    """What `BENCHMARK/SPLIT` or a data set's name means in this workspace today, if anything."""
    name, _, split = item.partition("/")
    benchmarks = all_benchmarks()
    if split:
        found = benchmarks.get(name)
        return known_images(found.index, found.ids(split)) if found else None
    index = next((b.index for b in benchmarks.values() if b.dataset == name), None)
    return known_images(index, index.cases) if index else None


def images_digest(images: Sequence[KnownImage]) -> str:
    """Changes when any image's file does. Empty unless all of them have one."""
    hashes = sorted((image.id, image.hash) for image in images)
    return hash_json(hashes)[:20] if hashes and all(image.hash for image in images) else ""


def copies_among(images: Sequence[KnownImage], others: Sequence[KnownImage]) -> dict[str, str]:
    """The ID of each of `images` that shows the same as one of `others`, with that one's ID."""
    images, others = ([each for each in group if each.hash] for group in (images, others))
    if not images or not others:
        return {}

    def compare() -> bytes:
        pairs = find_copies(_looks(images), _looks(others))
        by_hash = {image.hash: at for at, image in enumerate(others)}
        pairs |= {at: by_hash[each.hash] for at, each in enumerate(images) if each.hash in by_hash}
        return json.dumps(sorted(pairs.items())).encode()

    key = [[image.hash for image in group] for group in (images, others)]
    return {images[a].id: others[b].id for a, b in json.loads(cached("copies", key, compare))}


def patient_namesakes(images: Sequence[KnownImage], others: Sequence[KnownImage]) -> list[str]:
    """Patient IDs that two data sets share. Those may be the same people, or a coincidence."""
    theirs = {each.patient: each.dataset for each in others if not each.origin}
    named = (each for each in images if each.patient and not each.patient.endswith(" alone"))
    return sorted({e.patient for e in named if theirs.get(e.patient, e.dataset) != e.dataset})


def pin(images: Sequence[KnownImage]) -> str:
    """Keeps a description of the images for good, and returns its digest."""
    looked = [each._replace(look=look) for each, look in zip(images, _looks(images), strict=True)]
    data = json.dumps(looked).encode()
    digest = hash_bytes(data)[:20]
    if not (path := _folder() / f"{digest}.json").is_file() or path.read_bytes() != data:
        write_atomically(path, data)
    return digest


def pinned(digest: str) -> list[KnownImage] | None:
    """None if the set is lost or damaged."""
    path = _folder() / f"{digest}.json"
    data = path.read_bytes() if digest.isalnum() and path.is_file() else b""
    return _parsed(data) if hash_bytes(data)[:20] == digest else None


def keep_meanings(dataset: str) -> None:
    """Pins what the data set's names mean, before it first changes under format 2.

    Runs and checkpoints of format 1 hold their training data by name alone.
    """
    own = [b for b in all_benchmarks().values() if b.dataset == dataset]
    items = [dataset, *(f"{b.name}/{split}" for b in own for split in b.splits)]
    for item in items:
        if not _meaning_path(item).exists():
            write_atomically(_meaning_path(item), pin(images_named(item) or []).encode())


def meaning_in_format_1(item: str) -> str | None:
    """The digest of the set that the name stood for; None if its data has not changed since."""
    path = _meaning_path(item)
    return path.read_text("ascii", "replace") if path.is_file() else None


def _folder() -> Path:
    return home() / "image-sets"


def _meaning_path(item: str) -> Path:
    return _folder() / "format-1" / hash_json(item)[:20]


@lru_cache(maxsize=16)
def _parsed(data: bytes) -> list[KnownImage]:
    return [KnownImage(*row) for row in json.loads(data)]


def _looks(images: Sequence[KnownImage]) -> list[str]:
    indexes = {
        name: load_index(name) for name in {i.dataset for i in images if i.look is None and i.hash}
    }

    def look(image: KnownImage) -> str:
        index = indexes.get(image.dataset)
        if image.look is not None or not image.hash or not index:
            return image.look or ""
        stored = index.cases[image.id].image
        assert stored
        try:
            found = cached("looks", image.hash, lambda: look_of(index.read(stored)).encode())
            return found.decode()
        except HarnessError:  # the file is gone, and only its hash is left to go by
            return ""

    if not indexes:
        return list(map(look, images))
    looks = ordered_map(look, images)
    many = len(images) > _QUIETLY
    return list(progress(looks, len(images), "Looking for copies") if many else looks)
