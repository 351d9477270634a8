"""The cases that a training learns from, and those that it validates on."""

from typing import Any

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.data.case import Case
from harness.data.catalog import split_by_hash


def training_cases(benchmark: Benchmark) -> tuple[list[Case], list[Case]]:
    """Without a validation split, a tenth is held out. The test split is never asked for."""
    train = benchmark.cases("train", images=True)
    if "val" in benchmark.sizes:
        return train, benchmark.cases("val", images=True)
    # A patient's images stay on one side, or validation would reward remembering patients.
    units = {case.id: case.record.patient or case.id for case in train}
    distinct = set(units.values())
    if len(distinct) < 2:
        raise HarnessError(f"{benchmark.name} has too few training cases to hold any out.")
    name = benchmark.original or benchmark.name
    held = set(split_by_hash(name, distinct, {"val": max(len(distinct) // 10, 1)})["val"])
    return (
        [case for case in train if units[case.id] not in held],
        [case for case in train if units[case.id] in held],
    )


def settings_hash(recipe_values: dict[str, Any], benchmark: Benchmark) -> str:
    """A hash of a recipe and of the data that it would be used on today."""
    truth = benchmark.task.truth
    data = [
        [(c.id, c.image_hash, truth(c.record)) for c in part] for part in training_cases(benchmark)
    ]
    return hash_json(recipe_values, data)
