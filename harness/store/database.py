"""Saves, finds and removes runs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from duckdb import DuckDBPyConnection

from harness.errors import HarnessError
from harness.metrics.classification import ClassMetric
from harness.metrics.registry import metrics_of
from harness.store.connection import connect, database_path
from harness.store.records import Run, Sample

_KEY = "submission = $submission AND benchmark = $benchmark AND split = $split"
_RUN_FIELDS = ("id", "submission", "benchmark", "split", "seed", "version", "predictions",
               "fingerprint", "created", "origin", "error")  # fmt: skip
_MATCHING = """($benchmark IS NULL OR benchmark = $benchmark) AND ($split IS NULL OR split = $split)
    AND (len($names) = 0 OR list_contains($names::VARCHAR[], submission))"""


@dataclass(frozen=True)
class Stored:
    run: Run
    current: bool


def save(sample: Sample, runs: Sequence[Run]) -> None:
    """Makes the runs of one entry current: all or none, and safe to repeat."""
    with connect(write=True) as connection:
        _refuse_mixed_origins(connection, runs[0])
        _save_sample(connection, sample)
        for run in runs:
            _save_run(connection, run)
            _save_scores(connection, sample, run)
        _refuse_identical_seeds(connection, runs[0])


def save_failure(run: Run) -> None:
    with connect(write=True) as connection:
        _save_run(connection, run)


def find_runs(
    benchmark: str | None = None, split: str | None = None, names: Sequence[str] = ()
) -> list[Stored]:
    """Runs without their scores, oldest first; the failed and the superseded too."""
    if not database_path().exists():
        return []
    with connect() as connection:
        rows = connection.execute(
            f"SELECT record, id IN (SELECT id FROM current_runs) FROM runs WHERE {_MATCHING} "
            "ORDER BY position",
            {"benchmark": benchmark, "split": split, "names": list(names)},
        ).fetchall()
    return [Stored(Run(**json.loads(record)), current) for record, current in rows]


def load_columns(runs: Sequence[Run]) -> None:
    """Fills in the runs' per-image columns."""
    if not (by_id := {run.id: run for run in runs}):
        return
    with connect() as connection:
        table = connection.execute(
            "SELECT * FROM run_columns WHERE run_id IN (SELECT unnest($1))", [list(by_id)]
        ).fetchnumpy()
    for run_id, name, values in zip(
        table["run_id"], table["name"], table["per_image"], strict=True
    ):
        by_id[run_id].columns[name] = np.asarray(values)


def load_sample(run: Run) -> Sample:
    with connect() as connection:
        [(record,)] = connection.execute(
            "SELECT record FROM samples WHERE benchmark = ? AND split = ? AND fingerprint = ?",
            [run.benchmark, run.split, run.fingerprint],
        ).fetchall()
    return Sample(**json.loads(record))


def remove(run_ids: Sequence[str]) -> None:
    with connect(write=True) as connection:
        for table, key in (("runs", "id"), ("run_columns", "run_id"), ("run_metrics", "run_id")):
            connection.execute(
                f"DELETE FROM {table} WHERE list_contains(?, {key})", [list(run_ids)]
            )


def _save_sample(connection: DuckDBPyConnection, sample: Sample) -> None:
    key, record = [sample.benchmark, sample.split, sample.fingerprint], json.dumps(asdict(sample))
    where = "WHERE benchmark = ? AND split = ? AND fingerprint = ?"
    if connection.execute(f"SELECT record FROM samples {where}", key).fetchall() != [(record,)]:
        connection.execute(f"DELETE FROM samples {where}", key)
        connection.execute(
            "INSERT INTO samples VALUES (?, ?, ?, string_split(?, chr(10)), ?)",
            [*key, "\n".join(sample.ids), record],
        )


def _save_run(connection: DuckDBPyConnection, run: Run) -> None:
    [(position,)] = connection.execute("SELECT coalesce(max(position), 0) + 1 FROM runs").fetchall()
    values = [*(getattr(run, name) for name in _RUN_FIELDS), json.dumps(run.record()), position]
    connection.execute("DELETE FROM runs WHERE id = ?", [run.id])
    connection.execute(f"INSERT INTO runs VALUES ({', '.join('?' * len(values))})", values)


def _save_scores(connection: DuckDBPyConnection, sample: Sample, run: Run) -> None:
    if not all(np.isfinite(column).all() for column in run.columns.values()):
        raise ValueError(f"Run {run.id} has a score that is not finite.")  # SQL would skip it
    declared = metrics_of(sample.task, sample.classes)

    def value(key: str) -> float | None:
        metric = declared.get(key)
        if isinstance(metric, ClassMetric):
            return metric.value(run.columns)
        return float(run.columns[key].mean()) if key in run.columns else None

    keys, n = list(run.metric_versions), len(sample.ids)
    for table in ("run_columns", "run_metrics"):
        connection.execute(f"DELETE FROM {table} WHERE run_id = ?", [run.id])
    connection.execute(
        "INSERT INTO run_metrics SELECT ?, unnest(?), unnest(?), unnest(?::DOUBLE[])",
        [run.id, keys, [run.metric_versions[key] for key in keys], [value(key) for key in keys]],
    )
    flat = np.concatenate(list(run.columns.values()))
    connection.register("flat", {"position": np.arange(len(flat)), "value": flat})
    connection.execute(
        "INSERT INTO run_columns SELECT $1, $2[number + 1], per_image FROM (SELECT position // $3 "
        "AS number, list(value ORDER BY position) AS per_image FROM flat GROUP BY number)",
        [run.id, list(run.columns), n],
    )


def _refuse_mixed_origins(connection: DuckDBPyConnection, run: Run) -> None:
    key = {"submission": run.submission, "benchmark": run.benchmark, "split": run.split}
    origins = connection.execute(f"SELECT origin FROM current_runs WHERE {_KEY}", key).fetchall()
    if origins and origins[0][0] != run.origin:
        raise HarnessError(
            f"{run.submission} on {run.benchmark} has {origins[0][0]} runs, which {run.origin} "
            "ones may not join or supersede. Use another name, or first run: "
            f"harness remove {run.submission} -b {run.benchmark}"
        )


def _refuse_identical_seeds(connection: DuckDBPyConnection, run: Run) -> None:
    twins = connection.execute(
        f"SELECT list(seed ORDER BY seed) FROM current_runs WHERE {_KEY} "
        "GROUP BY predictions HAVING count(*) > 1",
        {"submission": run.submission, "benchmark": run.benchmark, "split": run.split},
    ).fetchall()
    if twins:
        raise HarnessError(
            f"{run.submission} has identical predictions under seeds {twins[0][0]} on "
            f"{run.benchmark}, which would pass for training with no noise. Each seed needs a "
            "training run of its own. If one is left from an earlier call, run: "
            f"harness remove {run.submission} -b {run.benchmark} --seed {twins[0][0][-1]}"
        )
