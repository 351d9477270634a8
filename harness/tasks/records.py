"""A run's columns as rows."""

from collections.abc import Sequence
from typing import Any

from harness.core.records import Cohort, Run
from harness.tasks.registry import task_of


def per_image_records(
    cohort: Cohort, runs: Sequence[Run], whole: bool = False
) -> list[dict[str, Any]]:
    """A row for each image and seed: counts and every metric, or labels and probabilities.

    `whole` adds the other columns that a run keeps.
    """
    task = task_of(cohort)
    records: list[dict[str, Any]] = []
    for run in runs:
        names = (
            task.all_columns(run.metric_versions) if whole else task.columns(run.metric_versions)
        )
        columns = [
            run.columns[n].astype(int if r.whole else float).tolist() for n, r in names.items()
        ]
        for case_id, *values in zip(cohort.ids, *columns, strict=True):
            scores = dict(zip(names, values, strict=True))
            records.append({"id": case_id, "seed": run.seed, **scores})
    return records
