-- docs/store.md documents the views. A change here needs a new SCHEMA_VERSION and a step in migrations.py.

CREATE TABLE meta (schema_version INTEGER NOT NULL);

CREATE TABLE samples (
    benchmark VARCHAR, split VARCHAR, fingerprint VARCHAR,
    ids VARCHAR[],
    record VARCHAR  -- JSON: all of records.Sample
);

CREATE TABLE runs (
    id VARCHAR, submission VARCHAR, benchmark VARCHAR, split VARCHAR, seed BIGINT,
    version VARCHAR, predictions VARCHAR, fingerprint VARCHAR,
    created VARCHAR, origin VARCHAR, error VARCHAR,
    record VARCHAR,  -- JSON: all of records.Run but its columns
    position BIGINT,  -- rises each time a run is submitted
    status VARCHAR  -- records.Status; a removed run has no scores, and stays to count as a try
);

-- One row for each column of a run, so that a new metric needs no new schema.
CREATE TABLE run_columns (run_id VARCHAR, name VARCHAR, per_image DOUBLE[]);

CREATE TABLE run_metrics (run_id VARCHAR, metric VARCHAR, metric_version INTEGER, value DOUBLE);

CREATE VIEW current_runs AS SELECT * FROM runs WHERE status = 'current';

CREATE VIEW results AS
SELECT submission, benchmark, split, seed, metric, value, metric_version, fingerprint, run_id
FROM current_runs JOIN run_metrics ON id = run_id;

CREATE VIEW image_scores AS
SELECT submission, benchmark, split, seed, unnest(ids) AS image_id, name AS metric,
       unnest(per_image) AS value, fingerprint, run_id
FROM current_runs JOIN samples USING (benchmark, split, fingerprint) JOIN run_columns ON id = run_id;
