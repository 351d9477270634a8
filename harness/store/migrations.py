"""Brings a database from an earlier release up to date: wholly or not at all."""

import json
from dataclasses import replace

import numpy as np
from duckdb import DuckDBPyConnection

from harness.core.records import Cohort, Run
from harness.store import rows
from harness.tasks.registry import most_fitting, task_of

SCHEMA_VERSION = 2

_FROM_VERSION = {
    1: """
        CREATE TEMPORARY TABLE was_current AS SELECT id FROM current_runs;
        ALTER TABLE runs ADD COLUMN status VARCHAR;
        UPDATE runs SET status = CASE
            WHEN error IS NOT NULL THEN 'failed'
            WHEN id IN (SELECT id FROM was_current) THEN 'current'
            ELSE 'superseded' END;
        CREATE OR REPLACE VIEW current_runs AS SELECT * FROM runs WHERE status = 'current';
    """,
}


def can_migrate(version: int | None) -> bool:
    return version in _FROM_VERSION


def migrate(connection: DuckDBPyConnection, version: int) -> None:
    """The caller holds the transaction."""
    for step in range(version, SCHEMA_VERSION):
        connection.execute(_FROM_VERSION[step])
    _update_tasks(connection)
    connection.execute("UPDATE meta SET schema_version = ?", [SCHEMA_VERSION])


def with_todays_task(cohort: Cohort, run: Run) -> tuple[Cohort, Run]:
    """Format 1 took one of several classes for independent labels. Its columns serve for both."""
    then = task_of(cohort)
    if (now := most_fitting(then, then.truth_in(run.columns))) == then:
        return cohort, run
    ranked_by = now.ranked_by if cohort.ranked_by == then.ranked_by else cohort.ranked_by
    versions = {key: metric.version for key, metric in now.metrics.items()}
    cohort = replace(cohort, task=now.key, ranked_by=ranked_by)
    return cohort, replace(run, metric_versions=versions)


def _update_tasks(connection: DuckDBPyConnection) -> None:
    scored = """SELECT runs.record, samples.record FROM runs
        JOIN samples USING (benchmark, split, fingerprint) WHERE error IS NULL"""
    for of_run, of_cohort in connection.execute(scored).fetchall():
        then, run = Cohort(**json.loads(of_cohort)), Run(**json.loads(of_run))
        query = "SELECT name, per_image FROM run_columns WHERE run_id = ?"
        run.columns = {n: np.array(v) for n, v in connection.execute(query, [run.id]).fetchall()}
        cohort, run = with_todays_task(then, run)
        if cohort is then:
            continue
        rows.save_cohort(connection, cohort)
        rows.save_scores(connection, cohort, run)
        connection.execute(
            "UPDATE runs SET record = ? WHERE id = ?", [json.dumps(run.record()), run.id]
        )
