"""Class probabilities, from a table or from a model's raw outputs."""

from collections.abc import Iterable, Sequence
from statistics import fmean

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
from harness.tasks.task import Batch, ModelSettings, refuse_second_activation

_MOST_ROWS_NAMED = 20
_PREDICTED = {"pred", "preds", "predicted", "prediction", "predictions"}
_CONFIDENCE = {"confidence", "conf", "prob", "proba", "probability", "score"}


def read_probabilities(table: Sheet, rows: list[SheetRow], classes: Sequence[str]) -> list[list]:
    """Rows × classes."""
    column_of = find_class_columns(table, classes, predicted=True)
    columns, headings = column_of.values(), {n: table.columns[c] for n, c in column_of.items()}
    if read_as := [f"'{h}' as {n}" for n, h in headings.items() if h and words(h) != words(n)]:
        note(f"Reading {listed(read_as)}.")
    elif len(classes) > 1 and not any(headings.values()):
        note(f"{table.file} has no header, so its columns are read as {listed(classes, 30)}.")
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
    cells = {column: [row.cells.get(column, "") for row in rows] for column in table.columns}
    numeric = [c for c in cells if _most(parse_number(cell) is not None for cell in cells[c])]
    if len(numeric) >= len(classes):
        return None
    spelt = {_spelling(name): at for at, name in enumerate(classes)}
    spelt |= {name.removeprefix("class_"): at for name, at in spelt.items()}
    found = {column: [spelt.get(_spelling(cell)) for cell in cells[column]] for column in cells}

    # The heading decides, and not what can be read: that may be the truth beside the prediction.
    headings = {column: {*words(heading)} for column, heading in table.columns.items()}
    possible = [c for c in cells if _CONFIDENCE.isdisjoint(headings[c])]
    choices = [c for c in possible if headings[c] & _PREDICTED] or [
        column
        for column in possible
        if (NOT_PREDICTED.isdisjoint(headings[column]) or len(possible) == 1)
        and (column not in numeric or _most(at is not None for at in found[column]))
    ]
    if not choices or (len(choices) > 1 and {*choices} <= {*numeric}):
        return None
    names = listed(table.columns[column] for column in choices)
    if len(choices) > 1:
        raise HarnessError(
            f"{table.file} is ambiguous: {names} could each be the prediction. Keep one."
        )
    [column] = choices
    if None in found[column]:
        expected = f"expected one of {listed(classes, 30)}."
        raise HarnessError(table.fault(rows[found[column].index(None)], column, expected))
    if len(cells) > 1:
        note(f"Reading '{names}' as the predicted class.")
    return np.eye(len(classes))[np.array(found[column])].tolist()


def _spelling(text: str) -> str:
    number = parse_number(text)
    return "_".join(label_words(text)) if number is None else f"{number:g}"


def _most(truths: Iterable[bool]) -> bool:
    return fmean(truths) > 0.5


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


def probabilities_of_array(batch: Batch, classes: int, activation: str | None) -> np.ndarray:
    """Cases × classes."""
    from scipy.special import expit, softmax

    values = np.array(batch, float)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.shape[1] != classes or not len(values):
        raise HarnessError(
            f"The prediction has the shape {values.shape}, and must be N × {classes}."
        )
    if activation == "softmax" and classes == 1:
        raise HarnessError('A softmax needs every class. For one, give activation="sigmoid".')
    if activation:
        # A few logits may lie in [0, 1] by chance.
        if values.size >= 10 or (classes > 1 and np.allclose(values.sum(axis=1), 1, atol=0.01)):
            refuse_second_activation(values.min(), values.max())
        values = softmax(values, axis=1) if activation == "softmax" else expit(values)
    if not (np.abs(values - 0.5) <= 0.5 + 1e-5).all():
        raise HarnessError(
            "The prediction has values outside [0, 1]. For logits, give "
            'activation="sigmoid" or "softmax".'
        )
    return values.clip(0, 1)


def labels_of_array(batch: Batch, shape: tuple[int, ...]) -> np.ndarray:
    """Cases × classes of 0 and 1, from that or from the number of each case's class."""
    labels, (cases, classes) = np.array(batch, float), shape
    if labels.shape == (cases,) and classes > 1 and np.isin(labels, range(classes)).all():
        return np.eye(classes)[labels.astype(int)]
    labels = labels[:, None] if labels.ndim == 1 else labels
    if labels.shape != shape or not np.isin(labels, (0, 1)).all():
        raise HarnessError(
            f"The truth must be {cases} × {classes} of 0 and 1, or {cases} numbers of classes, "
            "counted from 0."
        )
    return labels


def outputs_named(name: str, declared: Sequence[str]) -> list[int]:
    return [
        at for at, each in enumerate(declared) if words(name) in (words(each), label_words(each))
    ]
