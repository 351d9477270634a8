"""The schema of `submission.toml`."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from harness.files.encoding import Encoding, Letterbox
from harness.files.text import Strict

T = TypeVar("T")

SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+=-]{0,127}")
MANIFEST = "submission.toml"


def _slug(name: str) -> str:
    if not SLUG.fullmatch(name):
        raise ValueError(
            f"{name!r:.80} must be up to 128 letters, digits, '.', '_' and '-'; "
            "free text goes in `description`"
        )
    return name


def _path(path: str) -> str:
    if not path or not path.isprintable() or len(path) > 1000:
        raise ValueError(f"{path!r:.80} is not a usable path; write it with forward slashes")
    return path.replace("\\", "/")


def _target(target: str) -> str:
    if not re.fullmatch(r"(.+\.py|\w+(\.\w+)*):\w+(\.\w+)*", target):
        raise ValueError(
            f"{target!r:.80} must name code and a function or class in it, like "
            '"model.py:build" or "package.module:Name"'
        )
    return target


def _hub_file(name: str) -> str:
    if not re.fullmatch(r"[\w-][\w.-]*(/[\w-][\w.-]*){2,}", name, re.ASCII):
        raise ValueError(f'{name!r:.80} must be like "OWNER/MODEL/model.safetensors"')
    return name


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Many = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
Choice = Annotated[T, BeforeValidator(_lower)]
Text = Annotated[str, Field(max_length=10_000)]
RelativePath = Annotated[str, AfterValidator(_path)]
Target = Annotated[RelativePath, AfterValidator(_target)]
Side = Annotated[int, Field(gt=0, le=8192, strict=True)]
Size = Annotated[tuple[Side, Side], BeforeValidator(lambda v: (v, v) if isinstance(v, int) else v)]
Interpolation = Literal[
    "bilinear", "bicubic", "nearest", "opencv-linear", "opencv-area", "torch", "torch-antialias"
]
Flip = Choice[Literal["horizontal", "vertical"]]

_INPUT_KEYS = {"size", "input_scale", "mean", "std", "channels", "input_min_max", "resize",
               "interpolation"}  # fmt: skip
_MASK_KEYS = {"resize_output", "output_min_max", "threshold"}
_NETWORK_KEYS = {"args", "weights_prefix", "precision", "select", "output", "flips", "preprocess",
                 "postprocess", *_INPUT_KEYS}  # fmt: skip
_READING_KEYS = {"lesion_values", "scale", "invert", "logits", "any_colour", "letterbox", "names",
                 "ids", "rle"}  # fmt: skip


class Model(Strict):
    entry: Target | None = None
    predict: Target | None = None
    file: Many[RelativePath] = Field(default_factory=list)
    """A whole network, or one for each seed."""
    args: dict[str, Any] = Field(default_factory=dict)
    weights: Many[RelativePath] = Field(default_factory=list)
    weights_prefix: str | None = None
    size: Size | None = None
    input_scale: float | None = Field(None, gt=0, le=4)
    """In place of `size`: a share of each photograph's own height and width."""
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1, 1, 1)
    channels: Choice[Literal["rgb", "bgr"]] = "rgb"
    input_min_max: bool = False
    resize: Choice[Literal["stretch", "letterbox"]] = "stretch"
    interpolation: Choice[Interpolation] = "bilinear"
    preprocess: Target | None = None
    precision: Choice[Literal["float32", "bfloat16", "float16"]] = "float32"
    flips: Many[Flip] = Field(default_factory=list)
    output: Choice[Literal["logits", "probabilities"]] = "logits"
    select: int | str | Annotated[list[int | str], Field(min_length=1)] | None = None
    postprocess: Target | None = None
    resize_output: Choice[Literal["logits", "probabilities", "mask"]] = "probabilities"
    output_min_max: bool = False
    threshold: float = Field(0.5, gt=0, lt=1)
    classes: Many[str] = Field(default_factory=list)
    activation: Choice[Literal["softmax", "sigmoid"]] | None = None
    include: Many[RelativePath] = Field(default_factory=list)
    python: RelativePath | None = None
    hub: Many[Annotated[str, AfterValidator(_hub_file)]] = Field(default_factory=list)
    """Files of the Hugging Face Hub that its code loads, to be downloaded before isolation."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.entry, self.predict, self.file))) != 1:
            raise ValueError(
                "give one of `entry` (an nn.Module), `file` (a whole network) and `predict` (a "
                "function)"
            )
        for applies, keys, reason in self._without_effect():
            if applies and (unused := sorted(self.model_fields_set & keys)):
                raise ValueError(f"{reason}, so remove {', '.join(unused)}")
        if not (self.predict or self.preprocess or self.size or self.input_scale):
            raise ValueError("`size = [height, width]` is missing")
        if not self.predict and bool(self.classes) != bool(self.activation):
            raise ValueError(
                "a classifier needs both `classes = [...]`, in output order, and `activation = "
                '"softmax"` or `"sigmoid"`; a segmenter needs neither'
            )
        if self.activation == "softmax" and len(self.classes) == 1:
            raise ValueError("softmax needs every output named in `classes`; one output is sigmoid")
        if self.resize_output == "logits" and not self.gives_logits:
            raise ValueError('`resize_output = "logits"` needs a model that returns logits')
        if max(self.mean) > 1:
            raise ValueError("`mean` and `std` apply to pixels in [0, 1]: divide both by 255")
        return self

    def _without_effect(self) -> list[tuple[object, set[str], str]]:
        """A key that would be ignored is refused, since its author expects something of it."""
        harmless = {"output"} if self.output == "probabilities" else set()
        return [
            (
                self.predict,
                _NETWORK_KEYS - harmless,
                "a predict function takes the native image and returns probabilities",
            ),
            (self.file, {"args", "weights", "weights_prefix"}, "a `file` holds the whole network"),
            (self.preprocess, _INPUT_KEYS, "`preprocess` makes the input from the native image"),
            (self.input_scale, {"size", "resize"}, "`input_scale` sets the size of each input"),
            (self.postprocess, {"select", "flips"}, "`postprocess` takes the outputs as they are"),
            (self.classes, _MASK_KEYS, "a classifier makes no mask"),
        ]

    @property
    def kind(self) -> str:
        """Which of the runner's loaders takes it."""
        return "module" if self.entry else "file" if self.file else "function"

    @property
    def weight_files(self) -> list[str]:
        """Each is one seed's."""
        return self.file or self.weights

    @property
    def code_files(self) -> list[str]:
        targets = filter(None, (self.entry, self.predict, self.preprocess, self.postprocess))
        return [place for each in targets if (place := each.rpartition(":")[0]).endswith(".py")]

    @property
    def target(self) -> str:
        return self.entry or self.predict or self.file[0]

    @property
    def gives_logits(self) -> bool:
        return not self.predict and self.output == "logits"

    @property
    def states_normalisation(self) -> bool:
        return {"mean", "std"} <= self.model_fields_set

    @property
    def label(self) -> str:
        return f"The model ({self.target})"

    def changed(self, **keys: Any) -> "Model":
        return Model.model_validate(self.model_dump(exclude_unset=True) | keys)


class Trained(Strict):
    """Weights that come with a model, for the benchmarks of one training set."""

    weights: Many[RelativePath] = Field(min_length=1)
    trained_on: Many[Text]
    size: Size | None = None
    terms: Text = ""
    """Those of its training data."""


class Manifest(Strict):
    name: Annotated[str, AfterValidator(_slug)]
    title: Annotated[str, Field(max_length=100)] = ""
    """How tables and pages call it, if not by its name."""
    description: Text = ""
    authors: Annotated[
        Text, BeforeValidator(lambda v: ", ".join(map(str, v)) if isinstance(v, list) else v)
    ] = ""
    url: Text = ""
    citation: Text = ""
    """BibTeX."""
    benchmarks: Many[Choice[str]] = Field(default_factory=list)
    trained_on: Many[Text] | None = None
    predictions: Many[RelativePath] = Field(default_factory=list)
    lesion_values: Many[float] = Field(default_factory=list)
    scale: PositiveFloat | None = None
    invert: bool = False
    logits: bool = False
    any_colour: bool = False
    letterbox: Choice[Letterbox] | None = None
    names: Text | None = None
    ids: RelativePath | None = None
    rle: Text | None = None
    as_given: bool = False
    model: Model | None = None
    train: dict[str, Any] | None = None
    trained: dict[Choice[str], Trained] = Field(default_factory=dict)
    """By the benchmark or suite that they were trained on."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.predictions) == (self.model is not None):
            raise ValueError('give either `predictions = "masks/"` or a [model] table')
        if self.model and self.reading:
            raise ValueError(f"`{next(iter(self.reading))}` is for prediction files, not models")
        if self.trained and not (self.model and self.model.entry and not self.model.weights):
            raise ValueError("[trained.NAME] needs a [model] with `entry` and without `weights`")
        if self.lesion_values and self.scale:
            raise ValueError("give `lesion_values` or `scale`, not both")
        return self

    @property
    def reading(self) -> dict[str, Any]:
        """The keys that were given on how to read the prediction files."""
        return self.model_dump(include=_READING_KEYS, exclude_defaults=True)

    @property
    def encoding(self) -> Encoding:
        values = tuple(self.lesion_values)
        return Encoding(
            values, self.scale, self.invert, self.logits, self.any_colour, self.letterbox
        )
