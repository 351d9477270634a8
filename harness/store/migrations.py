"""Brings a database from an earlier release up to date: wholly or not at all."""

from duckdb import DuckDBPyConnection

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
    connection.execute("UPDATE meta SET schema_version = ?", [SCHEMA_VERSION])
