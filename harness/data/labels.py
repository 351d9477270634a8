"""Diagnoses in a label table."""

from collections import Counter
from collections.abc import Sequence

from harness.core.errors import HarnessError, listed
from harness.core.log import note
from harness.files.matching import fold, label_words, words
from harness.files.sheets import TRUTH_VALUES, Sheet, SheetRow, parse_number

_MOST_CLASSES = 30
_DIAGNOSIS_WORDS = {"diagnosis", "diagnoses", "dx", "diag", "label", "class", "classname",
                       "category", "finding", "pathology", "histology", "histopathology",
                       "disease", "lesiontype", "target"}  # fmt: skip


def parse_label(table: Sheet, row: SheetRow, column: int) -> int:
    value = _binary(row.cells.get(column, ""))
    if value is None:
        raise HarnessError(table.fault(row, column, "a label is 0, 1 or a diagnosis's name."))
    return value


def read_labels(
    table: Sheet, rows: Sequence[SheetRow], chosen: Sequence[str], reserved: Sequence[int]
) -> list[dict[str, int]]:
    """Each row's labels: from columns of 0 and 1, or from one column of diagnoses."""
    cells = {column: [row.cells.get(column, "") for row in rows] for column in table.columns}
    free = [column for column in table.columns if column not in reserved]
    columns = [table.column(name) for name in chosen] or _label_columns(table, cells, free)
    if not chosen and (unused := [table.columns[c] for c in free if c not in columns]):
        note(f"Not used as labels: {listed(unused)}. --class chooses the columns.")
    if len(columns) == 1 and _are_codes(cells[columns[0]]):
        if not chosen:
            heading = table.columns[columns[0]]
            raise HarnessError(
                f"{table.file} has the labels {listed(sorted(set(cells[columns[0]])))}, where 0 "
                "and 1 are expected. If each number is a diagnosis, say so with --class "
                f"'{heading}'."
            )
        return _one_hot(table, rows, columns[0])
    if len(columns) == 1 and not _mostly_binary(cells[columns[0]]):
        return _one_hot(table, rows, columns[0])
    names = [_class_name(table, column, cells[column], columns) for column in columns]
    if len(set(names)) < len(names):
        raise HarnessError(
            f"{table.file} has two columns of one name: {listed(names)}. Rename one."
        )
    values = [_column_of_labels(table, rows, column) for column in columns]
    if len(names) > 2 and not chosen:
        _refuse_nearly_one_each(table, rows, values)
    return [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]


def _refuse_nearly_one_each(table: Sheet, rows: Sequence[SheetRow], values: list[list]) -> None:
    """A slip in one row must not turn a choice among classes into independent questions."""
    odd = [row for row, *labels in zip(rows, *values, strict=True) if sum(labels) != 1]
    if 0 < len(odd) <= len(rows) / 20:
        raise HarnessError(
            f"{table.file} gives every case exactly one class, except in {listed(odd)}. Correct "
            "that or, if each class is a question of its own, name every column with --class."
        )


def _label_columns(table: Sheet, cells: dict[int, list[str]], free: list[int]) -> list[int]:
    binary = [column for column in free if _mostly_binary(cells[column])]
    headings = {column: words(table.columns[column]) for column in free}
    named = [c for c in free if "".join(headings[c]) in _DIAGNOSIS_WORDS]
    named = named or [c for c in free if not _DIAGNOSIS_WORDS.isdisjoint(headings[c])]
    # Columns that follow from the diagnosis spell it out. Any other may be about something else.
    unrelated = [
        other
        for other in binary
        for column in named
        if not {other, column} <= {*named} & {*binary} and not _follows(cells[other], cells[column])
    ]
    columns = binary or named or free
    if unrelated or (not binary and len(columns) != 1):
        options = " or ".join(
            f"--class '{table.columns[c]}'" for c in dict.fromkeys([*named, *binary] or free)
        )
        raise HarnessError(
            f"{table.file} needs, beside the ID, a column of 0 and 1 for each class, or one column "
            "of diagnoses, and it is not clear which is meant. Name the labels: "
            f"{options or '--class'}"
        )
    return columns


def _follows(values: list[str], causes: list[str]) -> bool:
    pairs = {(fold(cause), _binary(value)) for cause, value in zip(causes, values, strict=True)}
    return len(pairs) == len({cause for cause, _ in pairs})


def _mostly_binary(cells: list[str]) -> bool:
    """A column with a few bad cells is still a label column, so that they are reported."""
    return _is_signed(cells) or 2 * sum(_binary(cell) is not None for cell in cells) > len(cells)


def _is_signed(cells: list[str]) -> bool:
    """Beside 0, a −1 may mean "unknown". Without 0 it is the negative class."""
    return {parse_number(cell) for cell in cells} == {-1, 1}


def _are_codes(cells: list[str]) -> bool:
    """Whole numbers other than two classes, none so rare that it could be a slip."""
    counts = Counter(map(parse_number, cells))
    whole = all(code is not None and code >= 0 and code % 1 == 0 for code in counts)
    others = sum(count for code, count in counts.items() if code not in (0, 1))
    return whole and others > 1 and len(counts) <= _MOST_CLASSES


def _column_of_labels(table: Sheet, rows: Sequence[SheetRow], column: int) -> list[int]:
    cells = [row.cells.get(column, "") for row in rows]
    if _is_signed(cells):
        return [int(parse_number(cell) == 1) for cell in cells]
    try:
        return [parse_label(table, row, column) for row in rows]
    except HarnessError as error:
        raise HarnessError(f"{error} If this is no label, name the labels with --class.") from None


def _binary(cell: str) -> int | None:
    value = TRUTH_VALUES.get(cell.lower(), parse_number(cell))
    return int(value) if value is not None and value in (0, 1) else None


def _class_name(table: Sheet, column: int, cells: list[str], columns: list[int]) -> str:
    if "malignant" in map(str.lower, cells):
        return "malignant"
    unnamed = "positive" if len(columns) == 1 else f"class_{columns.index(column) + 1}"
    return "_".join(label_words(table.columns[column])) or unnamed


def _one_hot(table: Sheet, rows: Sequence[SheetRow], column: int) -> list[dict[str, int]]:
    cells = [row.cells.get(column, "") for row in rows]
    diagnoses = ["_".join(label_words(cell)) for cell in cells]
    if _are_codes(cells):
        diagnoses = [f"class_{parse_number(cell):g}" for cell in cells]
    for row, diagnosis in zip(rows, diagnoses, strict=True):
        if diagnosis in ("", "nan", "na", "n_a", "null"):
            raise HarnessError(table.fault(row, column, "it needs a diagnosis."))
    classes = sorted(set(diagnoses))
    if len(classes) > min(_MOST_CLASSES, max(len(rows) // 2, 2)):
        raise HarnessError(
            f"{table.file} has {len(classes)} different values ({listed(classes, 4)}) where a few "
            "diagnoses are expected. Name the label columns with --class."
        )
    return [{name: int(name == diagnosis) for name in classes} for diagnosis in diagnoses]
