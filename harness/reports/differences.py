"""Says where a document differs from its recomputed self: by row and column in a table."""

import csv
import html
import math
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from harness.views.latex_text import RAISED

_DECIMAL = re.compile(r"(-?\d+(?:\.\d+)?e[-+]\d+|-?\d+\.\d+)")
_NAMING = ("Method", "submission", "seed", "id")
_CELLS: dict[str, Callable[[str], list[str]]] = {
    "csv": lambda line: next(csv.reader([line[: csv.field_size_limit()]]), []),
    "md": lambda line: re.split(r"(?<!\\)\|", line)[1:-1],
    "tex": lambda line: re.split(r"(?<!\\)&", line.removesuffix(r"\\")),
    "html": lambda line: re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", html.unescape(line)),
}


def differences(name: str, found: str, due: str) -> Iterator[str]:
    split = _CELLS.get(name.rpartition(".")[2])

    def cells(line: str) -> list[str]:
        return [cell.strip() for cell in split(line)] if split else []

    header: list[str] = []
    for number, has, should in _aligned(found.splitlines(), due.splitlines()):
        if should and any(word in should for word in _NAMING[:2]) and {*_NAMING} & {*cells(should)}:
            header = cells(should)
        if has is not None and should is not None and _same(has, should):
            continue
        place = f"{name}, line {number}"
        if has is None or should is None:
            change = "removed" if has is None else "added"
            yield f"{place}: '{has or should or '':.100}' was {change}"
        elif not (changed := list(_changed_cells(header, cells(has), cells(should)))):
            at = next(i for i, (a, b) in enumerate(zip_longest(has, should)) if a != b)
            start = max(at - 40, 0)
            yield f"{place}: has '{has[start:]:.80}', recomputed '{should[start:]:.80}'"
        else:
            yield from (f"{place}, {cell}" for cell in changed)


def _aligned(found: list[str], due: list[str]) -> Iterator[tuple[int, str | None, str | None]]:
    # Matching is quadratic at worst, and long files differ in their number of lines only by rows.
    spans = [(0, len(found), 0, len(due))]
    if len(found) != len(due) and max(len(found), len(due)) < 5000:
        spans = [code[1:] for code in SequenceMatcher(None, found, due).get_opcodes()]
    for start, end, first, last in spans:
        for offset, pair in enumerate(zip_longest(found[start:end], due[first:last])):
            yield min(start + offset, end) + 1, *pair


def _changed_cells(header: list[str], has: list[str], should: list[str]) -> Iterator[str]:
    if len(header) == len(has) == len(should):
        row = " ".join(cell for title, cell in zip(header, should, strict=True) if title in _NAMING)
        for title, a, b in zip(header, has, should, strict=True):
            if not _same(a, b):
                yield f"row {_plain(row)}, column {_plain(title)}: has '{a:.80}', recomputed '{b}'"


def _plain(label: str) -> str:
    label = re.sub(r"\\textsuperscript\{.}|~\\cite\{.*}", "", label).rstrip(
        "".join(RAISED.values())
    )
    label = re.sub(r"\\shortstack\[.]\{(.*)}", r"\1", label).replace(r"\\", " ")
    return re.sub(r"\\(\W|_)", r"\1", label).replace(r"$\downarrow$", "↓")


def _same(a: str, b: str) -> bool:
    """Unrounded numbers may differ in their last digits between machines."""
    if a == b:
        return True
    first, second = _DECIMAL.split(a), _DECIMAL.split(b)
    return first[::2] == second[::2] and all(
        math.isclose(float(x), float(y), rel_tol=1e-9, abs_tol=1e-12)
        for x, y in zip(first[1::2], second[1::2], strict=True)
    )
