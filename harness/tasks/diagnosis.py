"""Diagnosis with independent labels: each class is scored against the rest."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from harness.core.errors import HarnessError, listed
from harness.core.hashing import hash_json
from harness.core.log import progress
from harness.core.records import Cohort, Run
from harness.core.text import inert, joined
from harness.data.case import Case
from harness.data.index import CaseRecord
from harness.metrics import classification
from harness.metrics.declaration import Columns, Metric
from harness.tasks.task import (
    Batch,
    Kept,
    ModelSettings,
    NeedsEval,
    Predictions,
    PredictionSource,
    Range,
    Scores,
    Scoring,
    Task,
)

if TYPE_CHECKING:
    from harness.files.prediction_files import PredictionFiles
    from harness.files.sheets import Sheet, SheetRow


class Diagnosis(Task):
    key = kind = "classification"
    truth_name, ranked_by = "labels", "auc"
    example = "PROBABILITIES.csv", "classifier"
    protocol = (
        "Each class is scored against the rest, from the predicted probabilities. A score is the "
        "mean over classes, then over seeds."
    )
    on_a_board: ClassVar = ["auc", "auc_*", "ap", "sensitivity", "specificity"]
    in_a_verdict: ClassVar = [*on_a_board[:3], "accuracy", "sensitivity", "specificity", "brier"]

    @cached_property
    def metrics(self) -> Mapping[str, Metric]:
        return classification.metrics(self.classes)

    def beside(self, metric: Metric, keys: Sequence[str]) -> list[Metric]:
        """A `*` stands for each class. With only one, `auc` and `auc_<class>` are one number."""
        if len(self.classes) == 1:
            return super().beside(metric, [k for k in keys if "*" not in k and k != metric.family])
        return super().beside(metric, [k.replace("*", name) for k in keys for name in self.classes])

    def printed_metrics(self) -> dict[str, dict[str, str]]:
        keys = "accuracy", "sensitivity", "specificity", "auc"
        return {f"{name} vs rest": {key: f"{key}_{name}" for key in keys} for name in self.classes}

    def method(self) -> str:
        if len(self.classes) == 1:
            return ""
        return (
            f"Each of {joined(self.classes)} was scored against the rest, and a score that names "
            "no class is their mean"
        )

    def truth(self, record: CaseRecord) -> dict[str, int] | None:
        return record.labels

    def count_truth(self, cases: Sequence[Case]) -> str:
        return ", ".join(map("{} {}".format, self.classes, self.truth_of(cases).sum(axis=1)))

    def truth_files(self, cases: Sequence[Case]) -> Iterator[tuple[str, bytes]]:
        rows = [[inert(case.id), *(case.labels[name] for name in self.classes)] for case in cases]
        csv.writer(text := io.StringIO()).writerows([["image_id", *self.classes], *rows])
        yield "labels.csv", text.getvalue().encode()

    def names_in(self, files: "PredictionFiles", ids: list[str]) -> list[str]:
        return files.row_names(ids, of_masks=False)

    def read(self, files: "PredictionFiles", cases: Sequence[Case]) -> PredictionSource:
        from harness.tasks.class_reading import rows_of

        rows = self.values_in(*rows_of(files.table(), cases))
        return PredictionSource(
            lambda: (pair for pair in zip(cases, rows, strict=True)), hash_json(rows)
        )

    def values_in(self, table: "Sheet", rows: "list[SheetRow]") -> list[list]:
        from harness.tasks.class_reading import read_probabilities

        return read_probabilities(table, rows, self.classes)

    def check_model(self, model: ModelSettings, benchmark: str) -> None:
        from harness.tasks.class_reading import outputs_named

        if any(len(outputs_named(name, model.classes)) != 1 for name in self.classes):
            raise HarnessError(
                f"{benchmark} is a diagnosis benchmark, so `classes` must name each of "
                f"{listed(self.classes)} once, in the order of the model's outputs. "
                f"It has: {listed(model.classes) or 'nothing'}."
            )

    def from_output(self, output: np.ndarray, case: Case, model: ModelSettings) -> np.ndarray:
        from harness.tasks.class_reading import probabilities_from_output

        return probabilities_from_output(output, case, model, self.classes)

    def closeness(self, prediction: np.ndarray, case: Case) -> float:
        return 1 - self.distance(prediction, self.truth_of([case])[:, 0])

    def distance(self, prediction: np.ndarray, saved: np.ndarray) -> float:
        return float(np.abs(np.subtract(prediction, saved, dtype=float)).max())

    def from_run(self, run: Run, then: Cohort, cases: Sequence[Case], kept: Kept) -> Predictions:
        if not {*self.classes} <= {*then.classes}:
            raise NeedsEval("the classes have changed")
        rows = dict(zip(then.ids, self.probabilities(run.columns).T, strict=True))
        yield from ((case, rows[case.id]) for case in cases)

    def score(self, source: PredictionSource, scoring: Scoring) -> Scores:
        from harness.plausibility.probabilities import suspect_probabilities

        with closing(source.predictions()) as predictions:
            rows = {
                c.id: row for c, row in progress(predictions, len(scoring.cases), scoring.label)
            }
        table = np.array([rows[case.id] for case in scoring.cases], float)
        labels, predicted = self.truth_of(scoring.cases).astype(float), table.T.copy()
        return Scores(
            self._columns_of(labels, predicted),
            metric_versions={key: metric.version for key, metric in self.metrics.items()},
            predictions=hash_json(table.tolist()),
            suspicion=suspect_probabilities(self.classes, labels, predicted),
        )

    def score_arrays(
        self, predicted: Batch, truth: Batch, metrics: Collection[str], activation: str | None
    ) -> dict[str, np.ndarray]:
        from harness.tasks.class_reading import labels_of_array, probabilities_of_array

        probabilities = probabilities_of_array(predicted, len(self.classes), activation)
        return self._columns_of(labels_of_array(truth, probabilities.shape).T, probabilities.T)

    def _columns_of(self, labels: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """From classes × cases."""
        values = (row for pair in zip(labels, predicted, strict=True) for row in pair)
        return dict(zip(self.columns(), values, strict=True))

    def columns(self, metrics: Collection[str] = ()) -> dict[str, Range]:
        kinds = {"label": Range(0, 1, whole=True), "probability": Range(0, 1)}
        return {f"{kind}_{name}": each for name in self.classes for kind, each in kinds.items()}

    def truth_in(self, columns: Columns) -> np.ndarray:
        return np.stack([columns[f"label_{name}"] for name in self.classes])

    def truth_of(self, cases: Sequence[Case]) -> np.ndarray:
        return np.array([[case.labels[name] for case in cases] for name in self.classes])

    def equals_truth(self, columns: Columns) -> bool:
        """No model gives probabilities of just 0 and 1 without a mistake."""
        labels = self.truth_in(columns)
        same = (labels == self.probabilities(columns)).all(axis=1)[labels.any(axis=1)]
        return bool(same.any() and same.mean() >= 0.5)

    def are_one_run(self, a: Run, b: Run, kept: Kept | None) -> bool:
        first, second = self.probabilities(a.columns), self.probabilities(b.columns)
        rounded = any(
            np.allclose(np.round(one, digits), other, rtol=0, atol=1e-9)
            for one, other in ((first, second), (second, first))
            for digits in range(13)
        )
        return rounded or np.allclose(first, second, rtol=0.004, atol=1e-7)  # as in 16 bits

    def remarks(
        self, runs: Sequence[Run], position: int, metric: Metric, is_drawn: bool
    ) -> list[str]:
        labels = self.truth_in(runs[0].columns)[:, position]
        means = np.mean([self.probabilities(run.columns)[:, position] for run in runs], axis=0)
        return [
            f"{name}: {'yes' if label else 'no'}, predicted {mean:.2f}"
            for name, label, mean in zip(self.classes, labels, means, strict=True)
            if metric.key in (metric.family, f"{metric.family}_{name}")
        ]

    def probabilities(self, columns: Columns) -> np.ndarray:
        return np.stack([columns[f"probability_{name}"] for name in self.classes])
