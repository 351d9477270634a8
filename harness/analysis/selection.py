"""Which metrics stand beside the chosen one, and what to tell an entry that lacks a metric."""

from harness.analysis.entries import Entry, Results
from harness.metrics.declaration import Metric

_OVERLAPS = ["dice", "jaccard"]
_ON_A_BOARD = {
    "segmentation": [*_OVERLAPS, "hd95"],
    "classification": ["ap", "sensitivity", "specificity"],
}
_IN_A_VERDICT = {
    "segmentation": [
        *_OVERLAPS,
        "threshold_jaccard",
        "sensitivity",
        "specificity",
        "precision",
        "hd95",
        "assd",
        "nsd",
    ],
    "classification": ["ap", "accuracy", "sensitivity", "specificity", "brier"],
}


def board_columns(results: Results, metric: Metric) -> list[Metric]:
    """The chosen metric first."""
    return [metric, *_others(results, metric, _ON_A_BOARD)[:3]]


def secondary_metrics(results: Results, metric: Metric) -> list[Metric]:
    return _others(results, metric, _IN_A_VERDICT)


def _others(results: Results, metric: Metric, by_task: dict[str, list[str]]) -> list[Metric]:
    cohort, known = results.cohort, results.metrics
    per_class = [f"auc_{name}" for name in cohort.classes if len(cohort.classes) > 1]
    keys = dict.fromkeys([cohort.ranked_by, "auc", *per_class, *by_task[cohort.task]])
    # With one class, `auc` and `auc_<class>` are the same number.
    same = {metric.key, getattr(metric, "family", None) if len(cohort.classes) == 1 else None}
    return [known[key] for key in keys if key in known and key not in same]


def why_lacking(entry: Entry, metric: Metric) -> str:
    if all(metric.key in run.metric_versions for run in entry.runs):
        return (
            f"{entry.name} was scored by another version of {metric.key}, so it is not comparable. "
            "Run `harness rescore`."
        )
    if getattr(metric, "on_request", False):
        return (
            f"{entry.name} has no {metric.key}, which is computed only on request. "
            f"Run `harness rescore --with {metric.key}`."
        )
    return (
        f"{entry.name} has no {metric.key}. A metric of soft maps needs `harness eval` on "
        "probabilities, not hard masks; any other is added by `harness rescore`."
    )
