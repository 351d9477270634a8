"""Brings files of runs into a workspace, going on past those that are refused."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.errors import HarnessError, unknown
from harness.reports.importing import runs_of_report
from harness.reports.verifying import is_report
from harness.store.pack_file import Packed, read_pack


def files_in(path: Path) -> Iterator[Path]:
    """A pack or a report itself, or else the packs anywhere in a folder."""
    if not path.is_dir() or (path / "report.json").exists():
        yield path
        return
    for file in sorted(path.rglob("*")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if file.suffix.lower() == ".zip" and not is_hidden and not file.is_symlink():
            yield file


def runs_in(file: Path, only: Sequence[str] = ()) -> list[Packed]:
    runs = runs_of_report(file) if is_report(file) else read_pack(file)
    names = sorted({each.run.submission for each in runs})
    if absent := [name for name in only if name not in names]:
        raise unknown(f"entry of {file}", absent[0], names)
    return [each for each in runs if not only or each.run.submission in only]


def check_is_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise HarnessError(
            f"{folder} is not a folder of packs. `harness runs init DIR` starts one."
        )
