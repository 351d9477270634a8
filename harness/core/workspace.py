"""The one folder that holds all state, and safe ways to write in it."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import BaseFileLock, FileLock
from platformdirs import user_data_path

from harness.core.errors import HarnessError

SERVING_PACKS = "LESIONBENCH_SERVING_PACKS"
"""The variable that tells the leaderboard that its workspace is made from a folder of packs."""


def home() -> Path:
    chosen = os.environ.get("HARNESS_HOME") or str(user_data_path("lesionbench"))
    return _resolved(os.path.abspath(os.path.expanduser(chosen)))  # noqa: PTH100, PTH111


@lru_cache(maxsize=1)
def _resolved(path: str) -> Path:
    """It is asked for several times an image, and following links is slow."""
    return Path(path).resolve()


@contextmanager
def scratch_workspace() -> Iterator[None]:
    """Within this, the whole process works in an empty workspace, which is deleted afterwards."""
    before = os.environ.get("HARNESS_HOME", "")
    with TemporaryDirectory(prefix="lesionbench-") as os.environ["HARNESS_HOME"]:
        try:
            yield
        finally:
            os.environ["HARNESS_HOME"] = before


def is_read_only() -> bool:
    return home().exists() and not os.access(home(), os.W_OK)


def lock(name: str) -> BaseFileLock:
    """A lock among processes, which the system releases if its holder is killed."""
    if is_read_only():
        raise HarnessError(
            f"The workspace {home()} is read-only, and this command writes to it. Set "
            "HARNESS_HOME to a folder of your own."
        )
    folder = home() / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{name}.lock")


def write_atomically(path: Path, data: bytes, durable: bool = True) -> None:
    """Leaves either the old file or the whole new one, whatever interrupts the write."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_unfinished(path: Path) -> bool:
    """Whether this is what `write_atomically` leaves when its process is killed."""
    return bool(re.fullmatch(r"\.\d+-\d+\.partial", path.name))
