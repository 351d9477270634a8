"""The only place where the database is opened, and so created, upgraded and recovered.

DuckDB allows one writer or many readers, and refuses at once otherwise. So every operation takes
a lock, connects, and closes again: nothing may keep a connection.
"""

import atexit
import errno
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import duckdb
from duckdb import DuckDBPyConnection

from harness.core.errors import HarnessError
from harness.core.hashing import hash_file
from harness.core.log import note
from harness.core.workspace import home, is_read_only, lock, write_atomically
from harness.store import histories
from harness.store.migrations import SCHEMA_VERSION, can_migrate, migrate

T = TypeVar("T")
Work = Callable[[DuckDBPyConnection], T]

PATIENCE_S = 30
_CONFIG: dict = {
    "storage_compatibility_version": "v1.0.0",  # lets any DuckDB 1.x client open the file
    "autoinstall_known_extensions": False,
}
_DAMAGED = re.compile(r"not a valid DuckDB|Corrupt database|Could not read (enough|all) bytes")
_COPY_LOCK = threading.Lock()


class DatabaseUnusable(HarnessError):
    pass


def database_path() -> Path:
    return home() / "results.duckdb"


def has_database() -> bool:
    return database_path().exists() or histories.any_kept()


def read(work: Work[T]) -> T:
    if is_read_only():
        with _COPY_LOCK:
            return _recovering(_private_copy(), work, writes=False)
    with lock("database"):
        return _recovering(database_path(), work, writes=False)


def write(work: Work[T]) -> T:
    """In one transaction, which is committed if the work succeeds."""
    with lock("database"):
        return _recovering(database_path(), work, writes=True)


def _recovering(path: Path, work: Work[T], writes: bool) -> T:
    try:
        try:
            return _carry_out(path, work, writes)
        except duckdb.Error as error:
            if not _DAMAGED.search(str(error)):
                raise
        aside = path.with_name(f"results.damaged-{hash_file(path)[:8]}.duckdb")
        path.replace(aside)
        note(f"{database_path()} is damaged. A copy is kept as {aside}.")
        return _carry_out(path, work, writes)
    except (duckdb.OperationalError, duckdb.FatalException) as error:
        raise _explained(error, database_path()) from None


def _carry_out(path: Path, work: Work[T], writes: bool) -> T:
    if not path.exists():
        _create(path)
    # Read-only first: opening for writing could alter a file that we then refuse.
    with _open(path, read_only=True) as connection:
        version = _version(connection)
        if version == SCHEMA_VERSION and not writes:
            return work(connection)
    if version != SCHEMA_VERSION:
        _upgrade(path, version)
    with _open(path, read_only=not writes) as connection:
        connection.begin()
        result = work(connection)
        connection.commit()
        return result


def _create(path: Path) -> None:
    partial = path.with_name(f".{path.name}.partial")
    # A lost database's log must not be replayed into the new one.
    for leftover in (partial, _log_of(partial), _log_of(path)):
        leftover.unlink(missing_ok=True)
    with duckdb.connect(partial, config=_CONFIG) as connection:
        connection.begin()
        connection.execute(Path(__file__).with_name("schema.sql").read_text("utf-8"))
        connection.execute(f"INSERT INTO meta VALUES ({SCHEMA_VERSION})")
        if histories.any_kept():
            note(f"Rebuilding the database from {home() / 'runs'}.")
            histories.restore(connection)
            _keep_histories(connection)
        connection.commit()
        connection.execute("CHECKPOINT")
    partial.replace(path)


def _upgrade(path: Path, version: int | None) -> None:
    if version is None or not can_migrate(version):
        raise DatabaseUnusable(
            f"{database_path()} has schema version {version} and this release reads "
            f"{SCHEMA_VERSION}, so it comes from a newer release or another program. It was left "
            "untouched. Upgrade lesionbench, or set HARNESS_HOME to another folder."
        )
    _open(path, read_only=False).close()  # folds the log into the file, so that the copy is whole
    backup = path.with_name(f"results.format-{version}-{hash_file(path)[:8]}.duckdb")
    write_atomically(backup, path.read_bytes())
    with _open(path, read_only=False) as connection:
        connection.begin()
        migrate(connection, version)
        _keep_histories(connection)
        connection.commit()
    if not is_read_only():
        note(f"Upgraded the database to format {SCHEMA_VERSION}. The old one is kept as {backup}.")


def _keep_histories(connection: DuckDBPyConnection) -> None:
    if not is_read_only():
        histories.keep_all_histories(connection)


def _private_copy() -> Path:
    """A read-only workspace's database, where it can be upgraded, and is in no writer's way."""
    path, copy = database_path(), _scratch() / "results.duckdb"
    sources = [source for source in (path, _log_of(path)) if source.exists()]
    state = repr([path, *((s.stat().st_mtime_ns, s.stat().st_size) for s in sources)])
    stamp = _scratch() / "state"
    if not stamp.exists() or stamp.read_text() != state:
        for stale in _scratch().iterdir():
            stale.unlink()
        for source in sources:
            shutil.copyfile(source, _scratch() / source.name)
        stamp.write_text(state)
    return copy


@cache
def _scratch() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="lesionbench-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _open(path: Path, read_only: bool) -> DuckDBPyConnection:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return duckdb.connect(path, read_only=read_only, config=_CONFIG)
        except duckdb.IOException as error:
            # Outsiders such as notebooks do not take our lock.
            if "set lock" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _version(connection: DuckDBPyConnection) -> int | None:
    try:
        return connection.execute("SELECT max(schema_version) FROM meta").fetchall()[0][0]
    except duckdb.ProgrammingError:
        return None


def _explained(error: duckdb.Error, path: Path) -> Exception:
    if "No space left" in str(error):
        return OSError(errno.ENOSPC, "No space left on device", str(path))
    if "set lock" in str(error) or isinstance(error, duckdb.ConnectionException):
        return DatabaseUnusable(
            f"Another program, perhaps a notebook, holds {path} open. Close its connection and "
            "repeat the command; finished work is kept."
        )
    return DatabaseUnusable(
        f"{path} cannot be used: {error}. If a newer release wrote it, upgrade lesionbench. If it "
        "is damaged, move it aside, and the next command rebuilds it."
    )
