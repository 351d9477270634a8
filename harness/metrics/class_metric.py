"""A metric of a classifier: the mean over some classes of a formula, and how it is tested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from harness.metrics.declaration import Columns, Metric, Test
from harness.metrics.testable import Testable, of_side
from harness.stats import bootstrap, jackknife, sides
from harness.stats.bootstrap import Counts

THRESHOLD = 0.5
PROBABILITY_ERROR = Metric(
    key="error",
    label="Error",
    definition="the largest gap between a class's label and its probability",
    higher_is_better=False,
)

Formula = Callable[[np.ndarray, np.ndarray, Counts], np.ndarray]
"""(is each case positive, its probability, how often it is drawn) → a value per resample."""


def class_columns(columns: Columns, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Whether each case belongs to the class, and the probability predicted for that."""
    return columns[f"label_{name}"] == 1, columns[f"probability_{name}"]


@dataclass(frozen=True, kw_only=True)
class ClassMetric(Metric):
    formula: Formula = field(compare=False, repr=False)
    classes: tuple[str, ...] = ()
    """The classes averaged over: one, or all of the benchmark's."""
    test: Test = "bootstrap"
    decides: bool = False
    """It looks only at whether a case is called positive."""
    among: Literal["all", "positives", "negatives"] = "all"
    """The cases on which a class's score depends."""
    skips_absent: bool = False
    """The mean leaves out the classes that no case has."""

    def inputs(self, columns: Columns) -> list[tuple[np.ndarray, np.ndarray]]:
        """What the formula is given, for each class."""
        return [class_columns(columns, name) for name in self.averaged(columns)]

    def averaged(self, columns: Columns) -> list[str]:
        return [n for n in self.classes if not self.skips_absent or columns[f"label_{n}"].any()]

    def value(self, columns: Columns) -> float | None:
        score = self.resampled(columns, Counts.once(len(columns[f"label_{self.classes[0]}"])))[0]
        return None if np.isnan(score) else float(score)

    def resampled(self, columns: Columns, counts: Counts) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.mean([self.formula(*each, counts) for each in self.inputs(columns)], axis=0)

    @property
    def of_one_case(self) -> Metric:
        """One image has no AUC, so its error stands in."""
        return PROBABILITY_ERROR

    def case_scores(self, columns: Columns) -> np.ndarray:
        pairs = (class_columns(columns, name) for name in self.classes)
        return np.max([np.abs(positive - probability) for positive, probability in pairs], axis=0)

    def testable(self, runs: Sequence[Columns], patients: list[str] | None) -> Testable | None:
        if None in (values := [self.value(run) for run in runs]):
            return None
        positives = np.array([positive for positive, _ in self.inputs(runs[0])])
        everyone = np.ones_like(positives)
        counting = {"all": everyone, "positives": positives, "negatives": ~positives}[self.among]
        groups = [*positives, *~positives] if self.among == "all" else [*counting]
        keep = counting.sum(axis=0) > 0
        # Seeds × classes × cases.
        scores = np.array([[self._marks(*each) for each in self.inputs(run)] for run in runs])
        if self.test == "bootstrap":
            blocks = []
            for counts in bootstrap.resamples(len(keep), patients):
                # A resample that lost a whole class has no score.
                whole = np.all([counts @ group for group in groups if group.any()], axis=0)
                blocks.append([self.resampled(run, counts)[whole] for run in runs])
            resampled = np.hstack(blocks)
            side = sides.from_bootstrap(np.array(values), resampled, len(keep), patients)
        else:
            pseudo = [
                self._pseudo_values(run[:, keep], positives[:, keep], counting[:, keep])
                for run in scores
            ]
            kept = None if patients is None else np.array(patients)[keep]
            side = sides.from_cases(np.array(pseudo), kept)
        cases = (scores.mean(axis=0) * counting).sum(axis=0)[keep] / counting.sum(axis=0)[keep]
        exact = len(runs) == len(positives) == 1 and side.units == keep.sum()
        found = of_side(side, cases, patients, self.calibrated, groups)
        return replace(found, right_or_wrong=exact and self.test == "right-or-wrong")

    def _marks(self, positive: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """How each case went, for one class."""
        if self.test == "per-case":
            return (probability - positive) ** 2
        if self.decides:
            return ((probability > THRESHOLD) == positive).astype(float)
        return jackknife.placements(positive, probability)

    def _pseudo_values(
        self, marks: np.ndarray, positives: np.ndarray, counting: np.ndarray
    ) -> np.ndarray:
        """One value per case, whose mean is a run's score. The arguments are classes × cases."""
        per_class = [
            jackknife.pseudo_values(
                row, *((positive, ~positive) if self.test == "DeLong" else (within,))
            )
            for row, positive, within in zip(marks, positives, counting, strict=True)
        ]
        return np.mean(per_class, axis=0)
