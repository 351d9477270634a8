"""Each entry's history, kept beside the run folders so that the database can be made again."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from duckdb import DuckDBPyConnection

from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.core.log import note
from harness.core.records import Run, Stored, latest_of_each_seed
from harness.core.workspace import home, write_atomically
from harness.store import folders, rows

EntryKey = tuple[str, str, str]
"""Name, benchmark and split."""


def key_of(run: Run) -> EntryKey:
    return run.submission, run.benchmark, run.split


def read_history(connection: DuckDBPyConnection, key: EntryKey) -> list[Stored]:
    found = connection.execute(
        "SELECT record, status FROM runs WHERE submission = ? AND benchmark = ? AND split = ? "
        "ORDER BY position",
        key,
    ).fetchall()
    return [Stored(Run(**json.loads(record)), status) for record, status in found]


def keep_history(connection: DuckDBPyConnection, key: EntryKey) -> None:
    history = [
        {"status": stored.status, "run": stored.run.record()}
        for stored in read_history(connection, key)
    ]
    write_atomically(_folder() / f"{hash_json(key)[:20]}.json", json.dumps(history).encode())


def keep_all_histories(connection: DuckDBPyConnection) -> None:
    query = "SELECT DISTINCT submission, benchmark, split FROM runs"
    for key in connection.execute(query).fetchall():
        keep_history(connection, key)


def any_kept() -> bool:
    return any(_folder().glob("*.json")) or any(map(folders.is_format_1, folders.all_folders()))


def restore(connection: DuckDBPyConnection) -> None:
    """Fills an empty database from the histories and the run folders."""
    histories = {key_of(history[0].run): history for history in _kept_histories()}
    for history in (_histories_of_format_1() | histories).values():
        for stored in history:
            _restore_run(connection, stored)


def _restore_run(connection: DuckDBPyConnection, stored: Stored) -> None:
    run, status = stored.run, stored.status
    if status in ("current", "superseded"):
        if found := folders.read_run(folders.run_folder(run.id)):
            rows.save_cohort(connection, found[0])
            rows.save_scores(connection, *found)
        else:
            note(
                f"The scores of {run.submission} on {run.benchmark}, seed {run.seed}, are damaged "
                "or gone. Evaluate it again."
            )
            status = "removed"
    rows.save_run(connection, run, status)


def _folder() -> Path:
    return home() / "runs" / "histories"


def _kept_histories() -> Iterator[list[Stored]]:
    for path in sorted(_folder().glob("*.json")):
        try:
            kept = json.loads(path.read_bytes())
            yield [Stored(Run(**each["run"]), each["status"]) for each in kept]
        except (ValueError, KeyError, TypeError):
            raise HarnessError(
                f"The database is lost, and {path} is damaged too. Move that file away to get "
                "the other entries back, then evaluate the missing one again."
            ) from None


def _histories_of_format_1() -> dict[EntryKey, list[Stored]]:
    """That format kept none, so the runs are taken in the order in which they were made."""
    old = filter(folders.is_format_1, folders.all_folders())
    by_time = sorted(old, key=lambda folder: (folder / folders.SCORES).stat().st_mtime_ns)
    found = [each[1] for each in map(folders.read_run, by_time) if each]
    entries = defaultdict(list)
    for run in sorted(found, key=lambda run: run.created):
        entries[key_of(run)].append(run)
    histories = {}
    for key, runs in entries.items():
        # A seed that repeated another's predictions was refused, but its folder stayed.
        current = {run.predictions: run.id for run in reversed(latest_of_each_seed(runs))}.values()
        histories[key] = [Stored(r, "current" if r.id in current else "superseded") for r in runs]
    return histories
