"""Diagnosis where each case has exactly one of three or more classes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from harness.core.records import Run
from harness.core.text import joined
from harness.metrics import multiclass
from harness.metrics.declaration import Columns, Metric
from harness.tasks.diagnosis import Diagnosis

if TYPE_CHECKING:
    from harness.files.sheets import Sheet, SheetRow


class Multiclass(Diagnosis):
    key, ranked_by = "multiclass", "balanced_accuracy"
    protocol = (
        "Each case is given the class with the largest probability. Balanced accuracy is the mean "
        "of the classes' recalls, and scores are means over seeds."
    )
    on_a_board: ClassVar = ["balanced_accuracy", "accuracy", "f1", "auc"]
    in_a_verdict: ClassVar = [*on_a_board, "sensitivity_*"]

    def suits(self, truth: np.ndarray) -> bool:
        return len(truth) > 2 and bool((truth.sum(axis=0) == 1).all())

    @cached_property
    def metrics(self) -> Mapping[str, Metric]:
        return multiclass.metrics(self.classes)

    def method(self) -> str:
        return (
            f"Each case was given the most probable of {joined(self.classes)}, and F1 and AUC are "
            "means over the classes that occur, each against the rest"
        )

    def values_in(self, table: "Sheet", rows: "list[SheetRow]") -> list[list]:
        from harness.tasks.class_reading import read_class_names

        return read_class_names(table, rows, self.classes) or super().values_in(table, rows)

    def equals_truth(self, columns: Columns) -> bool:
        """An honest column of class names may well get some classes wholly right."""
        return np.array_equal(self.truth_in(columns), self.probabilities(columns))

    def remarks(
        self, runs: Sequence[Run], position: int, metric: Metric, is_drawn: bool
    ) -> list[str]:
        truth = self.truth_in(runs[0].columns)[:, position].argmax()
        means = np.mean([self.probabilities(run.columns)[:, position] for run in runs], axis=0)
        return [
            f"{self.classes[truth]}, predicted {self.classes[means.argmax()]} ({means.max():.2f})"
        ]
