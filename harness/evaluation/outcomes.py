"""What an evaluation gives back: its runs, or why it failed."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

from harness.core.errors import HarnessError
from harness.core.records import Cohort, Run
from harness.core.result import Result, flattened
from harness.metrics import formatting
from harness.metrics.summary import Summary, summarise
from harness.tasks.records import per_image_records
from harness.tasks.registry import task_of


@dataclass(frozen=True)
class Evaluation(Result):
    """One run. As a data frame, it has a row for each image."""

    cohort: Cohort
    run: Run
    suite: str | None = None
    """The one as a part of which it was made."""

    @cached_property
    def metrics(self) -> dict[str, Summary]:
        declared = task_of(self.cohort).metrics
        had = (each for each in declared.values() if each.is_among(self.run.metric_versions))
        return {metric.key: summarise(self.cohort, [self.run], metric) for metric in had}

    def to_json(self) -> dict[str, Any]:
        run = self.run
        return {
            "submission": run.submission,
            "benchmark": run.benchmark,
            "split": run.split,
            "synthetic": self.cohort.synthetic,
            "seed": run.seed,
            "n": len(self.cohort.ids),
            "metrics": {key: summary.to_json() for key, summary in self.metrics.items()},
            "warnings": run.warnings,
            "provenance": run.provenance,
        }

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """For a logger: the value of each metric."""
        return flattened({key: summary.value for key, summary in self.metrics.items()}, prefix)

    def records(self) -> list[dict[str, Any]]:
        return per_image_records(self.cohort, [self.run])

    def __repr__(self) -> str:
        summary = self.metrics.get(self.cohort.ranked_by)
        score = "no score"
        if summary and summary.value is not None:
            score = formatting.stated(summary.value, summary.metric)
        place = formatting.place(self.cohort)
        return f"<{self.run.submission} on {place}, seed {self.run.seed}: {score}>"


class Evaluations(list[Evaluation], Result):
    """One for each benchmark and seed. As a data frame, it has a row for each of them."""

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """For a logger. Keys name the benchmark, entry or seed where there are several."""
        parts = [
            (each.run.submission, each.run.benchmark, f"seed-{each.run.seed}") for each in self
        ]
        varying = [len(set(values)) > 1 for values in zip(*parts, strict=True)]
        found: dict[str, float] = {}
        for each, names in zip(self, parts, strict=True):
            found |= each.to_dict(prefix + "".join(f"{name}/" for name in compress(names, varying)))
        return found

    def records(self) -> list[dict[str, Any]]:
        keys = "submission", "benchmark", "split", "seed"
        return [{key: getattr(each.run, key) for key in keys} | each.to_dict() for each in self]


@dataclass(frozen=True)
class Failure:
    name: str
    error: HarnessError
