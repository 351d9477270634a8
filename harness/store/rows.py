"""Writes samples, runs and scores to the database's tables."""

import json
from dataclasses import asdict

import numpy as np
from duckdb import DuckDBPyConnection

from harness.core.records import Cohort, Run, Status
from harness.tasks.registry import task_of

_RUN_FIELDS = ("id", "submission", "benchmark", "split", "seed", "version", "predictions",
               "fingerprint", "created", "origin", "error")  # fmt: skip


def save_cohort(connection: DuckDBPyConnection, cohort: Cohort) -> None:
    key, record = [cohort.benchmark, cohort.split, cohort.fingerprint], json.dumps(asdict(cohort))
    where = "WHERE benchmark = ? AND split = ? AND fingerprint = ?"
    if connection.execute(f"SELECT record FROM samples {where}", key).fetchall() != [(record,)]:
        connection.execute(f"DELETE FROM samples {where}", key)
        connection.execute(
            "INSERT INTO samples VALUES (?, ?, ?, string_split(?, chr(10)), ?)",
            [*key, "\n".join(cohort.ids), record],
        )


def save_run(connection: DuckDBPyConnection, run: Run, status: Status) -> None:
    [(position,)] = connection.execute("SELECT coalesce(max(position), 0) + 1 FROM runs").fetchall()
    values = [getattr(run, name) for name in _RUN_FIELDS]
    values += [json.dumps(run.record()), position, status]
    connection.execute("DELETE FROM runs WHERE id = ?", [run.id])
    connection.execute(f"INSERT INTO runs VALUES ({', '.join('?' * len(values))})", values)


def save_scores(connection: DuckDBPyConnection, cohort: Cohort, run: Run) -> None:
    if not all(np.isfinite(column).all() for column in run.columns.values()):
        raise ValueError(f"Run {run.id} has a score that is not finite.")  # SQL would skip it
    declared = task_of(cohort).metrics
    keys, n = list(run.metric_versions), len(cohort.ids)
    values = [declared[key].value(run.columns) if key in declared else None for key in keys]
    delete_scores(connection, run.id)
    connection.execute(
        "INSERT INTO run_metrics SELECT ?, unnest(?), unnest(?), unnest(?::DOUBLE[])",
        [run.id, keys, [run.metric_versions[key] for key in keys], values],
    )
    flat = np.concatenate(list(run.columns.values()))
    connection.register("flat", {"position": np.arange(len(flat)), "value": flat})
    connection.execute(
        "INSERT INTO run_columns SELECT $1, $2[number + 1], per_image FROM (SELECT position // $3 "
        "AS number, list(value ORDER BY position) AS per_image FROM flat GROUP BY number)",
        [run.id, list(run.columns), n],
    )


def delete_scores(connection: DuckDBPyConnection, run_id: str) -> None:
    for table in ("run_columns", "run_metrics"):
        connection.execute(f"DELETE FROM {table} WHERE run_id = ?", [run_id])
