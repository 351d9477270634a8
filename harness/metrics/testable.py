"""An entry's runs, on any metric, in the one form that intervals, verdicts and ranks take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.core.errors import counted
from harness.stats import sides

FEWEST_UNITS = 10
RELIABLE_UNITS = 100
"""A smaller sample may miss the rare failures that decide a mean."""
RELIABLE_PER_CLASS = 30
FEWEST_PER_CLASS = 2


@dataclass(frozen=True)
class Testable:
    side: sides.Side
    cases: np.ndarray
    """How each case that counts went, averaged over seeds, for wins, ties and losses."""
    approximate: bool
    too_few: str = ""
    """Why these cases allow no test, if they do not."""
    right_or_wrong: bool = False
    """One run of independent cases that score 0 or 1, so exact methods apply."""
    small: str = ""
    """What there is too little of for a reliable test."""


def of_image_scores(scores: np.ndarray, patients: list[str] | None, calibrated: bool) -> Testable:
    """From seeds × images."""
    return of_side(sides.from_cases(scores, patients), scores.mean(axis=0), patients, calibrated)


def of_suite(sets: Mapping[str, Testable]) -> Testable:
    """From one entry's evidence on each of several independent test sets."""
    if len(each := list(sets.values())) == 1:
        return each[0]
    return Testable(
        sides.mean_of([one.side for one in each]),
        np.concatenate([one.cases for one in each]),
        approximate=any(one.approximate for one in each),
        too_few=next((f"{one.too_few} in {name}" for name, one in sets.items() if one.too_few), ""),
        small=next((f"{one.small} in {name}" for name, one in sets.items() if one.small), ""),
    )


def of_side(
    side: sides.Side,
    cases: np.ndarray,
    patients: list[str] | None,
    calibrated: bool,
    classes: Sequence[np.ndarray] = (),
) -> Testable:
    """`classes` are the groups of cases of which the metric needs some of each."""
    unit = "image" if patients is None else "patient"
    small = f"under {RELIABLE_UNITS} independent cases" if side.units < RELIABLE_UNITS else ""
    too_few = "one patient has most of the images" if side.max_df < 1 else ""
    if side.units < FEWEST_UNITS:
        too_few = f"only {counted(side.units, unit)}"
    if sizes := [sides.independent(int(group.sum()), _among(patients, group)) for group in classes]:
        smallest, unit = min(units for units, _ in sizes), unit.replace("image", "case")
        if patients is not None or smallest < RELIABLE_PER_CLASS:
            # The variance rests mostly on the rarer class, and so do its degrees of freedom.
            most = min(min(units - 1, df) for units, df in sizes)
            side = replace(side, max_df=max(min(side.max_df, most), 1))
            too_few = too_few or ("one patient has most of a class's images" if most < 1 else "")
        if smallest < FEWEST_PER_CLASS:
            too_few = f"a class has only {counted(smallest, unit)}"
        if smallest < RELIABLE_PER_CLASS:
            small = small or f"so few {unit}s of a class"
    return Testable(side, cases, bool(small) or not calibrated, too_few, small=small)


def _among(patients: list[str] | None, group: np.ndarray) -> np.ndarray | None:
    return None if patients is None or not group.any() else np.array(patients)[group]
