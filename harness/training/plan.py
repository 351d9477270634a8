"""One training, fully decided: the model, the recipe, the cases, and where the result goes."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.holdout import settings_hash, training_cases
from harness.core.errors import HarnessError
from harness.data.case import Case
from harness.files.text import validate
from harness.submission.checkpoints import RECORD, WEIGHTS, Checkpoints, checkpoint_folder
from harness.submission.loading import Submission
from harness.submission.manifest import Model
from harness.submission.training_data import TrainingData, resolve_training_data
from harness.training.recipe import DEFAULT, Recipe, TrainTable, load_recipe, train_table


@dataclass(frozen=True)
class Plan:
    submission: Submission
    benchmark: Benchmark
    recipe_name: str = DEFAULT
    seed: int = 0

    def __post_init__(self) -> None:
        name = self.submission.manifest.name
        if self.submission.model.kind != "module":
            raise HarnessError(
                f"{name} is a predict function. Training needs `entry`, an nn.Module."
            )
        if not self.benchmark.task.takes(self.submission.model):
            raise HarnessError(
                f"{name} is not a {self.benchmark.task.kind} model, and {self.benchmark.name} is a "
                f"{self.benchmark.task.kind} benchmark. See `harness data list`."
            )
        if "train" not in self.benchmark.sizes:
            raise HarnessError(
                f"{self.benchmark.name} has no training split. Train on another benchmark, then "
                f"run: harness eval {name} -b {self.benchmark.name} --from BENCHMARK"
            )
        _ = self.model  # reads the recipe, so that a mistake in it shows before any work

    @cached_property
    def recipe(self) -> Recipe:
        return load_recipe(self.submission, self.recipe_name)

    @cached_property
    def table(self) -> TrainTable:
        return train_table(self.submission)

    @cached_property
    def replaced(self) -> dict[str, Any]:
        """The [model] keys that evaluation must take from this training. `--set` always wins."""
        chosen, args = self.submission.settings, dict(self.submission.model.args)
        keys: dict[str, Any] = {}
        for layer in (self.table.model, self.recipe.model):
            keys |= {key: value for key, value in layer.items() if key not in chosen}
            args |= {k: v for k, v in layer.get("args", {}).items() if k not in chosen}
        if self.table.classes_arg:
            keys["classes"] = self.benchmark.classes
            args[self.table.classes_arg] = len(self.benchmark.classes)
        for key in chosen.keys() & (self.table.args | self.recipe.args).keys():
            args.pop(key, None)
        return keys | {"args": args}

    @cached_property
    def model(self) -> Model:
        values = self.submission.model.model_dump(exclude_unset=True) | self.replaced
        return validate(Model, values, f"[model], as the recipe '{self.recipe_name}' changes it,")

    @property
    def constructor_args(self) -> dict[str, Any]:
        only = self.table.args | self.recipe.args
        return self.model.args | {k: self.submission.settings.get(k, v) for k, v in only.items()}

    @cached_property
    def cases(self) -> tuple[list[Case], list[Case]]:
        return training_cases(self.benchmark)

    @cached_property
    def training_data(self) -> TrainingData:
        items = [f"{self.benchmark.name}/train"]
        if not self.submission.model.weights:  # it is then about those that the constructor loads
            items += self.submission.manifest.trained_on or []
        if self.constructor_args.get("pretrained"):
            items.append("external:pretrained encoder")
        return resolve_training_data(items, self.submission.folder)

    @cached_property
    def folder(self) -> Path:
        version = Checkpoints(self.submission).version_for(self.recipe_name, self.benchmark.name)
        return checkpoint_folder(version, self.recipe_name, self.benchmark.name, self.seed)

    @cached_property
    def settings(self) -> str:
        """A hash of what the result depends on and its folder's name leaves out."""
        return settings_hash(self.recipe.model_dump(exclude_defaults=True), self.benchmark)

    def finished_record(self) -> dict[str, Any] | None:
        """The record of this very training, if it has been done."""
        if not ((self.folder / RECORD).is_file() and (self.folder / WEIGHTS).is_file()):
            return None
        record = json.loads((self.folder / RECORD).read_bytes())
        return record if record["settings"] == self.settings else None
