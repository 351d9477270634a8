"""A number as it was printed, and a row of a printed table."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Literal

from harness.files.matching import fold, words

LABELS = {
    "dice": "Dice",
    "jaccard": "Jaccard",
    "miou": "mIoU",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "mcc": "MCC",
    "auc": "AUC",
    "fpr": "FPR",
    "fnr": "FNR",
    "rand": "Rand index",
    "adjusted_rand": "Adjusted Rand",
}

Kind = Literal["segmentation", "binary", "multiclass", "unknown"]
_MANY_CLASSES = re.compile(
    r"\b([3-9]|\d\d+|three|four|five|six|seven|eight|nine)\W?(class|way)", re.I
)


@dataclass(frozen=True)
class Printed:
    """A fraction with the digits that it was printed with. Its bounds are exact."""

    digits: Decimal
    sd: "Printed | None" = None

    @property
    def step(self) -> Fraction:
        """The worth of its last digit. Those past the sixth may be floating-point noise."""
        return Fraction(10) ** max(int(self.digits.as_tuple().exponent), -6)

    @property
    def value(self) -> Fraction:
        return Fraction(self.digits)

    @property
    def low(self) -> Fraction:
        return self.value - self.step / 2

    @property
    def high(self) -> Fraction:
        return self.value + self.step / 2

    def agrees_with(self, other: "Printed") -> bool:
        """Whether both could be one number, rounded or cut short."""
        return abs(self.value - other.value) < max(self.step, other.step)

    def __str__(self) -> str:
        return f"{self.digits.scaleb(2):f}"


@dataclass(frozen=True, kw_only=True)
class PrintedRow:
    model: str
    scores: dict[str, Printed]
    """By the keys of LABELS."""
    line: int = 0
    paper: str = ""
    table: str = ""
    dataset: str = ""
    task: str = ""
    subgroup: str = ""
    """Empty for the whole test set."""
    run_by: str = ""
    """Either "authors", or "quoted" from another paper."""
    n: int | None = None
    positives: int | None = None
    seeds: int | None = None

    @property
    def kind(self) -> Kind:
        """What the task's name, or else the metrics, say about how the scores were made."""
        said = set(words(self.task))
        if "segmentation" in said:
            return "segmentation"
        if said & {"mean", "macro", "multi", "multiclass"} or _MANY_CLASSES.search(self.task):
            return "multiclass"
        if said & {"classification", "binary", "vs"}:
            return "binary"
        return "segmentation" if self.scores.keys() & {"dice", "jaccard", "miou"} else "unknown"

    @property
    def task_kind(self) -> str:
        return "segmentation" if self.kind == "segmentation" else "classification"

    @property
    def system(self) -> tuple[str, ...]:
        """Equal for rows that describe one model's results on one test set."""
        names = self.paper, self.dataset, self.task, self.model, self.run_by
        return tuple(fold(name).rstrip(".") for name in names)
