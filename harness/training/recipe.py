"""Recipes, and the [train] table of a manifest that names them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from harness.core.errors import HarnessError, unknown
from harness.files.sources import single_file
from harness.files.text import Strict, read_toml, validate
from harness.submission.loading import Submission
from harness.submission.manifest import MANIFEST

DEFAULT = "standard"
COMMON = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}

Share = Annotated[float, Field(gt=0, le=1)]
Loss = Literal["cross-entropy", "dice", "batch-dice"]
ModelKey = Literal["size", "resize", "interpolation", "mean", "std", "args"]


class Recipe(Strict):
    """docs/training.md explains each key."""

    epochs: PositiveInt
    batch_size: PositiveInt
    passes: PositiveInt = 1
    steps_per_epoch: PositiveInt | None = None
    patience: PositiveInt | None = None
    keep: Literal["best", "last"] = "best"
    precision: Literal["auto", "float32"] = "auto"
    losses: list[Loss] = Field(min_length=1)

    optimiser: Literal["adamw", "adam", "sgd"]
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0
    momentum: float = Field(0.9, ge=0, lt=1)
    schedule: Literal["one-cycle", "steps"]
    decay_every: PositiveInt | None = None
    decay_after: list[PositiveInt] = Field(default_factory=list)
    decay_factor: Share = 1

    flips: bool = False
    quarter_turns: bool = False
    rotation_degrees: float = Field(0, ge=0, le=180)
    shift: float = Field(0, ge=0, le=0.5)
    crop: tuple[Share, Share] | None = None
    patch_scales: list[Share] = Field(default_factory=list)
    colour_gain: float = Field(0, ge=0, lt=1)
    hsv: bool = False

    args: dict[str, Any] = Field(default_factory=dict)
    model: dict[ModelKey, Any] = Field(default_factory=dict)

    def epoch_length(self, examples: int) -> int:
        """In steps. Every batch is full: what is left over begins the next epoch."""
        return self.steps_per_epoch or max(self.passes * examples // self.batch_size, 1)


class TrainTable(Strict):
    args: dict[str, Any] = Field(default_factory=dict)
    """Constructor arguments for training only, so that evaluation never downloads an encoder."""
    model: dict[ModelKey, Any] = Field(default_factory=dict)
    """[model] keys to train with, where the listed weights were made with others."""
    classes_arg: str | None = None
    """The constructor's argument for the number of classes, which then follow the benchmark."""
    deep_supervision: bool = False
    """In training the model returns several full-size predictions, and each has a loss."""
    recipes: dict[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")], str | dict[str, Any]] = (
        Field(default_factory=dict)
    )


def train_table(submission: Submission) -> TrainTable:
    source = f"[train] in {submission.folder / MANIFEST}"
    table = validate(TrainTable, submission.manifest.train or {}, source)
    if taken := sorted(COMMON.keys() & table.recipes.keys()):
        raise HarnessError(
            f"{source} redefines the common recipe '{taken[0]}', which must mean the same for "
            f'every model. Give yours another name, with base = "{taken[0]}".'
        )
    return table


def recipe_names(submission: Submission) -> list[str]:
    return [*COMMON, *train_table(submission).recipes]


def load_recipe(submission: Submission, name: str) -> Recipe:
    """A common recipe or one of the submission's own, with `--set` applied."""
    if name not in (names := recipe_names(submission)):
        raise unknown("recipe", name, names)
    own = train_table(submission).recipes.get(name, name)
    values = _inherit(own if isinstance(own, dict) else {"base": own}, submission.folder, ())
    source = f"the recipe '{name}' of {submission.folder / MANIFEST}"
    return validate(Recipe, values | submission.recipe_settings, source)


def _inherit(values: dict[str, Any], folder: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    """The values on top of those of their `base`: a common recipe's name, or a file."""
    if "base" not in values:
        return values
    base = str(values["base"])
    path = COMMON.get(base) or (folder / base).resolve()
    if path in seen or not path.is_file():
        raise HarnessError(
            f"The recipe '{base}' in {folder} must be {' or '.join(COMMON)}, or the path of a TOML "
            "file that does not lead back to itself."
        )
    inherited = _inherit(read_toml(single_file(path)), path.parent, (*seen, path))
    return inherited | {key: value for key, value in values.items() if key != "base"}
