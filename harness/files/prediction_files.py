"""The files of a submission's predictions, before any benchmark says how to read them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.core.errors import HarnessError, listed
from harness.core.hashing import hash_file, hash_json
from harness.files.bundles import runs_column, stack_length, unstacked
from harness.files.encoding import Encoding
from harness.files.images import SUFFIXES
from harness.files.matching import IdFinder
from harness.files.patterns import named_by
from harness.files.sheets import read_sheet
from harness.files.sources import File, list_files, single_file

_TABLES = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"}


@dataclass(frozen=True)
class Layout:
    """The manifest's keys on where each image's prediction is."""

    names: str | None = None
    ids: Path | None = None
    rle: str | None = None
    as_given: bool = False


class PredictionFiles:
    """A folder, archive or table, before any benchmark is chosen."""

    def __init__(self, path: Path, stated: Encoding, layout: Layout) -> None:
        self.path, self.stated, self.layout, id_list = path, stated, layout, layout.ids
        files = list_files(path)
        self.pictures = [file for file in files if file.suffix in SUFFIXES]
        tables = [file for file in files if file.suffix in _TABLES]
        self.tables = [file for file in tables if file.suffix != ".txt"] or tables
        if not self.pictures and not self.tables:
            names = listed((file.name.name for file in files), 3)
            found = f"it has {names}" if files else "it is empty"
            raise HarnessError(
                f"{path} holds neither masks ({listed(sorted(SUFFIXES), 20)}) nor a CSV of "
                f"probabilities, and no submission.toml: {found}."
            )
        if len(self.pictures) == 1 and self.pictures[0].suffix == ".npy":
            self._unstack(single_file(id_list) if id_list else None)
        elif id_list:
            raise HarnessError(f"--ids is for one .npy file of all masks, and {path} is not that.")

    def _unstack(self, id_list: File | None) -> None:
        [stack] = self.pictures
        if id_list:
            self.pictures, self.tables = unstacked(stack, id_list), []
        elif length := stack_length(stack):
            raise HarnessError(
                f"{stack} holds {length:,} masks without their names. List their IDs in a file, "
                "one a line and in the order of the array, and give --ids FILE."
            )

    @cached_property
    def artefact(self) -> str:
        """A hash of all the files, whichever of them a split needs."""
        return hash_json(
            sorted(hash_file(path) for path in {f.location for f in self.pictures or self.tables})
        )

    def narrowed(self, files: Sequence[File], path: Path | None = None) -> "PredictionFiles":
        """Only these of its files, which messages then call by that path."""
        part, names = copy(self), {file.name for file in files}
        vars(part).pop("artefact", None)
        part.path = path or self.path
        part.pictures = [file for file in self.pictures if file.name in names]
        part.tables = [file for file in self.tables if file.name in names]
        return part

    @property
    def files(self) -> list[File]:
        return [*self.pictures, *self.tables]

    def table(self) -> File:
        if len(self.tables) != 1:
            found = listed(self.tables) or "only images"
            raise HarnessError(
                f"Diagnosis needs one CSV of probabilities, and {self.path} has {found}."
            )
        return self.tables[0]

    def named_pictures(self) -> list[tuple[str, File]]:
        return named_by(self.layout.names, self.pictures)

    def row_names(self, ids: list[str], of_masks: bool) -> list[str]:
        """The IDs in the one table, if it holds that kind of predictions."""
        if len(self.tables) != 1 or len(self.pictures) >= len(ids):
            return []
        finder = IdFinder(ids)
        rows = read_sheet(self.table(), lambda cell: bool(finder.find(cell))).rows
        holds_masks = runs_column([row.cells for row in rows]) is not None
        return [row.id for row in rows] if holds_masks == of_masks else []
