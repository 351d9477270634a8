"""Masks that come as a table of run lengths, which does not say how its pixels are counted."""

from collections.abc import Sequence

import numpy as np

from harness.data.benchmark import Benchmark, Case
from harness.errors import HarnessError
from harness.files.bundles import RunOrder, from_runs, runs_column
from harness.files.matching import IdFinder, match
from harness.files.sources import File
from harness.files.tables import read_table
from harness.metrics.mask import Mask
from harness.submission.manifest import Manifest

_USUAL_SIDES = (128, 224, 256, 320, 352, 384, 512, 1024)
_TRIED, _SIDE = 12, 48


def masks_of_table(
    file: File, benchmark: Benchmark, cases: Sequence[Case], manifest: Manifest
) -> list[File]:
    finder = IdFinder(benchmark.index.cases)
    rows = read_table(file, lambda cell: bool(finder.find(cell))).rows
    if (column := runs_column([row.cells for row in rows])) is None:
        raise HarnessError(
            f"{benchmark.name} is a segmentation benchmark and needs masks, but {file} is only a "
            "table, with no column of run lengths. Choose a diagnosis benchmark: `harness data "
            "list`."
        )
    named = [(row.id, row) for row in rows]
    found = match(named, [case.id for case in cases], file, "row", benchmark.index.cases).items
    runs = [(case, row.cells.get(column, "")) for case, row in zip(cases, found, strict=True)]

    stated = RunOrder.parse(manifest.rle) if manifest.rle else None
    if not (stated and manifest.as_given):
        sizes = [None, *((side, side) for side in _USUAL_SIDES)]
        orders = [RunOrder(by_columns, size) for size in sizes for by_columns in (True, False)]
        best = max(orders, key=lambda order: _fit(order, runs[:_TRIED]))
        if not stated:
            raise HarnessError(
                f"{file} holds run lengths, and does not say whether they go down the columns or "
                f"along the rows, or at what size. The reading that fits best is: --rle {best}"
            )
        if _fit(best, runs[:_TRIED]) > max(0.5, _fit(stated, runs[:_TRIED]) + 0.2):
            raise HarnessError(
                f"{file} fits the truth far better as --rle {best} than as --rle {stated}. Give "
                "that, or insist with --as-given."
            )
    return [from_runs(file, case.id, text, stated, case.shape) for case, text in runs]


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
