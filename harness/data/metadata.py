"""The labels, splits, patients and subgroups of the user's own cases."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.console import note, warn
from harness.data.catalog import SPLITS, split_by_hash
from harness.data.index import Index
from harness.data.labels import read_labels
from harness.data.layouts import split_named_in
from harness.errors import HarnessError, listed
from harness.files.matching import IdFinder, fold, match, words
from harness.files.sources import File, single_file
from harness.files.tables import Row, Table, read_table

_PATIENT_HEADINGS = (["patient"], ["patient", "id"], ["patientid"], ["subject"], ["subject", "id"])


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
    """Fills in labels, and the split, patient and subgroups that a table gives."""
    ids, reserved = list(index.cases), []
    if not (source := metadata or labels):
        if groups or patient:
            raise HarnessError(
                "--group and --patient name columns of a table: give --metadata CSV."
            )
        return
    table, rows = _rows(source, ids)
    headings = table.columns.values()
    patient = patient or next((h for h in headings if words(h) in _PATIENT_HEADINGS), None)
    split = next((h for h in headings if words(h) == ["split"]), None)
    reserved = [table.column(heading) for heading in (patient, split) if heading]
    by_group = {"_".join(words(group)): table.column(group) for group in groups}
    if "size" in by_group:
        raise HarnessError("'size' is the built-in grouping by lesion size. Rename that column.")
    spelling: dict[tuple[int, str], str] = {}

    def cell(row: Row, column: int) -> str:  # "Arm" and "arm" are one subgroup
        text = row.cells.get(column, "")
        return spelling.setdefault((column, fold(text)), text)

    for case, row in zip(index.cases.values(), rows, strict=True):
        case.groups = {group: cell(row, column) for group, column in by_group.items()}
        if patient:
            case.patient = cell(row, reserved[0])
            if not case.patient:
                raise HarnessError(table.fault(row, reserved[0], "every case needs its patient."))
        if split:
            case.split = split_named_in([cell(row, reserved[-1])]) or ""
            if not case.split:
                raise HarnessError(table.fault(row, reserved[-1], "it must be train, val or test."))
    if labels:
        table, rows = _rows(labels, ids) if metadata else (table, rows)
        taken = [] if metadata else [*reserved, *by_group.values()]
        for case, values in zip(
            index.cases.values(), read_labels(table, rows, classes, taken), strict=True
        ):
            case.labels, index.classes = values, list(values)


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
    if shared := {c.patient for c in index.cases.values() if c.split != "test"} & tested - {None}:
        warn(
            "Patients in the test split have images in another too: "
            f"{listed(sorted(map(str, shared)))}."
        )
    if None not in tested:
        note(
            f"Intervals and tests will treat each of the {len(tested):,} test patients as a "
            "cluster."
        )
