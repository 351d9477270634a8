"""Masks that come as a table of run lengths, which does not say how its pixels are counted."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.core.errors import HarnessError
from harness.data.case import Case
from harness.files.bundles import RunOrder, from_runs, runs_column
from harness.files.matching import IdFinder, match
from harness.files.prediction_files import Layout
from harness.files.sheets import read_sheet
from harness.files.sources import File
from harness.metrics.mask import Mask

_USUAL_SIDES = (128, 192, 224, 256, 320, 352, 384, 512, 1024)
_TRIED, _SIDE = 12, 48
_CREDIBLE = 0.5
_UNKNOWN = "Give --rle with columns or rows, and their height and width, as in rows:300x400."


def masks_of_table(file: File, cases: Sequence[Case], layout: Layout) -> list[File]:
    finder = IdFinder(cases[0].index.cases)
    rows = read_sheet(file, lambda cell: bool(finder.find(cell))).rows
    if (column := runs_column([row.cells for row in rows])) is None:
        raise HarnessError(
            f"This is a segmentation benchmark and needs masks, but {file} is only a "
            "table, with no column of run lengths. Choose a diagnosis benchmark: `harness data "
            "list`."
        )
    named = [(row.id, row) for row in rows]
    found = match(named, [case.id for case in cases], file, "row", cases[0].index.cases).items
    runs = [(case, row.cells.get(column, "")) for case, row in zip(cases, found, strict=True)]

    stated = RunOrder.parse(layout.rle) if layout.rle else None
    if not (stated and layout.as_given):
        best = max(_likely_orders(runs[:_TRIED]), key=lambda order: _fit(order, runs[:_TRIED]))
        fit = _fit(best, runs[:_TRIED])
        if not stated:
            size = (
                "{} high and {} wide".format(*best.size) if best.size else "the size of the truth"
            )
            guess = f"If they were {size}, give --rle {best}" if fit > _CREDIBLE else _UNKNOWN
            raise HarnessError(
                f"{file} holds run lengths, and does not say whether they go down the columns or "
                f"along the rows, or how large the masks were. {guess}"
            )
        if fit > max(_CREDIBLE, _fit(stated, runs[:_TRIED]) + 0.05):
            raise HarnessError(
                f"{file} fits the truth far better as --rle {best} than as --rle {stated}. Give "
                "that, or insist with --as-given."
            )
    return [from_runs(file, case.id, text, stated, case.shape) for case, text in runs]


def _likely_orders(runs: Sequence[tuple[Case, str]]) -> Iterator[RunOrder]:
    """A lesion's runs lie one line apart, which gives one side of the masks."""
    yield from (RunOrder(True), RunOrder(False))
    pairs = [np.array(text.split(), float).reshape(-1, 2) for _, text in runs if " " in text]
    gaps = np.concatenate([[], *(np.diff(each[:, 0] + each[:, 1] / 2) for each in pairs)])
    if not gaps.size or (line := round(float(np.median(gaps)))) < 1:
        return
    height, width = runs[0][0].shape
    scaled = (round(line * ratio) for ratio in (1, width / height, height / width, 4 / 3, 3 / 4))
    for other in dict.fromkeys([*scaled, *_USUAL_SIDES]):
        yield from (RunOrder(True, (line, other)), RunOrder(False, (other, line)))


def _fit(order: RunOrder, runs: Sequence[tuple[Case, str]]) -> float:
    """The mean Dice, roughly; below zero if the runs do not fit into images of that size."""
    scores = []
    for case, text in runs:
        try:
            predicted = Mask.from_array(order.decode(text, case.shape, "")).sampled(_SIDE, _SIDE)
        except HarnessError:
            return -1
        truth = case.read_truth().sampled(_SIDE, _SIDE)
        scores.append(2 * (truth & predicted).sum() / max(truth.sum() + predicted.sum(), 1))
    return float(np.mean(scores))
