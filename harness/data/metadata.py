"""The labels, splits, patients and subgroups of the user's own cases."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError, listed
from harness.core.log import note
from harness.core.splits import SPLITS, split_by_hash
from harness.data.index import Index
from harness.data.labels import read_labels
from harness.data.layouts import split_named_in
from harness.files.matching import IdFinder, fold, label_words, match, words
from harness.files.sheets import Sheet, SheetRow, read_sheet
from harness.files.sources import File, single_file

_PATIENTS = re.compile(r"(patient|subject)(id|no|nr|number)?")
_CLUSTERS = re.compile(
    r"(video|sequence)|(video|sequence|seq|lesion|procedure|exam)(id|no|nr|number)"
)
"""Other columns whose images belong together."""
Tables = list[tuple[Sheet, list[SheetRow]]]


def _rows(path: Path, ids: list[str]) -> tuple[Sheet, list[SheetRow]]:
    finder = IdFinder(ids)
    table = read_sheet(single_file(path), lambda cell: bool(finder.find(cell)))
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
    used: list[SheetColumn] = []
    if together := [_agreed(tables, heading) for heading in _cluster_headings(tables, patient)]:
        used += together
        _set_patients(index, together)
        headings = ["".join(words(each.table.columns[each.number])) for each in together]
        filmed = all(heading.startswith(("video", "seq")) for heading in headings)
        index.cluster = "video" if filmed else "patient"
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


class SheetColumn(NamedTuple):
    table: Sheet
    rows: list[SheetRow]
    """One for each case, in order."""
    number: int

    def values(self) -> list[str]:
        """Cells that differ only in letter case are one value, spelt as it first occurs."""
        spelling: dict[str, str] = {}
        cells = (row.cells.get(self.number, "") for row in self.rows)
        return [spelling.setdefault(fold(text), text) for text in cells]


def _find(tables: Tables, heading: str) -> list[SheetColumn]:
    return [
        SheetColumn(table, rows, table.column(heading))
        for table, rows in tables
        if label_words(heading) in map(label_words, table.columns.values())
    ]


def _agreed(tables: Tables, heading: str) -> SheetColumn:
    """The column of that heading, in whichever table has it."""
    table, rows = tables[-1]
    first, *others = _find(tables, heading) or [SheetColumn(table, rows, table.column(heading))]
    for other in others:
        _refuse_disagreement(
            first, other, [*map(fold, first.values())], [*map(fold, other.values())]
        )
    return first


def _refuse_disagreement(first: SheetColumn, second: SheetColumn, ours: list, theirs: list) -> None:
    for row, one, other in zip(second.rows, ours, theirs, strict=True):
        if one != other:
            advice = f"{first.table.file} says '{one}'. Keep that column in only one of them."
            raise HarnessError(second.table.fault(row, second.number, advice))


def _cluster_headings(tables: Tables, chosen: str | None) -> list[str]:
    if chosen:
        return [] if chosen.lower() == "none" else [chosen]
    headings = {"".join(words(h)): h for table, _ in tables for h in table.columns.values()}
    # Lesions and videos may be numbered anew for each patient, who holds them together anyway.
    patients = [heading for key, heading in headings.items() if _PATIENTS.fullmatch(key)]
    clusters = [heading for key, heading in headings.items() if _CLUSTERS.fullmatch(key)]
    return patients[:1] or clusters


def _set_patients(index: Index, columns: list[SheetColumn]) -> None:
    """Cases that share a value in any of the columns belong together."""
    group = {case_id: [case_id] for case_id in index.cases}
    names: dict[str, str] = {}
    for column in columns:
        # ISIC's tables know the lesion of only some images, and the rest then stand alone.
        optional = _CLUSTERS.fullmatch("".join(words(column.table.columns[column.number])))
        first_with: dict[str, str] = {}
        for case_id, row, value in zip(index.cases, column.rows, column.values(), strict=True):
            if fold(value) not in ("", "nan", "na", "n/a", "null"):
                names.setdefault(
                    case_id, value if column is columns[0] else f"{case_id} and others"
                )
                _join(group, case_id, first_with.setdefault(value, case_id))
            elif not optional:
                advice = "every case needs its patient. --patient names another column, or none."
                raise HarnessError(column.table.fault(row, column.number, advice))
    for case_id, case in index.cases.items():
        case.patient = names.get(group[case_id][0], f"{case_id} alone")


def _join(group: dict[str, list[str]], first: str, second: str) -> None:
    smaller, larger = sorted((group[first], group[second]), key=len)
    if smaller is not larger:
        larger += smaller
        group.update(dict.fromkeys(smaller, larger))


def _set_splits(index: Index, columns: list[SheetColumn]) -> None:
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
    parts = split_by_hash(index.name, units, sizes)
    split_of = {unit: split for split, part in parts.items() for unit in part}
    for case_id, case in index.cases.items():
        case.split = split_of[unit[case_id]]


def check_splits(index: Index) -> None:
    if strays := [case_id for case_id, case in index.cases.items() if not case.split]:
        raise HarnessError(
            f"The files of {listed(strays)} lie outside the train, val and test folders that "
            "hold the rest. Move them into one, or give --splits."
        )
    if index.ids("train") and index.ids("val") and not index.ids("test"):
        for case_id in index.ids("val"):
            index.cases[case_id].split = "test"
        note(
            "There is no test split, so `val` is scored as one. Code that chooses its checkpoint "
            "on that folder makes the test split double as the validation split, which flatters "
            "its scores. Here, --split val is a tenth of `train`."
        )
    if not index.ids("test"):
        raise HarnessError(
            "No case falls in the test split. Name the folder or the `split` of the cases to "
            "score 'test', or give it a share with --splits."
        )
    tested = {case.patient for case in index.cases.values() if case.split == "test"}
    if None not in tested:
        note(
            f"Intervals and tests will treat each of the {len(tested):,} test {index.cluster}s as "
            "a cluster."
        )
