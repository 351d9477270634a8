"""Makes a report's files, and puts them in a folder without harming what else is there."""

import os
from dataclasses import replace
from pathlib import Path

from harness.core.errors import HarnessError, listed
from harness.core.workspace import write_atomically
from harness.files.sources import single_file
from harness.report import drawing
from harness.report.content import Content
from harness.report.documents import documents
from harness.report.figures import charts
from harness.report.overlays import overlay_grid
from harness.report.record import RECORD, checksum, read_record, record_of


def write_report(content: Content, folder: Path, images: bool = False) -> list[str]:
    """Returns the names of the files."""
    files = _files(content, images)
    replaceable = _earlier_files(folder)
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


def _files(content: Content, images: bool) -> dict[str, bytes]:
    drawn, pictures = list(charts(content.board)), dict[str, bytes]()
    if images:
        caption, pictures = overlay_grid(content.board)
        content = replace(content, setting=content.setting.model_copy(update={"overlays": caption}))
    texts = documents(content, drawn, pictures.get("jpg", b""))
    files = {name: text.encode() for name, text in texts.items()}
    files |= {f"figures/{chart.name}.pdf": drawing.to_pdf(chart.figure) for chart in drawn}
    files |= {f"figures/overlays.{kind}": data for kind, data in pictures.items()}
    return files | {RECORD: record_of(content, files).model_dump_json(indent=1).encode()}


def _earlier_files(folder: Path) -> set[str]:
    """Those that a report wrote, and that are as it left them."""
    try:
        sums = read_record(single_file(folder / RECORD)).checksums
    except HarnessError:
        return set()
    return {RECORD} | {name for name, due in sums.items() if _checksum(folder / name) == due}


def _checksum(path: Path) -> str | None:
    return checksum(path.read_bytes()) if path.is_file() else None
