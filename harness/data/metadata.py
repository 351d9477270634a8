"""The labels, splits, patients and subgroups of the user's own cases."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.console import note
from harness.data.catalog import SPLITS, split_by_hash
from harness.data.index import Index
from harness.data.labels import read_labels
from harness.data.layouts import split_named_in
from harness.errors import HarnessError, listed
from harness.files.matching import IdFinder, fold, label_words, match, words
from harness.files.sources import File, single_file
from harness.files.tables import Row, Table, read_table

_PATIENT_HEADINGS = ("patient", "patientid", "subject", "subjectid")
_CLUSTER_HEADINGS = (*_PATIENT_HEADINGS, "procedureid", "studyid", "examid", "video", "videoid",
                     "sequence", "sequenceid", "seqid", "lesionid")  # fmt: skip
"""Columns whose images belong together, the widest first."""
Tables = list[tuple[Table, list[Row]]]


def _rows(path: Path, ids: list[str]) -> tuple[Table, list[Row]]:
    finder = IdFinder(ids)
    table = read_table(single_file(path), lambda cell: bool(finder.find(cell)))
    return table, match([(row.id, row) for row in table.rows], ids, path, "row").items


def describe(
    index: Index,
    labels: Path | None,
    metadata: Path | None,
    classes: Sequence[str],
    groups: Sequence[str],
    patient: str | None,
) -> None:
    """Fills in labels, and the split, patient and subgroups that either table gives."""
    ids = list(index.cases)
    tables = [_rows(path, ids) for path in (labels, metadata) if path]
    if not tables and (groups or patient):
        raise HarnessError("--group and --patient name columns of a table: give --metadata CSV.")
    used: list[Column] = []
    if patient is None:
        named = {"".join(words(h)): h for table, _ in tables for h in table.columns.values()}
        patient = next((named[key] for key in _CLUSTER_HEADINGS if key in named), "none")
    if patient.lower() != "none":
        used += _find(tables, patient)
        _set_patients(index, _agreed(tables, patient))
    if splits := _find(tables, "split"):
        used += splits
        _set_splits(index, splits)
    for case in index.cases.values() if tables else ():
        case.groups = {}
    for group in groups:
        if (name := "_".join(words(group))) == "size":
            raise HarnessError(
                "'size' is the built-in grouping by lesion size. Rename that column."
            )
        used += _find(tables, group)
        for case, value in zip(index.cases.values(), _agreed(tables, group).values(), strict=True):
            case.groups = (case.groups or {}) | {name: value}
    if labels:
        table, rows = tables[0]
        taken = [column.number for column in used if column.table is table]
        found = read_labels(table, rows, classes, taken)
        for case, values in zip(index.cases.values(), found, strict=True):
            case.labels, index.classes = values, list(values)


class Column(NamedTuple):
    table: Table
    rows: list[Row]
    """One for each case, in order."""
    number: int

    def values(self) -> list[str]:
        """Cells that differ only in letter case are one value, spelt as it first occurs."""
        spelling: dict[str, str] = {}
        cells = (row.cells.get(self.number, "") for row in self.rows)
        return [spelling.setdefault(fold(text), text) for text in cells]


def _find(tables: Tables, heading: str) -> list[Column]:
    return [
        Column(table, rows, table.column(heading))
        for table, rows in tables
        if label_words(heading) in map(label_words, table.columns.values())
    ]


def _agreed(tables: Tables, heading: str) -> Column:
    """The column of that heading, in whichever table has it."""
    table, rows = tables[-1]
    first, *others = _find(tables, heading) or [Column(table, rows, table.column(heading))]
    for other in others:
        _refuse_disagreement(
            first, other, [*map(fold, first.values())], [*map(fold, other.values())]
        )
    return first


def _refuse_disagreement(first: Column, second: Column, ours: list, theirs: list) -> None:
    for row, one, other in zip(second.rows, ours, theirs, strict=True):
        if one != other:
            advice = f"{first.table.file} says '{one}'. Keep that column in only one of them."
            raise HarnessError(second.table.fault(row, second.number, advice))


def _set_patients(index: Index, column: Column) -> None:
    heading = "".join(words(column.table.columns[column.number]))
    # ISIC's tables know the lesion of only some images, and the rest then stand alone.
    optional = heading in _CLUSTER_HEADINGS and heading not in _PATIENT_HEADINGS
    for case_id, row, value in zip(index.cases, column.rows, column.values(), strict=True):
        blank = fold(value) in ("", "nan", "na", "n/a", "null")
        if blank and not optional:
            advice = "every case needs its patient."
            raise HarnessError(column.table.fault(row, column.number, advice))
        index.cases[case_id].patient = f"{case_id} alone" if blank else value


def _set_splits(index: Index, columns: list[Column]) -> None:
    splits = [[split_named_in([value]) for value in column.values()] for column in columns]
    _refuse_disagreement(columns[0], columns[-1], splits[0], splits[-1])
    table, rows, number = columns[0]
    for case, row, split in zip(index.cases.values(), rows, splits[0], strict=True):
        if not split:
            raise HarnessError(table.fault(row, number, "it must be train, val or test."))
        case.split = split


def split_by_folders(index: Index, files: dict[str, File]) -> None:
    named = {i: split_named_in(files[i].name.parts[1:-1]) for i in index.cases if i in files}
    if len(set(named.values())) > 1:  # a lone folder, whatever its name, is the test set
        for case_id, split in named.items():
            index.cases[case_id].split = split or ""


def split_by_shares(index: Index, shares: str) -> None:
    numbers = [int(part) for part in re.findall(r"\d{1,3}", shares)]
    if len(numbers) != 3 or sum(numbers) != 100:
        raise HarnessError(
            f"--splits takes percentages of train, val and test, like 70/10/20, not '{shares}'."
        )
    # All of a patient's images go to one split.
    unit = {case_id: case.patient or case_id for case_id, case in index.cases.items()}
    units = set(unit.values())
    sizes = {
        split: round(len(units) * share / 100) for split, share in zip(SPLITS, numbers, strict=True)
    }
    split_of = {
        u: split for split, part in split_by_hash(index.name, units, sizes).items() for u in part
    }
    for case_id, case in index.cases.items():
        case.split = split_of[unit[case_id]]


def check_splits(index: Index) -> None:
    if strays := [case_id for case_id, case in index.cases.items() if not case.split]:
        raise HarnessError(
            f"The files of {listed(strays)} lie outside the train, val and test folders that "
            "hold the rest. Move them into one, or give --splits."
        )
    if not index.ids("test"):
        raise HarnessError(
            "No case falls in the test split. Name the folder or the `split` of the cases to "
            "score 'test', or give it a share with --splits."
        )
    tested = {case.patient for case in index.cases.values() if case.split == "test"}
    if None not in tested:
        note(
            f"Intervals and tests will treat each of the {len(tested):,} test patients as a "
            "cluster."
        )
