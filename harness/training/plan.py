"""One training, fully decided: the model, the recipe, the cases, and where the result goes."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.benchmarks.training_set import TrainingSet
from harness.core.errors import HarnessError
from harness.data.case import Case
from harness.data.catalog import id_digest
from harness.files.text import validate
from harness.submission.checkpoints import RECORD, WEIGHTS, Checkpoints, checkpoint_folder
from harness.submission.loading import Submission
from harness.submission.manifest import Model
from harness.submission.training_data import TrainingData, resolve_training_data
from harness.training.recipe import DEFAULT, Recipe, TrainTable, load_recipe, train_table


@dataclass(frozen=True)
class Plan:
    submission: Submission
    data: TrainingSet
    recipe_name: str = DEFAULT
    seed: int = 0

    def __post_init__(self) -> None:
        name = self.submission.manifest.name
        model = self.submission.model
        if not model.entry:
            kind = "a predict function" if model.predict else "a saved file"
            raise HarnessError(f"{name} is {kind}. Training needs `entry`, an nn.Module.")
        if model.preprocess or model.postprocess or model.input_scale:
            raise HarnessError(
                f"Training {name} needs one `size` for its images and masks, and cannot follow "
                "`input_scale`, `preprocess` or `postprocess`."
            )
        if not (task := self.data.task).takes(self.submission.model):
            raise HarnessError(
                f"{name} is not a {task.kind} model, and {self.data.source} is a {task.kind} "
                "benchmark. See `harness data list`."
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
            keys["classes"] = list(self.data.task.classes)
            args[self.table.classes_arg] = len(self.data.task.classes)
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

    @property
    def cases(self) -> tuple[list[Case], list[Case]]:
        return self.data.cases

    @cached_property
    def training_data(self) -> TrainingData:
        own = resolve_training_data([self.data.item], Path(), self.data.fold)
        return own | self._pretraining

    @cached_property
    def held_out(self) -> dict[str, list[str]]:
        """As `Training.held_out`. What the starting weights saw was not held out."""
        members = [] if self.data.fold else self.data.benchmarks
        digests = [id_digest(each.ids("val")) for each in members if each.holds_out]
        items = {*(self.training_data.items or ())} - {*(self._pretraining.items or ())}
        return dict.fromkeys(sorted(items), digests) if digests else {}

    @cached_property
    def _pretraining(self) -> TrainingData:
        # Without weights of its own, a manifest declares those that the constructor loads.
        items = [] if self.submission.model.weights else self.submission.manifest.trained_on or []
        if self.constructor_args.get("pretrained"):
            items = [*items, "external:pretrained encoder"]
        return resolve_training_data(items, self.submission.folder)

    @cached_property
    def folder(self) -> Path:
        version = Checkpoints(self.submission).version_for(self.recipe_name, self.data.name)
        return checkpoint_folder(version, self.recipe_name, self.data.name, self.seed)

    @cached_property
    def settings(self) -> str:
        """A hash of what the result depends on and its folder's name leaves out."""
        return self.data.settings_hash(self.recipe.model_dump(exclude_defaults=True))

    def finished_record(self) -> dict[str, Any] | None:
        """The record of this very training, if it has been done."""
        if not ((self.folder / RECORD).is_file() and (self.folder / WEIGHTS).is_file()):
            return None
        record = json.loads((self.folder / RECORD).read_bytes())
        return record if record["settings"] == self.settings else None
