"""One training, fully decided: the model, the recipe, the cases, and where the result goes."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.data.benchmark import Benchmark, Case
from harness.data.catalog import split_by_hash
from harness.errors import HarnessError
from harness.files.text import validate
from harness.hashing import hash_json
from harness.submission.checkpoints import RECORD, WEIGHTS, checkpoint_folder
from harness.submission.identity import version_of
from harness.submission.loading import Submission
from harness.submission.manifest import Model
from harness.training.recipe import DEFAULT, Recipe, TrainTable, load_recipe, train_table


@dataclass(frozen=True)
class Plan:
    submission: Submission
    benchmark: Benchmark
    recipe_name: str = DEFAULT
    seed: int = 0

    def __post_init__(self) -> None:
        name, model = self.submission.manifest.name, self.submission.model
        if not model.entry:
            raise HarnessError(
                f"{name} is a predict function. Training needs `entry`, an nn.Module."
            )
        if self.benchmark.task != (task := "classification" if model.classes else "segmentation"):
            raise HarnessError(
                f"{name} is a {task} model, and {self.benchmark.name} is a {self.benchmark.task} "
                "benchmark. See `harness data list`."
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
        """Those to learn from and those to validate on. The test split is never asked for."""
        train = self.benchmark.cases("train", images=True)
        if "val" in self.benchmark.sizes:
            return train, self.benchmark.cases("val", images=True)
        # A patient's images stay on one side, or validation would reward remembering patients.
        units = {case.id: case.record.patient or case.id for case in train}
        distinct = set(units.values())
        if len(distinct) < 2:
            raise HarnessError(f"{self.benchmark.name} has too few training cases to hold any out.")
        name = self.benchmark.original or self.benchmark.name
        held = set(split_by_hash(name, distinct, {"val": max(len(distinct) // 10, 1)})["val"])
        return (
            [case for case in train if units[case.id] not in held],
            [case for case in train if units[case.id] in held],
        )

    @property
    def trained_on(self) -> list[str]:
        manifest = self.submission.manifest
        # With no weights listed, the declaration is about those that the constructor loads.
        inherited = [] if self.submission.model.weights else manifest.trained_on or []
        pretrained = ["external:pretrained encoder"] * bool(self.constructor_args.get("pretrained"))
        split = f"{self.benchmark.original or self.benchmark.name}/train"
        return list(dict.fromkeys([split, *inherited, *pretrained]))

    @cached_property
    def folder(self) -> Path:
        version = version_of(self.submission)
        return checkpoint_folder(version, self.recipe_name, self.benchmark.name, self.seed)

    @cached_property
    def settings(self) -> str:
        """A hash of what the result depends on and its folder's name leaves out."""
        data = [[(c.id, c.image_hash, self._truth(c)) for c in cases] for cases in self.cases]
        return hash_json(self.recipe.model_dump(exclude_defaults=True), data)

    def finished_record(self) -> dict[str, Any] | None:
        """The record of this very training, if it has been done."""
        if not ((self.folder / RECORD).is_file() and (self.folder / WEIGHTS).is_file()):
            return None
        record = json.loads((self.folder / RECORD).read_bytes())
        return record if record["settings"] == self.settings else None

    def _truth(self, case: Case) -> object:
        return case.labels if self.model.classes else case.record.mask and case.record.mask.truth
