"""Class probabilities, from a table or from a model's raw outputs."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from harness.core.errors import HarnessError, counted, listed
from harness.core.log import note
from harness.data.case import Case
from harness.files.matching import IdFinder, label_words, match, words
from harness.files.sheets import find_class_columns, parse_number, read_sheet
from harness.files.sources import File
from harness.tasks.task import ModelSettings

_MOST_ROWS_NAMED = 20


def read_probabilities(file: File, cases: Sequence[Case], classes: Sequence[str]) -> list[list]:
    """Cases × classes."""
    finder = IdFinder(cases[0].index.cases)
    table = read_sheet(file, lambda cell: bool(finder.find(cell)))
    named = [(row.id, row) for row in table.rows]
    matches = match(named, [case.id for case in cases], file, "row", cases[0].index.cases)
    column_of = find_class_columns(table, classes, predicted=True)
    columns, headings = column_of.values(), {n: table.columns[c] for n, c in column_of.items()}
    if read_as := [f"'{h}' as {n}" for n, h in headings.items() if h and words(h) != words(n)]:
        note(f"Reading {listed(read_as)}.")
    values = [[parse_number(row.cells.get(c, "")) for c in columns] for row in matches.items]
    faults = [
        table.fault(row, column, "expected a probability in [0, 1]")
        for row, numbers in zip(matches.items, values, strict=True)
        for column, number in zip(columns, numbers, strict=True)
        if number is None or not 0 <= number <= 1
    ]
    if faults:
        more = len(faults) - _MOST_ROWS_NAMED
        rest = [f"and {more:,} more. Logits need a sigmoid or softmax first."] if more > 0 else []
        raise HarnessError("\n".join(faults[:_MOST_ROWS_NAMED] + rest))
    if matches.extra:
        note(
            f"Ignored {counted(len(matches.extra), 'extra row')} of {file}: "
            f"{listed(matches.extra, 3)}."
        )
    return values


def probabilities_from_output(
    output: np.ndarray, case: Case, model: ModelSettings, classes: Sequence[str]
) -> np.ndarray:
    values = output.astype(float).reshape(-1)
    if len(values) != len(model.classes):
        raise HarnessError(
            f"{model.label} returned the wrong shape, {output.shape}, for {case.id}: `classes` "
            f"names {len(model.classes)} outputs ({listed(model.classes)})."
        )
    if model.gives_logits:
        values = softmax(values) if model.activation == "softmax" else expit(values)
    return values[[outputs_named(name, model.classes)[0] for name in classes]].clip(0, 1)


def outputs_named(name: str, declared: Sequence[str]) -> list[int]:
    return [
        at for at, each in enumerate(declared) if words(name) in (words(each), label_words(each))
    ]
