"""Saves, finds and removes runs."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
from duckdb import DuckDBPyConnection

from harness.core.errors import HarnessError
from harness.core.records import Cohort, Run, Stored
from harness.store import rows
from harness.store.connection import has_database, read, write
from harness.store.histories import keep_history, key_of, read_history

_MATCHING = """($benchmark IS NULL OR benchmark = $benchmark) AND ($split IS NULL OR split = $split)
    AND (len($names) = 0 OR list_contains($names::VARCHAR[], submission))
    AND ($removed OR status <> 'removed')"""

Settle = Callable[[list[Run]], Collection[Run]]
"""From an entry's current runs to those that are current once the new ones are stored. It may
refuse, and is asked inside the transaction, so that two commands at once see each other."""


def save(cohort: Cohort, runs: Sequence[Run], settle: Settle | None = None) -> None:
    """Adds runs to one entry: all or none, and safe to repeat. By default, its only seeds."""

    def work(connection: DuckDBPyConnection) -> None:
        key = key_of(runs[0])
        before = [stored.run for stored in read_history(connection, key) if stored.current]
        _refuse_mixed_origins(before, runs[0])
        current = {run.id for run in (settle(before) if settle else runs)}
        rows.save_cohort(connection, cohort)
        for run in before:
            if run.id not in current:
                connection.execute("UPDATE runs SET status = 'superseded' WHERE id = ?", [run.id])
        for run in runs:
            rows.save_run(connection, run, "current" if run.id in current else "superseded")
            rows.save_scores(connection, cohort, run)
        keep_history(connection, key)

    write(work)


def save_failure(run: Run) -> None:
    def work(connection: DuckDBPyConnection) -> None:
        rows.save_run(connection, run, "failed")
        keep_history(connection, key_of(run))

    write(work)


def find_runs(
    benchmark: str | None = None,
    split: str | None = None,
    names: Sequence[str] = (),
    removed: bool = False,
) -> list[Stored]:
    """Runs without their scores, oldest first; the failed and the superseded too."""
    if not has_database():
        return []
    query = f"SELECT record, status FROM runs WHERE {_MATCHING} ORDER BY position"
    values = {"benchmark": benchmark, "split": split, "names": list(names), "removed": removed}
    found = read(lambda connection: connection.execute(query, values).fetchall())
    return [Stored(Run(**json.loads(record)), status) for record, status in found]


def load_columns(runs: Sequence[Run]) -> None:
    """Fills in the runs' per-image columns."""
    if not (by_id := {run.id: run for run in runs}):
        return
    query = "SELECT * FROM run_columns WHERE run_id IN (SELECT unnest($1))"
    table = read(lambda connection: connection.execute(query, [list(by_id)]).fetchnumpy())
    fields = table["run_id"], table["name"], table["per_image"]
    for run_id, name, values in zip(*fields, strict=True):
        by_id[run_id].columns[name] = np.asarray(values)


def load_cohort(run: Run) -> Cohort:
    query = "SELECT record FROM samples WHERE benchmark = ? AND split = ? AND fingerprint = ?"
    key = [run.benchmark, run.split, run.fingerprint]
    [(record,)] = read(lambda connection: connection.execute(query, key).fetchall())
    return Cohort(**json.loads(record))


def remove(runs: Sequence[Run]) -> None:
    """Their records stay, under IDs that no later run takes, since a try cannot be undone."""

    def work(connection: DuckDBPyConnection) -> None:
        for run in runs:
            rows.delete_scores(connection, run.id)
            gone = replace(run, id=f"{run.id}-{run.predictions[:12]}-removed")
            connection.execute("DELETE FROM runs WHERE id = ?", [gone.id])
            connection.execute(
                "UPDATE runs SET id = ?, record = ?, status = 'removed' WHERE id = ?",
                [gone.id, json.dumps(gone.record()), run.id],
            )
        for key in set(map(key_of, runs)):
            keep_history(connection, key)

    write(work)


def _refuse_mixed_origins(current: Sequence[Run], run: Run) -> None:
    if current and current[0].origin != run.origin:
        raise HarnessError(
            f"{run.submission} on {run.benchmark} has {current[0].origin} runs, which {run.origin} "
            "ones may not join or supersede. Use another name, or first run: "
            f"harness remove {run.submission} -b {run.benchmark}"
        )
