"""The schema of `benchmarks.toml`."""

import tomllib
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Literal

from pydantic import Field

from harness.core.errors import unknown
from harness.core.hashing import hash_bytes
from harness.core.resources import CATALOG
from harness.files.text import Strict, validate

Part = Literal["images", "masks", "labels", "lesions"]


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
    frames: int = 0
    """Where its IDs are the numbers from 1 to this, which other data sets use too."""
    frame_shape: tuple[int, int] | None = None
    videos: list[int] = Field(default_factory=list)
    """The first frame of each."""
    metrics: list[str] = Field(default_factory=list)
    """Those that its field prints. They are always computed, and are columns of its boards."""
    classes: list[str] = Field(default_factory=list)
    diagnoses: dict[str, str] = Field(default_factory=dict)
    """The subgroup of each class's positives; `otherwise` for a case that is in none."""
    splits: dict[str, OfficialSplit] = Field(default_factory=dict)
    mirrors: list[str] = Field(default_factory=list)
    downloads: list[Download] = Field(default_factory=list)

    def video_of(self, case_id: str) -> str | None:
        return f"video {bisect_right(self.videos, int(case_id))}" if self.videos else None


class BenchmarkSpec(Strict):
    dataset: str
    description: str = ""
    task: str = "segmentation"
    ranked_by: str
    folders: list[str] = Field(default_factory=list)
    """What people call a folder of its files, apart from the benchmark's own name."""
    caveat: str = ""
    """What limits every result on it."""
    pool: str | None = None
    """The data set's split that it divides anew: by hash, by positions, or by a list in ids/."""
    by_hash: dict[str, int] = Field(default_factory=dict)
    test_positions: list[int] = Field(default_factory=list)
    test_digest: str | None = None
    fingerprints: dict[str, str] = Field(default_factory=dict)
    """By split, for when only a part of the pool is imported."""


class SuiteSpec(Strict):
    description: str = ""
    train: list[str]
    """The benchmarks whose training splits, together, are the suite's."""
    tests: list[str]
    repeats: list[str] = Field(default_factory=list)
    """The tests that share images with another. They are shown, and are in no mean."""
    ranked_on: list[str]
    """The tests whose mean ranks its board."""
    ranked_by: str


class Catalog(Strict):
    datasets: dict[str, DatasetSpec]
    benchmarks: dict[str, BenchmarkSpec]
    suites: dict[str, SuiteSpec]

    def dataset(self, name: str) -> DatasetSpec:
        """One that can be imported, which takes a benchmark on it."""
        used = {spec.dataset for spec in self.benchmarks.values()}
        real = [key for key, spec in self.datasets.items() if key in used and not spec.synthetic]
        if name not in real:
            raise unknown("data set", name, [*real, *self.suites])
        return self.datasets[name]

    def benchmarks_on(self, dataset: str) -> dict[str, BenchmarkSpec]:
        return {name: spec for name, spec in self.benchmarks.items() if spec.dataset == dataset}


@cache
def catalog() -> Catalog:
    return validate(Catalog, tomllib.loads(CATALOG.read_text("utf-8")), CATALOG)


def id_digest(ids: Iterable[str]) -> str:
    return hash_bytes("\n".join(sorted(ids)).encode())


def fingerprint(truth: Mapping[str, str]) -> str:
    """A hash of IDs and of each one's binarised truth."""
    return id_digest(f"{case_id} {value}" for case_id, value in truth.items())
