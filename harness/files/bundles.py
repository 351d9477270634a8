"""Many masks in one file: an N × H × W array, or a table of run lengths.

Each is offered as a file of its own, so that all masks are read alike.
"""

import csv
import io
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from harness.core.errors import HarnessError
from harness.core.limits import MAX_TEXT_BYTES
from harness.files.images import check_size
from harness.files.sheets import split_lines
from harness.files.sources import File

_RUNS = re.compile(r"\d+ +\d+(?: +\d+ +\d+)*")
_NO_RUNS = {"", "-1", "nan", "na", "none", "null"}

csv.field_size_limit(MAX_TEXT_BYTES)  # one cell holds a whole mask


def stack_length(file: File) -> int | None:
    """How many masks an array holds along its first axis; None if it is not such an array."""
    try:
        shape = _open_stack(file).shape
    except (ValueError, OSError, EOFError):
        return None
    return shape[0] if len(shape) == 4 or (len(shape) == 3 and shape[-1] > 4) else None


def unstacked(file: File, id_list: File) -> list[File]:
    """The list gives the IDs, one a line, in the order of the array."""
    if (length := stack_length(file)) is None:
        raise HarnessError(f"{file} is not an array of N × height × width. Leave out --ids.")
    rows = [cells for _, cells in split_lines(id_list)]
    columns = [[row.get(column, "") for row in rows] for column in rows[-1]] if rows else [[]]
    # Beside row numbers and labels, the IDs are the last column in which no two are alike.
    lines = max(reversed(columns), key=lambda cells: len(set(cells[1:])))
    ids = lines[1:] if len(lines) == length + 1 and _is_heading(lines[0]) else lines
    if len(ids) != length:
        raise HarnessError(
            f"{file} holds {length:,} masks, and {id_list} lists {len(ids):,} IDs. List one a "
            "line, in the order of the array."
        )
    stack = _open_stack(file)
    return [_as_file(file, name, partial(stack.__getitem__, at)) for at, name in enumerate(ids)]


def _is_heading(cell: str) -> bool:
    return cell == "0" or not any(map(str.isdigit, cell))  # pandas numbers its columns


def _open_stack(file: File) -> np.ndarray:
    if file.location.suffix.lower() == ".npy":
        return np.load(file.location, mmap_mode="r")
    data = file.read()
    stream, npy = io.BytesIO(data), np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, fortran, dtype = read(stream)
    flat = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return flat.reshape(shape, order="F" if fortran else "C")


@dataclass(frozen=True)
class RunOrder:
    """How a table's runs lie in the image. They are pairs of a start, from 1, and a length."""

    by_columns: bool
    size: tuple[int, int] | None = None
    """None is the size of the truth."""

    @classmethod
    def parse(cls, text: str) -> "RunOrder":
        if not (hit := re.fullmatch(r"(columns|rows)(?::(\d{1,6})x(\d{1,6}))?", text.lower())):
            raise HarnessError(
                f"--rle is columns or rows, with a height and width if they are not the image's, "
                f"as in rows:256x256. It cannot be '{text}'."
            )
        return cls(hit[1] == "columns", (int(hit[2]), int(hit[3])) if hit[2] else None)

    def __str__(self) -> str:
        order = "columns" if self.by_columns else "rows"
        return f"{order}:{self.size[0]}x{self.size[1]}" if self.size else order

    def decode(self, runs: str, native: tuple[int, int], name: object) -> np.ndarray:
        shape = self.size or native
        check_size(shape, name)
        numbers = [] if runs.lower() in _NO_RUNS else runs.split()
        pixels = np.zeros(math.prod(shape), bool)
        for start, length in zip(map(int, numbers[::2]), map(int, numbers[1::2]), strict=True):
            if start < 1 or start - 1 + length > pixels.size:
                raise HarnessError(
                    f"{name} has a run from pixel {start:,} of {length:,}, outside an image of "
                    f"{shape[0]} × {shape[1]} whose pixels count from 1. If the masks have another "
                    "size, give it, as in --rle rows:512x512."
                )
            pixels[start - 1 : start - 1 + length] = True
        return pixels.reshape(shape, order="F" if self.by_columns else "C")


def runs_column(cells: list[Mapping[int, str]]) -> int | None:
    """The one column of these rows that holds run lengths, if there is one."""
    columns = {column for row in cells for column, text in row.items() if _RUNS.fullmatch(text)}
    if len(columns) != 1:
        return None
    [column] = columns
    texts = (row.get(column, "") for row in cells)
    return column if all(_RUNS.fullmatch(t) or t.lower() in _NO_RUNS for t in texts) else None


def from_runs(file: File, case_id: str, runs: str, order: RunOrder, shape: tuple[int, int]) -> File:
    return _as_file(file, case_id, partial(order.decode, runs, shape, f"{file} ({case_id})"))


def _as_file(bundle: File, name: str, array: Callable[[], np.ndarray]) -> File:
    def load() -> bytes:
        buffer = io.BytesIO()
        np.save(buffer, array())
        return buffer.getvalue()

    plain = PurePosixPath(name.replace("\\", "/")).name
    return File(bundle.name / f"{plain}.npy", 0, load, bundle.location)
