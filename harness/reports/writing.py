"""Makes a report's files, and puts them in a folder without harming what else is there."""

import json
import os
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from harness.core.errors import HarnessError, listed
from harness.core.workspace import write_atomically
from harness.reports import drawing
from harness.reports.content import Content
from harness.reports.documents import documents
from harness.reports.figures import charts
from harness.reports.overlays import overlay_grid
from harness.reports.paper import PAPER, Figure
from harness.reports.record import RECORD, FileName, checksum, record_of


def write_report(
    content: Content, folder: Path, figure: Figure | None = None, paper: Path | None = None
) -> list[str]:
    """Returns the names of the files. `paper` is the user's file, if the tables are from one."""
    files = _files(content, figure)
    replaceable = _earlier_files(folder)
    if paper and (folder / PAPER).exists() and paper.samefile(folder / PAPER):
        replaceable.add(PAPER)  # with the same text, in the same encoding as the other files
    in_the_way = [
        name
        for name, data in files.items()
        if name not in replaceable
        and os.path.lexists(folder / name)
        and _checksum(folder / name) != checksum(data)
    ]
    if in_the_way:
        raise HarnessError(
            f"{folder} holds {listed(in_the_way)}, which no report wrote or which you have edited. "
            "Nothing was written. Choose another folder with -o, or move them away."
        )
    for name in replaceable - files.keys():  # overlays above all must not linger
        (folder / name).unlink()
    for name, data in files.items():
        write_atomically(folder / name, data, durable=False)
    return list(files)


def _files(content: Content, figure: Figure | None) -> dict[str, bytes]:
    drawn, pictures = list(charts(content.grids[0])), dict[str, bytes]()
    if figure:
        caption, pictures = overlay_grid(content.grids[0], figure)
        content = replace(content, setting=content.setting.model_copy(update={"overlays": caption}))
    texts = documents(content, drawn, pictures.get("jpg", b""))
    files = {name: text.encode() for name, text in texts.items()}
    files |= {f"figures/{chart.name}.pdf": drawing.to_pdf(chart.figure) for chart in drawn}
    files |= {f"figures/overlays.{kind}": data for kind, data in pictures.items()}
    return files | {RECORD: record_of(content, files).model_dump_json(indent=1).encode()}


def _earlier_files(folder: Path) -> set[str]:
    """Those that a report wrote, and that are as it left them."""
    try:  # loosely, since any release may have written it
        record = json.loads((folder / RECORD).read_bytes())
        sums = TypeAdapter(dict[FileName, str]).validate_python(record["checksums"])
        if record["setting"].get("paper_is_users"):
            sums.pop(PAPER, None)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return set()
    return {RECORD} | {name for name, due in sums.items() if _checksum(folder / name) == due}


def _checksum(path: Path) -> str | None:
    return checksum(path.read_bytes()) if path.is_file() else None
