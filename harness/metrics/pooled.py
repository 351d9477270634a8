"""Dice and Jaccard over all pixels of a test set at once, as some skin papers print them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.metrics.declaration import Columns, Metric, Test
from harness.metrics.segmentation import METRICS
from harness.metrics.testable import Testable, of_side
from harness.stats import sides
from harness.stats.bootstrap import Counts


@dataclass(frozen=True, kw_only=True)
class PooledOverlap(Metric):
    """It follows from the counts that every run keeps, so it needs no column of its own."""

    of_an_image: Metric
    weight: int
    """Of a true positive against an error."""
    test: Test = "per-case"

    def is_among(self, versions: Mapping[str, int]) -> bool:
        return True

    def value(self, columns: Columns) -> float:
        return float(_share(*(each.sum() for each in self._terms(columns))))

    def resampled(self, columns: Columns, counts: Counts) -> np.ndarray:
        return _share(*(counts @ each for each in self._terms(columns)))

    def testable(self, runs: Sequence[Columns], patients: list[str] | None) -> Testable:
        pseudo = np.stack([self._pseudo_values(run, patients) for run in runs])
        cases = np.mean([self.case_scores(run) for run in runs], axis=0)
        return of_side(sides.from_cases(pseudo, patients), cases, patients, self.calibrated)

    @property
    def of_one_case(self) -> Metric:
        return self.of_an_image

    def case_scores(self, columns: Columns) -> np.ndarray:
        return _share(*self._terms(columns))

    def _terms(self, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        agreed = self.weight * columns["tp"]
        return agreed, agreed + columns["fp"] + columns["fn"]

    def _pseudo_values(self, columns: Columns, patients: list[str] | None) -> np.ndarray:
        """Their mean is the score, and their variance is the jackknife's, by image or patient."""
        agreed, total = self._terms(columns)
        n, value = len(total), self.value(columns)
        unit = np.arange(n) if patients is None else np.unique(patients, return_inverse=True)[1]
        without = _share(*(each.sum() - np.bincount(unit, each) for each in (agreed, total)))
        sizes = np.bincount(unit)
        influence = ((value - without) * (n - sizes) / sizes)[unit]
        return value + influence - influence.mean()


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.where(whole > 0, part / np.maximum(whole, 1), 1)


POOLED = {
    f"pooled_{key}": PooledOverlap(
        key=f"pooled_{key}",
        label=f"Pooled {METRICS[key].label}",
        definition=f"{METRICS[key].definition}, over the pixels of all images together",
        empty_rule="all masks empty: 1",
        of_an_image=METRICS[key],
        weight=weight,
    )
    for key, weight in {"dice": 2, "jaccard": 1}.items()
}
