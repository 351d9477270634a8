"""What the workspace holds of each data set.

Files are named by their content and the index is written last, so that an interrupted import
changes nothing.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from harness.core.errors import HarnessError
from harness.core.hashing import hash_bytes, hash_file
from harness.core.workspace import home, is_unfinished, lock, write_atomically

_INDEX = "index.json"
FORMAT = 2

Orientation = Literal["stored", "displayed"]


class StoredFile(BaseModel):
    name: str
    hash: str
    shape: tuple[int, int]
    orientation: int | None = None
    """The value of EXIF's tag, where a photograph is to be turned by it."""

    @property
    def identity(self) -> str:
        """Changes with the pixels that are read from it."""
        return f"{self.hash}-{self.orientation}" if self.orientation else self.hash


class StoredMask(StoredFile):
    rule: str
    """How its pixels are read, as JSON."""
    truth: str
    """The digest of the binarised mask."""
    area: int


class CaseRecord(BaseModel):
    split: str
    image: StoredFile | None = None
    mask: StoredMask | None = None
    labels: dict[str, int] | None = None
    groups: dict[str, str] | None = None
    patient: str | None = None


class OwnBenchmark(BaseModel):
    task: str
    ranked_by: str


class Index(BaseModel):
    format: int = 1
    name: str
    origin: str | None = None
    """The catalogued data set that this is, or is a copy of."""
    cases: dict[str, CaseRecord]
    classes: list[str]
    cluster: str = "patient"
    """What its cases' `patient` really is, such as a video."""
    own_benchmarks: dict[str, OwnBenchmark] | None = None
    sources: dict[str, str] | None = None
    """Where the ground truth was read from, each with a signature of its state at the time."""
    truth_files: list[str] | None = None
    """The hashes of the tables and archives among those."""
    orientation: Orientation | None = None
    """The way up of the photographs on which the masks were drawn, if the user had to say."""

    @property
    def folder(self) -> Path:
        return home() / "data" / self.name

    def ids(self, split: str) -> list[str]:
        return sorted(case_id for case_id, case in self.cases.items() if case.split == split)

    def changed_sources(self) -> list[str]:
        sources = (self.sources or {}).items()
        return [
            path for path, then in sources if Path(path).exists() and signature(Path(path)) != then
        ]

    def store(self, kind: str, case_id: str, suffix: str, data: bytes) -> tuple[str, str]:
        """Keeps a copy of a file, and returns its name and hash."""
        digest = hash_bytes(data)
        path = self.folder / kind / f"{case_id}.{digest[:8]}{suffix}"
        if not path.is_file() or path.read_bytes() != data:
            write_atomically(path, data, durable=False)
        return f"{kind}/{path.name}", digest

    def is_intact(self, stored: StoredFile) -> bool:
        path = self.folder / stored.name
        return path.is_file() and hash_file(path) == stored.hash

    def read(self, stored: StoredFile) -> bytes:
        path = self.folder / stored.name
        data = path.read_bytes() if path.is_file() else b""
        if hash_bytes(data) != stored.hash:
            raise HarnessError(
                f"{path} has changed or gone since it was imported, so it cannot be used. Repeat "
                f"the `harness data` command that brought in '{self.name}' to restore it."
            )
        return data


def dataset_names() -> list[str]:
    return sorted(path.parent.name for path in (home() / "data").glob(f"*/{_INDEX}"))


def all_indexes() -> list[Index]:
    return [index for index in map(load_index, dataset_names()) if index]


def is_users_own(name: str) -> bool:
    """A user's data keeps its name, though a later release gives that to a built-in data set."""
    index = load_index(name)
    return index is not None and index.origin != name


def load_index(name: str) -> Index | None:
    path = home() / "data" / name / _INDEX
    return _parse(path.read_bytes(), path) if path.is_file() else None


@lru_cache(maxsize=32)
def _parse(data: bytes, path: Path) -> Index:
    try:
        index = Index.model_validate_json(data)
    except ValidationError:
        raise HarnessError(
            f"{path} is damaged, or is not lesionbench's. Move it away, and import the data again."
        ) from None
    if index.format > FORMAT:
        raise HarnessError(f"{path} was written by a newer release. Upgrade lesionbench.")
    return index


@contextmanager
def updating(index_name: str, origin: str | None) -> Iterator[Index]:
    """The data set's index, new if need be, saved if the block succeeds."""
    with lock(f"data-{index_name}"):
        blank = Index(name=index_name, origin=origin, cases={}, classes=[])
        before = load_index(index_name) or blank
        if before.origin != origin:
            raise HarnessError(f"'{index_name}' already names other data. Choose another name.")
        index = before.model_copy(update={"format": FORMAT}, deep=True)
        try:
            yield index
        except HarnessError:
            _prune(before)
            raise
        write_atomically(index.folder / _INDEX, index.model_dump_json(exclude_none=True).encode())
        _prune(index)


def _prune(index: Index) -> None:
    used = {file.name for case in index.cases.values() for file in (case.image, case.mask) if file}
    for kind in ("images", "masks"):
        for path in (index.folder / kind).glob("*"):
            if f"{kind}/{path.name}" not in used and is_our_copy(path):
                path.unlink()


def is_our_copy(path: Path) -> bool:
    """Users may keep files of their own here. Ours carry the hash of their content in the name."""
    if path.is_symlink() or not path.is_file():
        return False
    named = re.fullmatch(r".+\.([0-9a-f]{8})\.\w+", path.name)
    return hash_file(path).startswith(named[1]) if named else is_unfinished(path)


def signature(source: Path) -> str:
    """Changes when a file, or any file directly in a folder, is added, removed or written."""
    files = sorted(source.iterdir()) if source.is_dir() else [source]
    states = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
    return hash_bytes(repr([state for state in states if state[0][0] != "."]).encode())


def protected_paths() -> list[Path]:
    """Every place known to hold ground truth or results, which no submission may reach."""
    return [home(), *(Path(source) for index in all_indexes() for source in index.sources or ())]


def truth_hashes() -> set[str]:
    """Those of every file known to hold ground truth. An empty mask gives nothing away."""
    indexes = all_indexes()
    masks = (case.mask for index in indexes for case in index.cases.values())
    whole = {digest for index in indexes for digest in index.truth_files or ()}
    return whole | {mask.hash for mask in masks if mask and mask.area}
