"""Metrics of a classifier that chooses one of several classes: that of its largest probability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.metrics import classification
from harness.metrics.class_metric import ClassMetric, class_columns
from harness.metrics.declaration import Columns

UNDECIDED = -1


def decisions(columns: Columns, classes: Sequence[str]) -> np.ndarray:
    """Each case's class, by position. A tie is no decision, and so wrong, as in ISIC's scorer."""
    probabilities = np.stack([class_columns(columns, name)[1] for name in classes])
    tied = (probabilities == probabilities.max(axis=0)).sum(axis=0) > 1
    return np.where(tied, UNDECIDED, probabilities.argmax(axis=0))


@dataclass(frozen=True, kw_only=True)
class ChoiceMetric(ClassMetric):
    rivals: tuple[str, ...]
    """All the classes among which the choice is made."""

    def inputs(self, columns: Columns) -> list[tuple[np.ndarray, np.ndarray]]:
        chosen = decisions(columns, self.rivals)
        return [
            (class_columns(columns, name)[0], (chosen == self.rivals.index(name)).astype(float))
            for name in self.averaged(columns)
        ]


class Accuracy(ChoiceMetric):
    def inputs(self, columns: Columns) -> list[tuple[np.ndarray, np.ndarray]]:
        """It is the sensitivity to one class, which every case has: being right."""
        right = np.sum([positive * called for positive, called in super().inputs(columns)], axis=0)
        return [(np.ones(len(right), bool), right)]


def metrics(classes: Sequence[str]) -> dict[str, ClassMetric]:
    found = classification.metrics(classes)
    for key, metric in found.items():
        if key == metric.family and key != "brier":
            found[key] = metric = replace(metric, skips_absent=True, version=2)
        if metric.decides:
            definition = metric.definition.replace("at p > 0.5", "by the largest probability")
            fields = vars(replace(metric, definition=definition, version=2))
            found[key] = ChoiceMetric(**fields, rivals=tuple(classes))
    recall = replace(found["sensitivity"], empty_rule="a tie is wrong")

    def like_recall(kind: type[ChoiceMetric], key: str, definition: str) -> ChoiceMetric:
        label = key.replace("_", " ").capitalize()
        named = replace(recall, key=key, family=key, label=label, definition=definition)
        return kind(**vars(replace(named, calibrated=True)))

    balanced = like_recall(
        ChoiceMetric, "balanced_accuracy", "Mean of the recalls of the classes that occur"
    )
    accuracy = like_recall(
        Accuracy, "accuracy", "Share of cases whose largest probability is right"
    )
    return {balanced.key: balanced, **found, accuracy.key: accuracy}
