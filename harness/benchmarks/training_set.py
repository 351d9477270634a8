"""What a training learns from and validates on. The test split is never asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.benchmarks.benchmark import Benchmark, open_benchmark
from harness.benchmarks.suites import find_suite
from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.core.splits import FIT, Fold
from harness.data.case import Case
from harness.tasks.task import Task

OTHER_FOLDS = "other-folds"
"""In `trained_on`, the split that holds what each fold's model was trained on."""


@dataclass(frozen=True)
class TrainingSet:
    """The training split of a benchmark or a suite, or all but one fold of a benchmark."""

    source: str
    benchmarks: list[Benchmark]
    fold: Fold | None = None

    @property
    def name(self) -> str:
        return name_with_fold(self.source, self.fold)

    @property
    def item(self) -> str:
        """As `trained_on` names it."""
        return f"{self.source}/{OTHER_FOLDS if self.fold else 'train'}"

    @property
    def task(self) -> Task:
        return self.benchmarks[0].task

    @cached_property
    def cases(self) -> tuple[list[Case], list[Case]]:
        """Those to learn from, and those to validate on."""
        if self.fold:
            return self._cases_of_other_folds(self.fold)
        fit, val = (
            [case for benchmark in self.benchmarks for case in benchmark.cases(split, images=True)]
            for split in (FIT, "val")
        )
        return fit, val

    def settings_hash(self, recipe_values: dict[str, Any]) -> str:
        """A hash of a recipe and of the data that it would be used on today."""
        truth = self.task.truth
        data = [[(c.id, c.image_hash, truth(c.record)) for c in part] for part in self.cases]
        return hash_json(recipe_values, data)

    def _cases_of_other_folds(self, fold: Fold) -> tuple[list[Case], list[Case]]:
        [benchmark] = self.benchmarks
        cases = {case.id: case for case in benchmark.fold_cases(fold, images=True)[0]}
        parts = benchmark.held_out_of(cases)
        if not parts["val"]:
            raise HarnessError(f"{self.name} has too few training cases to hold any out.")
        return [cases[i] for i in parts[FIT]], [cases[i] for i in parts["val"]]


def open_training_set(name: str, fold: Fold | None = None) -> TrainingSet:
    if suite := find_suite(name):
        members = suite.every_member(fold.split if fold else "train")
        return TrainingSet(str(suite.trained_as), members)
    benchmark = open_benchmark(name)
    if not fold and "train" not in benchmark.sizes:
        raise HarnessError(
            f"{benchmark.name} has no training split. Cross-validate on it with --folds 5, or "
            f"train on another benchmark and run `harness eval` with -b {benchmark.name} --from "
            "BENCHMARK."
        )
    return TrainingSet(benchmark.name, [benchmark], fold)


def name_with_fold(source: str, fold: Fold | None) -> str:
    return f"{source}+fold-{fold.number}-of-{fold.of}" if fold else source
