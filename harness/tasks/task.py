"""What every task provides. The rest of the harness knows tasks through this alone."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from harness.core.errors import HarnessError, unknown
from harness.core.records import Cohort, Provenance, Run
from harness.data.case import Case
from harness.data.index import CaseRecord
from harness.metrics.declaration import Columns, Metric
from harness.plausibility.suspicion import Suspicion

if TYPE_CHECKING:  # boards use tasks too, and need no image libraries
    from harness.files.prediction_files import PredictionFiles

Predictions = Generator[tuple[Case, Any], None, None]
"""Each case with its prediction, in the task's own form and in any order."""
Batch = np.ndarray | list[np.ndarray]
"""Several images' arrays: stacked or, where their sizes differ, in a list."""
Kept = Callable[[Run], AbstractContextManager[Any]]
"""Opens the predictions that a run keeps beside its scores, by ID."""


@dataclass
class PredictionSource:
    predictions: Callable[[], Predictions]
    """If this raises `ReadAgain`, what it yielded is void, and the next call is right."""
    content: str = ""
    """A hash of the files that are read."""
    facts: Provenance = field(default_factory=Provenance)
    """Complete once every prediction has been read."""
    by_position: bool = False
    """Whether predictions were paired with their IDs by order, and not by name."""


@dataclass(frozen=True)
class Scoring:
    cases: Sequence[Case]
    label: str
    """For the progress bar."""
    keep_in: Path
    """The file for predictions that the scores do not hold already."""
    requested: Collection[str] = ()
    """Slow metrics to compute as well."""


@dataclass(frozen=True)
class Scores:
    columns: dict[str, np.ndarray]
    metric_versions: dict[str, int]
    predictions: str
    """A hash of what was predicted."""
    suspicion: Suspicion | None = None
    warnings: list[str] = field(default_factory=list)
    histograms: np.ndarray | None = None
    resized: bool = False


class ModelSettings(Protocol):
    """The part of a manifest that says what a model's outputs mean."""

    size: tuple[int, int] | None
    resize: Any
    resize_output: Any
    output_min_max: bool
    threshold: float
    classes: list[str]
    activation: Any

    @property
    def gives_logits(self) -> bool: ...
    @property
    def label(self) -> str: ...


@dataclass(frozen=True)
class Task(ABC):
    classes: tuple[str, ...] = ()

    key: ClassVar[str]
    """As `benchmarks.toml` and stored runs name it."""
    kind: ClassVar[str]
    """As users and papers name it. It is the key of the most general task of that kind."""
    truth_name: ClassVar[str]
    protocol: ClassVar[str]
    example: ClassVar[tuple[str, str]]
    """A path of predictions, and the template of a model."""
    keeps_files: ClassVar[bool] = False
    """Whether a run keeps its predictions apart from its scores."""
    other_columns: ClassVar[tuple[str, ...]] = ()
    """Those that every run has, beside the ones of `columns()`."""
    ranked_by: ClassVar[str]
    on_a_board: ClassVar[list[str]]
    in_a_verdict: ClassVar[list[str]]
    """Like the one before, the metrics that are shown beside the chosen one."""

    @classmethod
    def on(cls, classes: tuple[str, ...]) -> "Task":
        """The task on a data set with these classes."""
        return cls(classes)

    # Metrics

    @property
    @abstractmethod
    def metrics(self) -> Mapping[str, Metric]: ...

    def metric(self, key: str) -> Metric:
        for metric in self.metrics.values():
            if metric.key.casefold() == key.casefold():
                return metric
        raise unknown(f"{self.kind} metric", key, self.metrics)

    def beside(self, metric: Metric, keys: Sequence[str]) -> list[Metric]:
        """Those of the keys' metrics that tell more than this one."""
        return [self.metrics[key] for key in dict.fromkeys(keys) if key != metric.key]

    @abstractmethod
    def printed_metrics(self) -> dict[str, dict[str, str]]:
        """For each line of a paper's table, our key for each metric that papers print."""

    @abstractmethod
    def method(self) -> str:
        """How a report says that scores come about; empty if that goes without saying."""

    def conventions(self, runs: Sequence[Run], overlap: str = "dice") -> dict[str, float]:
        """The score as other papers average it, where they differ on that."""
        return {}

    def empty_predictions(self, runs: Sequence[Run]) -> int | None:
        return None

    # Ground truth

    @abstractmethod
    def truth(self, record: CaseRecord) -> Any:
        """What identifies a case's truth, ready for JSON; None if it has none."""

    def suits(self, truth: np.ndarray) -> bool:
        """Whether this task, and not a more general one of its kind, is that of such `truth_of`."""
        return False

    def groups(self, cases: Sequence[Case]) -> dict[str, list[str]]:
        """The subgroups that follow from the truth."""
        return {}

    def count_truth(self, cases: Sequence[Case]) -> str:
        """How many cases have each label, where there are labels."""
        return ""

    def check_truth(self, cases: Sequence[Case]) -> None:  # noqa: B027
        """Raises an error if stored files of truth have changed."""

    @abstractmethod
    def truth_files(self, cases: Sequence[Case]) -> Iterator[tuple[str, bytes]]:
        """By name, for people who train with their own code."""

    # Predictions

    @abstractmethod
    def names_in(self, files: "PredictionFiles", ids: list[str]) -> list[str]:
        """The names of the predictions of this task among the files."""

    @abstractmethod
    def read(self, files: "PredictionFiles", cases: Sequence[Case]) -> PredictionSource: ...

    def faults(self, files: "PredictionFiles", cases: Sequence[Case]) -> Iterator[str]:
        """Those of single files, of which reading would stop at the first."""
        return iter(())

    def takes(self, model: ModelSettings) -> bool:
        """Whether the model is of this kind, whichever classes it names."""
        return bool(model.classes) == bool(self.classes)

    @abstractmethod
    def check_model(self, model: ModelSettings, benchmark: str) -> None: ...

    @abstractmethod
    def from_output(self, output: np.ndarray, case: Case, model: ModelSettings) -> Any: ...

    @abstractmethod
    def closeness(self, prediction: Any, case: Case) -> float:
        """How near one prediction is to the truth, from 0 to 1."""

    @abstractmethod
    def distance(self, prediction: Any, saved: Any) -> float:
        """How far a prediction is from one that was saved for the same case, from 0 to 1."""

    @abstractmethod
    def from_run(self, run: Run, then: Cohort, cases: Sequence[Case], kept: Kept) -> Predictions:
        """A stored run's predictions. Raises `NeedsEval` if they no longer fit."""

    @abstractmethod
    def score(self, source: PredictionSource, scoring: Scoring) -> Scores: ...

    @abstractmethod
    def score_arrays(
        self, predicted: Batch, truth: Batch, metrics: Collection[str], activation: str | None
    ) -> dict[str, np.ndarray]:
        """The columns of a batch that is in memory, from which these metrics follow."""

    # A run's columns

    @abstractmethod
    def columns(self, metrics: Collection[str] = ()) -> dict[str, "Range"]:
        """Those that are exported of a run with these metrics."""

    def all_columns(self, metrics: Collection[str]) -> dict[str, "Range"]:
        ranges = self.columns(metrics)
        return ranges | {
            name: Range(0, math.inf) for name in self.other_columns if name not in ranges
        }

    @abstractmethod
    def truth_in(self, columns: Columns) -> np.ndarray:
        """What a run's columns say of the ground truth."""

    @abstractmethod
    def truth_of(self, cases: Sequence[Case]) -> np.ndarray:
        """The same, from the truth itself."""

    def contradictions(self, run: Run) -> Iterator[tuple[int, str]]:
        """The position of each case whose columns cannot all be right, with the reason."""
        return iter(())

    @abstractmethod
    def equals_truth(self, columns: Columns) -> bool: ...

    @abstractmethod
    def are_one_run(self, a: Run, b: Run, kept: Kept | None) -> bool:
        """Whether the predictions differ only in how they were saved."""

    def remarks(
        self, runs: Sequence[Run], position: int, metric: Metric, is_drawn: bool
    ) -> list[str]:
        """What to say under the picture of one case."""
        return []


def at_their_peaks(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A column of curves becomes each case's value where the mean curve is highest."""
    return {
        name: values[:, values.mean(axis=0).argmax()].copy() if values.ndim == 2 else values
        for name, values in columns.items()
    }


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    whole: bool = False


class NeedsEval(Exception):
    """The message says why a stored run cannot be scored again."""


def refuse_second_activation(low: float, high: float) -> None:
    """Given the extremes of a batch that is said to hold logits."""
    if low >= 0 and 0 < high <= 1:
        raise HarnessError(
            "The prediction lies in [0, 1] already, so leave out `activation`. If these really are "
            "logits, apply the sigmoid or softmax yourself."
        )
