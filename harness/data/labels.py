"""Diagnoses in a label table."""

from collections.abc import Sequence

from harness.console import note
from harness.errors import HarnessError, listed
from harness.files.matching import words
from harness.files.tables import TRUTH_VALUES, Row, Table, parse_number

_MOST_CLASSES = 30


def parse_label(table: Table, row: Row, column: int) -> int:
    value = _binary(row.cells.get(column, ""))
    if value is None:
        raise HarnessError(table.fault(row, column, "a label is 0, 1 or a diagnosis's name."))
    return value


def read_labels(
    table: Table, rows: Sequence[Row], chosen: Sequence[str], reserved: Sequence[int]
) -> list[dict[str, int]]:
    """Each row's labels: from columns of 0 and 1, or from one column of diagnoses."""
    free = [column for column in table.columns if column not in reserved]
    cells = {column: [row.cells.get(column, "") for row in rows] for column in table.columns}
    # A column with a few bad cells is still a label column, so that they are reported.
    binary = [c for c in cells if 2 * sum(_binary(v) is not None for v in cells[c]) > len(rows)]
    columns = [table.column(name) for name in chosen] or [c for c in free if c in binary] or free
    if not columns or (len(columns) > 1 and not {*columns} <= {*binary}):
        raise HarnessError(
            f"{table.file} needs, beside the ID, a column of 0 and 1 for each class, or one column "
            "of diagnoses. Name the columns to use with --class."
        )
    if not chosen and (unused := [table.columns[c] for c in free if c not in columns]):
        note(f"Not used as labels: {listed(unused)}. --class chooses the columns.")
    if columns[0] not in binary:
        return _one_hot(table, rows, columns[0])
    names = [_class_name(table, column, cells[column], columns) for column in columns]
    if len(set(names)) < len(names):
        raise HarnessError(
            f"{table.file} has two columns of one name: {listed(names)}. Rename one."
        )
    return [
        {n: parse_label(table, row, c) for n, c in zip(names, columns, strict=True)} for row in rows
    ]


def _binary(cell: str) -> int | None:
    value = TRUTH_VALUES.get(cell.lower(), parse_number(cell))
    return int(value) if value is not None and value in (0, 1) else None


def _class_name(table: Table, column: int, cells: list[str], columns: list[int]) -> str:
    if "malignant" in map(str.lower, cells):
        return "malignant"
    unnamed = "positive" if len(columns) == 1 else f"class_{columns.index(column) + 1}"
    return "_".join(words(table.columns[column])) or unnamed


def _one_hot(table: Table, rows: Sequence[Row], column: int) -> list[dict[str, int]]:
    diagnoses = ["_".join(words(row.cells.get(column, ""))) for row in rows]
    if "" in diagnoses:
        raise HarnessError(table.fault(rows[diagnoses.index("")], column, "it needs a diagnosis."))
    classes = sorted(set(diagnoses))
    if len(classes) > min(_MOST_CLASSES, max(len(rows) // 2, 2)):
        raise HarnessError(
            f"{table.file} has {len(classes)} different values ({listed(classes, 4)}) where a few "
            "diagnoses are expected. Name the label columns with --class."
        )
    return [{name: int(name == diagnosis) for name in classes} for diagnosis in diagnoses]
