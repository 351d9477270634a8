"""The comparable entries of one benchmark: all that boards, verdicts and reports are made from."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from harness.core.errors import HarnessError, unknown
from harness.core.records import Cohort, Run
from harness.metrics.declaration import Metric
from harness.tasks.registry import task_of
from harness.tasks.task import Task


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
    def title(self) -> str:
        """Its manifest's or, without one, its name."""
        return self.runs[-1].title or self.name

    @property
    def is_shipped(self) -> bool:
        return self.runs[0].origin == "shipped"

    @property
    def group(self) -> Literal["own", "reference", "published"]:
        """The user's, a model that ships, or the shipped scores of maps that others released."""
        if not self.is_shipped:
            return "own"
        return "published" if "source" in self.runs[0].provenance else "reference"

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
        return all(metric.is_among(run.metric_versions) for run in self.runs)

    def why_lacking(self, metric: Metric) -> str:
        if all(metric.key in run.metric_versions for run in self.runs):
            return (
                f"{self.name} was scored by another version of {metric.key}, so it is not "
                "comparable. Run `harness rescore`."
            )
        if metric.on_request:
            return (
                f"{self.name} has no {metric.key}, which is computed only on request. Run `harness "
                f"rescore --with {metric.key}`."
            )
        return (
            f"{self.name} has no {metric.key}. A metric of soft maps needs `harness eval` on "
            "probabilities, not hard masks; any other is added by `harness rescore`."
        )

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
    def task(self) -> Task:
        return task_of(self.cohort)

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return self.task.metrics

    @cached_property
    def titles(self) -> dict[str, str]:
        return distinct_titles({entry.name: entry.title for entry in self.entries})

    def own(self) -> "Results":
        """Without the shipped entries."""
        return replace(self, entries=[entry for entry in self.entries if not entry.is_shipped])

    def metric(self, key: str | None = None) -> Metric:
        """The named metric, or the one that the benchmark ranks by."""
        return self.task.metric(key or self.cohort.ranked_by)

    def board_columns(self, metric: Metric) -> list[Metric]:
        others = self.task.beside(metric, [self.cohort.ranked_by, *self.task.on_a_board])
        printed = self.task.beside(metric, self.cohort.columns)
        had = [each for each in printed if any(entry.has(each) for entry in self.entries)]
        return list(dict.fromkeys([metric, *others[:1], *had, *others[1:3]]))

    def secondary_metrics(self, metric: Metric) -> list[Metric]:
        return self.task.beside(metric, [self.cohort.ranked_by, *self.task.in_a_verdict])

    def entry(self, name: str) -> Entry:
        for entry in self.entries:
            if entry.name == name:
                return entry
        if name in self.set_aside:
            raise HarnessError(self.set_aside[name])
        raise unknown(f"entry on {self.cohort.benchmark}", name, (e.name for e in self.entries))


def distinct_titles(titles: Mapping[str, str]) -> dict[str, str]:
    """By name. Where two entries have one title, each is followed by its name."""
    counts = Counter(titles.values())
    return {n: t if counts[t] == 1 or t == n else f"{t} ({n})" for n, t in titles.items()}
