"""Class probabilities, from a table or from a model's raw outputs."""

from collections.abc import Sequence

import numpy as np

from harness.core.errors import HarnessError, counted, listed
from harness.core.log import note
from harness.data.case import Case
from harness.files.matching import IdFinder, label_words, match, words
from harness.files.sheets import (
    NOT_PREDICTED,
    Sheet,
    SheetRow,
    find_class_columns,
    parse_number,
    read_sheet,
)
from harness.files.sources import File
from harness.tasks.task import ModelSettings

_MOST_ROWS_NAMED = 20


def read_probabilities(table: Sheet, rows: list[SheetRow], classes: Sequence[str]) -> list[list]:
    """Rows × classes."""
    column_of = find_class_columns(table, classes, predicted=True)
    columns, headings = column_of.values(), {n: table.columns[c] for n, c in column_of.items()}
    if read_as := [f"'{h}' as {n}" for n, h in headings.items() if h and words(h) != words(n)]:
        note(f"Reading {listed(read_as)}.")
    values = [[parse_number(row.cells.get(c, "")) for c in columns] for row in rows]
    faults = [
        table.fault(row, column, "expected a probability in [0, 1]")
        for row, numbers in zip(rows, values, strict=True)
        for column, number in zip(columns, numbers, strict=True)
        if number is None or not 0 <= number <= 1
    ]
    if faults:
        more = len(faults) - _MOST_ROWS_NAMED
        rest = [f"and {more:,} more. Logits need a sigmoid or softmax first."] if more > 0 else []
        raise HarnessError("\n".join(faults[:_MOST_ROWS_NAMED] + rest))
    return values


def read_class_names(
    table: Sheet, rows: list[SheetRow], classes: Sequence[str]
) -> list[list] | None:
    """Cases × classes of 0 and 1, from a column of predicted classes. None if it has no such."""
    if len(table.columns) >= len(classes):
        return None
    spelt = {"_".join(words(name)): at for at, name in enumerate(classes)}
    spelt |= {name.removeprefix("class_"): at for name, at in spelt.items()}
    named = {
        column: [spelt.get("_".join(label_words(row.cells.get(column, "")))) for row in rows]
        for column, heading in table.columns.items()
        if NOT_PREDICTED.isdisjoint(words(heading)) or len(table.columns) == 1
    }
    named = {column: found for column, found in named.items() if 2 * found.count(None) < len(rows)}
    if len(named) > 1:
        headings = listed(table.columns[column] for column in named)
        raise HarnessError(
            f"{table.file} is ambiguous: {headings} could each be the prediction. Keep one."
        )
    for column, found in named.items():
        if None in found:
            expected = f"expected one of {listed(classes, 30)}."
            raise HarnessError(table.fault(rows[found.index(None)], column, expected))
        return np.eye(len(classes))[np.array(found)].tolist()
    return None


def rows_of(file: File, cases: Sequence[Case]) -> tuple[Sheet, list[SheetRow]]:
    finder = IdFinder(known := cases[0].index.cases)
    table = read_sheet(file, lambda cell: bool(finder.find(cell)))
    named = [(row.id, row) for row in table.rows]
    matches = match(named, [case.id for case in cases], file, "row", known)
    if extra := matches.extra:
        note(f"Ignored {counted(len(extra), 'extra row')} of {file}: {listed(extra, 3)}.")
    return table, matches.items


def probabilities_from_output(
    output: np.ndarray, case: Case, model: ModelSettings, classes: Sequence[str]
) -> np.ndarray:
    from scipy.special import expit, softmax  # slow to import, and only models need it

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
