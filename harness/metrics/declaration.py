"""What a metric declares about itself. Tables, tests and reports all read this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.metrics.testable import Testable, of_image_scores
from harness.stats.bootstrap import Counts

Columns = Mapping[str, np.ndarray]
Test = Literal["per-image", "per-case", "right-or-wrong", "DeLong", "bootstrap"]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """As it stands, the mean of the per-image column of its key."""

    key: str
    label: str
    definition: str
    empty_rule: str = ""
    """The value where a mask is empty or a denominator is zero."""
    unit: Literal["fraction", "px"] = "fraction"
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    calibrated: bool = False
    """Whether the test holds its error rate on this metric; if not, verdicts say "approximate"."""
    version: int = 1
    """Raised whenever a value could change. Runs of different versions are never compared."""
    test: Test = "per-image"
    """How its uncertainty is found. docs/statistics.md explains each."""
    family: str = ""
    """For a metric that each class has, the key without the class, such as "auc"."""
    soft_only: bool = False
    on_request: bool = False
    """Too slow to compute for every run."""

    @property
    def per_image(self) -> bool:
        return self.test == "per-image"

    def is_among(self, versions: Mapping[str, int]) -> bool:
        """Whether a run with these versions of metrics has this one, as it is today."""
        return versions.get(self.key) == self.version

    def value(self, columns: Columns) -> float | None:
        """A run's score, or None where it is undefined."""
        return float(columns[self.key].mean())

    def resampled(self, columns: Columns, counts: Counts) -> np.ndarray:
        """The score in each resample; NaN where it is undefined."""
        return counts @ columns[self.key] / (counts @ np.ones_like(columns[self.key]))

    def testable(self, runs: Sequence[Columns], patients: list[str] | None) -> Testable | None:
        """None where the metric is undefined on these cases."""
        return of_image_scores(np.stack([run[self.key] for run in runs]), patients, self.calibrated)

    @property
    def of_one_case(self) -> "Metric":
        """What `case_scores` measures."""
        return self

    def case_scores(self, columns: Columns) -> np.ndarray:
        return columns[self.key]
