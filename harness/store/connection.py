"""The only place where the database is opened.

DuckDB allows one writer or many readers, and refuses at once otherwise. So every operation takes
a lock, connects, and closes again: nothing may keep a connection.
"""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from harness.errors import HarnessError
from harness.workspace import home, lock

SCHEMA_VERSION = 1
PATIENCE_S = 30
_CONFIG: dict = {
    "storage_compatibility_version": "v1.0.0",  # lets any DuckDB 1.x client open the file
    "autoinstall_known_extensions": False,
}


class DatabaseUnusable(HarnessError):
    pass


def database_path() -> Path:
    return home() / "results.duckdb"


@contextmanager
def connect(write: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection in one transaction, which is committed if the block succeeds."""
    path = database_path()
    with lock("database"):
        try:
            if not path.exists():
                _create(path)
            # Read-only first: opening for writing could alter a file that we then refuse.
            with _open(path, read_only=True) as connection:
                _check_version(connection, path)
                if not write:
                    yield connection
                    return
            with _open(path, read_only=False) as connection:
                connection.begin()
                yield connection
                connection.commit()
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise _explained(error, path) from None


def _create(path: Path) -> None:
    partial = path.with_name(f".{path.name}.partial")
    for leftover in (partial, Path(f"{partial}.wal")):
        leftover.unlink(missing_ok=True)
    with duckdb.connect(partial, config=_CONFIG) as connection:
        connection.execute(Path(__file__).with_name("schema.sql").read_text())
        connection.execute(f"INSERT INTO meta VALUES ({SCHEMA_VERSION})")
        connection.execute("CHECKPOINT")
    partial.replace(path)


def _open(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return duckdb.connect(path, read_only=read_only, config=_CONFIG)
        except duckdb.IOException as error:
            # Outsiders such as notebooks do not take our lock.
            if "set lock" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _check_version(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    try:
        [(version,)] = connection.execute("SELECT max(schema_version) FROM meta").fetchall()
    except duckdb.ProgrammingError:
        version = None
    if version != SCHEMA_VERSION:
        raise DatabaseUnusable(
            f"{path} has schema version {version} and this release reads {SCHEMA_VERSION}, so it "
            "comes from a newer release or another program. It was left untouched. Upgrade "
            "lesionbench, or set HARNESS_HOME to another folder."
        )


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
        "is damaged, move it aside and repeat your eval commands, which reuse the kept runs."
    )
