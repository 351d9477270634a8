"""Looks metrics up by task and key."""

from collections.abc import Sequence

from harness.core.errors import unknown
from harness.metrics import classification, segmentation
from harness.metrics.declaration import Metric


def metrics_of(task: str, classes: Sequence[str] = ()) -> dict[str, Metric]:
    return dict(segmentation.METRICS if task == "segmentation" else classification.metrics(classes))


def find_metric(key: str, task: str, classes: Sequence[str] = ()) -> Metric:
    metrics = metrics_of(task, classes)
    for metric in metrics.values():
        if metric.key.casefold() == key.casefold():
            return metric
    raise unknown(f"{task} metric", key, metrics)
