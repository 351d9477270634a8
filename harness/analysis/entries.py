"""The comparable entries of one benchmark: all that boards, verdicts and reports are made from."""

from dataclasses import dataclass, field

import numpy as np

from harness.core.errors import HarnessError, unknown
from harness.core.records import Cohort, Run
from harness.metrics.declaration import Metric
from harness.metrics.registry import find_metric, metrics_of


@dataclass(frozen=True)
class Leak:
    """The scored images that an entry declares it was trained on."""

    count: int
    ids: list[str] | None
    """Which they are, or None where only their number is on record."""
    message: str = ""
    """A sentence on where they come from."""


@dataclass(frozen=True)
class Entry:
    """The current runs of one name, one per seed, in order of seed."""

    name: str
    runs: list[Run]
    tries: int = 1
    leak: Leak | None = None
    """None when the training data is undeclared, or cannot be checked."""
    doubt: str = ""
    """Why it cannot."""
    equals_truth: bool = False
    """Its predictions are a copy of the ground truth."""

    @property
    def leaked(self) -> bool:
        return self.leak is not None and self.leak.count > 0

    @property
    def disqualified(self) -> str:
        """Why it gets neither a rank nor a verdict, if it does not."""
        if self.equals_truth:
            return "predictions equal the ground truth"
        return "trained on scored images" if self.leaked else ""

    def has(self, metric: Metric) -> bool:
        """Whether every run was scored by the present version of the metric."""
        return all(run.metric_versions.get(metric.key) == metric.version for run in self.runs)

    def matrix(self, column: str) -> np.ndarray:
        """Seeds × cases."""
        return np.stack([run.columns[column] for run in self.runs])


@dataclass(frozen=True)
class Results:
    cohort: Cohort
    entries: list[Entry]
    set_aside: dict[str, str] = field(default_factory=dict)
    """Names scored against other ground truth, each with the reason and what to run."""

    @property
    def metrics(self) -> dict[str, Metric]:
        return metrics_of(self.cohort.task, self.cohort.classes)

    def metric(self, key: str | None = None) -> Metric:
        """The named metric, or the one that the benchmark ranks by."""
        return find_metric(key or self.cohort.ranked_by, self.cohort.task, self.cohort.classes)

    def entry(self, name: str) -> Entry:
        for entry in self.entries:
            if entry.name == name:
                return entry
        if name in self.set_aside:
            raise HarnessError(self.set_aside[name])
        raise unknown(f"entry on {self.cohort.benchmark}", name, (e.name for e in self.entries))


def equals_truth(cohort: Cohort, run: Run) -> bool:
    """No model gets most images right to the last pixel, or gives probabilities of just 0 and 1
    without a mistake. Saving the truth as JPEG may change a pixel in a thousand."""
    columns = run.columns
    if cohort.task == "classification":
        same = [
            np.array_equal(columns[f"label_{name}"], columns[f"probability_{name}"])
            for name in cohort.classes
            if columns[f"label_{name}"].any()
        ]
        return any(same) and 2 * sum(same) >= len(same)
    areas, errors = columns["tp"] + columns["fn"], columns["fp"] + columns["fn"]
    return bool(2 * (1000 * errors < areas).sum() > (areas > 0).sum())
