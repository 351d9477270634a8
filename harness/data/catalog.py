"""The schema of `benchmarks.toml`."""

import tomllib
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Literal

from pydantic import Field

from harness.core.errors import unknown
from harness.core.hashing import hash_bytes
from harness.core.resources import CATALOG
from harness.files.text import Strict, validate

SPLITS = ("train", "val", "test")
Part = Literal["images", "masks", "labels", "lesions", "list"]


class OfficialSplit(Strict):
    """What tells a publisher's split from a look-alike."""

    size: int
    digest: str | None = None
    mask_pixels: int | None = None
    fingerprint: str | None = None
    positives: dict[str, int] = Field(default_factory=dict)

    def matches(self, ids: Collection[str]) -> bool:
        """By their number alone, where the IDs are not on record."""
        return len(ids) == self.size and self.digest in (None, id_digest(ids))


class Download(Strict):
    file: str
    split: str
    holds: list[Part]
    checksum: str | None = None
    """MD5 if 32 digits, SHA-256 if 64."""
    urls: list[str] = Field(default_factory=list)
    """If empty, the file's name under each of the data set's mirrors."""


class DatasetSpec(Strict):
    title: str
    terms: str
    citation: str = ""
    """BibTeX."""
    synthetic: bool = False
    homepage: str = ""
    id_pattern: str = ""
    mentions: str = ""
    """A pattern for the names of collections that may hold its images."""
    image_name: str = ""
    mask_name: str = ""
    sizes_vary: bool = False
    classes: list[str] = Field(default_factory=list)
    diagnoses: dict[str, str] = Field(default_factory=dict)
    """The subgroup of each class's positives; `otherwise` for a case that is in none."""
    splits: dict[str, OfficialSplit] = Field(default_factory=dict)
    mirrors: list[str] = Field(default_factory=list)
    downloads: list[Download] = Field(default_factory=list)


class BenchmarkSpec(Strict):
    dataset: str
    description: str = ""
    task: str = "segmentation"
    ranked_by: str
    trained_on: str | None = None
    """With no training split of its own, the benchmark whose checkpoints are scored on it."""
    pool: str | None = None
    """The data set's split that this benchmark divides anew, in one of the next three ways."""
    by_hash: dict[str, int] = Field(default_factory=dict)
    test_positions: list[int] = Field(default_factory=list)
    test_list: int = 0
    """The length of the list of test IDs that the publisher provides."""
    test_digest: str | None = None
    test_fingerprint: str | None = None


class Catalog(Strict):
    datasets: dict[str, DatasetSpec]
    benchmarks: dict[str, BenchmarkSpec]

    def dataset(self, name: str) -> DatasetSpec:
        """One that can be imported, which takes a benchmark on it."""
        used = {spec.dataset for spec in self.benchmarks.values()}
        real = [key for key, spec in self.datasets.items() if key in used and not spec.synthetic]
        if name not in real:
            raise unknown("data set", name, real)
        return self.datasets[name]


@cache
def catalog() -> Catalog:
    return validate(Catalog, tomllib.loads(CATALOG.read_text("utf-8")), CATALOG)


def id_digest(ids: Iterable[str]) -> str:
    return hash_bytes("\n".join(sorted(ids)).encode())


def fingerprint(truth: Mapping[str, str]) -> str:
    """A hash of IDs and of each one's binarised truth."""
    return id_digest(f"{case_id} {value}" for case_id, value in truth.items())


def split_by_hash(name: str, ids: Iterable[str], sizes: Mapping[str, int]) -> dict[str, list[str]]:
    """In order of the SHA-256 of `name:id`: test first, then val, and the rest is train."""
    ordered = sorted(ids, key=lambda case_id: hash_bytes(f"{name}:{case_id}".encode()))
    test, val = sizes.get("test", 0), sizes.get("val", 0)
    parts = {
        "train": ordered[test + val :],
        "val": ordered[test : test + val],
        "test": ordered[:test],
    }
    return {split: sorted(part) for split, part in parts.items() if part}
