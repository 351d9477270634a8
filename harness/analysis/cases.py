"""How entries did on single images: the best, the worst, and where two of them differ."""

from collections.abc import Sequence

import numpy as np

from harness.analysis.entries import Entry
from harness.metrics.declaration import Metric
from harness.tasks.task import Task


def case_scores(entry: Entry, metric: Metric) -> np.ndarray:
    """One value an image, in the terms of `metric.of_one_case`, averaged over seeds."""
    return np.mean([metric.case_scores(run.columns) for run in entry.runs], axis=0)


def worst_first(
    scores: np.ndarray, metric: Metric, among_equals: np.ndarray | None = None
) -> np.ndarray:
    """The positions of `case_scores`, or of their differences, in that order.

    A thresholded score ties many images. Those are ordered by `among_equals`, lowest first.
    """
    keys = [] if among_equals is None else [among_equals]
    return np.lexsort([*keys, scores if metric.of_one_case.higher_is_better else -scores])


def finer_scores(entries: Sequence[Entry], task: Task) -> np.ndarray:
    """Each image's best score by the task's usual metric, with the higher the better."""
    metric = task.metric(task.ranked_by)
    scores, _ = best_of(entries, metric)
    return scores if metric.of_one_case.higher_is_better else -scores


def best_of(entries: Sequence[Entry], metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    """Each image's best score and which entry has it. Where even that is poor, all fail."""
    scores = np.stack([case_scores(entry, metric) for entry in entries])
    who = scores.argmax(axis=0) if metric.of_one_case.higher_is_better else scores.argmin(axis=0)
    return scores[who, np.arange(len(who))], who


def differing_most(a: Entry, b: Entry, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the images that A wins and of those that B wins, the widest gap first."""
    gaps = case_scores(a, metric) - case_scores(b, metric)
    gains = gaps if metric.of_one_case.higher_is_better else -gaps
    order = np.argsort(-np.abs(gains), kind="stable")
    return order[gains[order] > 0], order[gains[order] < 0]


def lesion_shares(entry: Entry) -> np.ndarray:
    """The fraction of each image that the true lesion covers."""
    counts = entry.runs[0].columns
    lesion = counts["tp"] + counts["fn"]
    return lesion / (lesion + counts["fp"] + counts["tn"])
