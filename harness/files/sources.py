"""Lists the files of a folder or archive. Nothing is unpacked under a name that it chose."""

import lzma
import os
import re
import shutil
import stat
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from harness.core.errors import HarnessError
from harness.core.limits import MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES

_OTHER_ARCHIVES = {".rar", ".7z", ".gz", ".bz2", ".xz"}
TAR_SUFFIX = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz)$", re.IGNORECASE)
_READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error,
                lzma.LZMAError, tarfile.TarError)  # fmt: skip


@dataclass(frozen=True)
class File:
    name: PurePosixPath
    """Its path, starting with the name of the folder or archive that was listed."""
    size: int
    load: Callable[[], bytes]
    location: Path
    """The file on disk: itself, or its archive."""

    def __str__(self) -> str:
        return str(self.name)

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        if self.size > limit:
            raise HarnessError(
                f"{self} holds {self.size >> 20:,} MB; the limit for such a file is "
                f"{limit >> 20:,} MB. Check that it is the right file."
            )
        try:
            return self.load()
        except _READ_ERRORS as error:
            raise HarnessError(f"{self} cannot be read: {error}. Save it again.") from None


def single_file(path: Path, name: PurePosixPath | None = None) -> File:
    if not path.is_file():
        raise HarnessError(f"{path} is not a file. Check the path.")
    return File(name or PurePosixPath(path), path.stat().st_size, path.read_bytes, path)


def list_files(path: Path, trusted: bool = False) -> list[File]:
    """Every file in a folder or zip, by name, without the litter of file managers.

    In a trusted folder (the user's data, not a submission) links are followed and zips opened.
    """
    if not path.exists():
        raise HarnessError(f"{path} does not exist. Check the path.")
    if path.suffix.lower() in _OTHER_ARCHIVES and path.is_file() and not is_archive(path):
        raise HarnessError(f"{path} is neither a zip nor a tar. Unpack it, and give the folder.")
    files, total = [], 0
    root = PurePosixPath(Path(os.path.normpath(path.absolute())).name)
    for file in _in_folder(path, root, trusted) if path.is_dir() else _in_file(path, root):
        files.append(file)
        total += file.size
        if len(files) > MAX_FILES or total > MAX_TOTAL_BYTES:
            raise HarnessError(
                f"{path} is past the limit of {MAX_FILES:,} files and {MAX_TOTAL_BYTES >> 30} GB "
                "unpacked. Give only the files that are needed."
            )
    return sorted(files, key=lambda file: file.name.parts)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" or bool(TAR_SUFFIX.search(path.name))


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in {"__macosx", "thumbs.db", "desktop.ini"}


def _in_folder(root: Path, name: PurePosixPath, trusted: bool) -> Iterator[File]:
    inside = root.resolve()
    seen = {inside}
    pending = [(root, name)]
    while pending:
        folder, name = pending.pop()
        for path in sorted(folder.iterdir()):
            if is_litter(path.name):
                continue
            if path.is_symlink():
                target = Path(os.path.realpath(path))
                if not path.exists():
                    raise HarnessError(f"{path} is a broken link. Replace it with the file.")
                if not trusted and not target.is_relative_to(inside):
                    raise HarnessError(
                        f"{path} is a link to something outside {root}, which a submission may "
                        "not use. Copy the file in its place."
                    )
                if path.is_dir() and (target in seen or target.is_relative_to(inside)):
                    continue
                seen.add(target)
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                pending.append((path, name / path.name))
            elif stat.S_ISREG(status.st_mode) and trusted:
                yield from _in_file(path, name / path.name)
            elif stat.S_ISREG(status.st_mode):
                yield File(name / path.name, status.st_size, path.read_bytes, path)


def _in_file(path: Path, name: PurePosixPath) -> Iterator[File]:
    if not is_archive(path) or not path.is_file():
        yield single_file(path, name)
    elif path.suffix.lower() == ".zip":
        yield from _in_zip(path, name)
    else:
        yield from _in_tar(path, name)


def _safe_parts(written: str) -> list[str]:
    """The parts of a member's name; none for a folder or for litter."""
    written = written.replace("\\", "/")
    parts = [part for part in written.split("/") if part not in ("", ".", "..")]
    return [] if written.endswith("/") or any(map(is_litter, parts)) else parts


def _in_zip(path: Path, name: PurePosixPath) -> Iterator[File]:
    try:
        archive = zipfile.ZipFile(path)
    except _READ_ERRORS as error:
        raise HarnessError(f"{path} is not a readable zip ({error}). Copy it again.") from None
    for member in archive.infolist():
        if parts := _safe_parts(member.filename):
            load = partial(_unpack, archive, member)
            yield File(name.joinpath(*parts), member.file_size, load, path)


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        # Asking for the stated size stops an archive that understates it.
        return stream.read(member.file_size)


def _in_tar(path: Path, name: PurePosixPath) -> Iterator[File]:
    """A compressed tar can be read only from its start, so its files are copied out in turn."""
    spool, passed = _Spool(), 0
    try:
        with tarfile.open(path, "r|*") as archive:
            for count, member in enumerate(archive):
                passed += member.size
                too_large = passed > MAX_TOTAL_BYTES or member.size > MAX_FILE_BYTES
                if too_large or count > 2 * MAX_FILES:
                    raise HarnessError(
                        f"{path} is past the limit of {MAX_FILES:,} files, "
                        f"{MAX_FILE_BYTES >> 30} GB for one and {MAX_TOTAL_BYTES >> 30} GB for "
                        "all. Give only the files that are needed."
                    )
                if member.isfile() and (parts := _safe_parts(member.name)):
                    load = spool.keep(archive.extractfile(member), member.size)
                    yield File(name.joinpath(*parts), member.size, load, path)
    except _READ_ERRORS as error:
        raise HarnessError(f"{path} is not a readable tar ({error}). Copy it again.") from None


class _Spool:
    """One nameless temporary file that holds many, for as long as any of them is in use."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def keep(self, stream: Any, size: int) -> Callable[[], bytes]:
        start = self._file.seek(0, os.SEEK_END)
        shutil.copyfileobj(stream, self._file)
        return partial(self._read, start, size)

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)
