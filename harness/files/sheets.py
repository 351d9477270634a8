"""Reads a table of cases from a CSV, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.core.errors import HarnessError, listed
from harness.files.matching import label_words, words
from harness.files.sources import File
from harness.files.text import read_text

TRUTH_VALUES = {
    **dict.fromkeys(("true", "yes", "y", "positive", "malignant", "wahr", "vrai"), 1),
    **dict.fromkeys(("false", "no", "n", "negative", "benign", "falsch", "faux"), 0),
}
_ID_HEADINGS = ("imageid", "isicid", "imagename", "image", "filename", "file", "caseid", "case",
                "id", "img", "path", "name")  # fmt: skip
_ROW_NUMBER_HEADINGS = {"", "unnamed", "index", "idx", "no", "nr", "row"}
_ALIASES = {"melanoma": ["mel", "mm"], "seborrheic_keratosis": ["sk", "keratosis"]}
_OPPOSITES = {"non", "not", "no", "negative", "benign", "nevus", "other", "rest"}
NOT_PREDICTED = {"true", "truth", "gt", "label", "target", "actual"}
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(%?)", re.IGNORECASE)


@dataclass(frozen=True)
class SheetRow:
    line: int
    id: str
    cells: dict[int, str]
    """The other cells that are not empty, by column."""

    def __str__(self) -> str:
        return f"line {self.line}"


@dataclass(frozen=True)
class Sheet:
    file: File
    columns: dict[int, str]
    """The heading of each column that holds values; empty text where it has none."""
    rows: list[SheetRow]

    def column(self, heading: str) -> int:
        found = [i for i, name in self.columns.items() if label_words(name) == label_words(heading)]
        if len(found) != 1:
            raise HarnessError(
                f"{self.file} must have one column '{heading}'. "
                f"Besides the ID it has: {listed(filter(None, self.columns.values()), 20)}."
            )
        return found[0]

    def fault(self, row: SheetRow, column: int, expected: str) -> str:
        value = f"'{row.cells[column]:.40}'" if column in row.cells else "empty"
        heading = self.columns[column] or f"column {column + 1}"
        return f"{self.file}, line {row.line} ({row.id:.80}): {heading} is {value}; {expected}"


def parse_number(cell: str) -> float | None:
    """A number with a decimal point or comma, or a percentage."""
    if not (match := _NUMBER.fullmatch(cell.replace("−", "-"))):
        return None
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1)


def read_sheet(file: File, is_id: Callable[[str], bool] | None = None) -> Sheet:
    """The rows below any title and header. `is_id` recognises IDs, where they are known."""
    lines = split_lines(file)
    headed = _find_header(lines, is_id)
    header = lines[headed][1] if headed is not None else {}
    body = [
        (n, cells) for n, cells in lines[0 if headed is None else headed + 1 :] if cells != header
    ]
    id_column = _find_id_column(header, [cells for _, cells in body], is_id, file)
    if not header:  # what comes before the first case is a title
        first = next((i for i, (_, cells) in enumerate(body) if _is_case(cells, is_id)), 0)
        body = body[first:]
    rows = [SheetRow(line, cells.pop(id_column, ""), cells) for line, cells in body]
    rows = [row for row in rows if not _is_furniture(row, row is rows[-1])]
    if not rows:
        raise HarnessError(f"{file} has no rows. It needs one for each case: an ID, then values.")
    cases = [row for row in rows if row.id and (not is_id or is_id(row.id))] or rows
    for row in cases if header else ():
        if any(column > max(header) and _is_value(cell) for column, cell in row.cells.items()):
            raise HarnessError(
                f"{file}, {row} has more values than the header has columns. If it has decimal "
                "commas, use decimal points, or semicolons between the columns."
            )
    used = sorted({column for row in cases for column in row.cells} | header.keys() - {id_column})
    columns = {column: header.get(column, "") for column in used}
    # pandas and R put row numbers before the IDs.
    for column in (column for column in used if column < id_column):
        numbers = {cell for row in cases if (cell := row.cells.get(column, "")).isdigit()}
        if len(numbers) == len(cases) and _heads_row_numbers(columns[column]):
            del columns[column]
    return Sheet(file, columns, rows)


def find_class_columns(
    table: Sheet, classes: Sequence[str], positional: bool = True, predicted: bool = False
) -> dict[str, int]:
    """Each class's column: by heading where they are named, otherwise in order."""
    named: dict[str, int] = {}
    for name in classes:
        found = [
            i for i, heading in table.columns.items() if _names(heading, name, classes, predicted)
        ]
        if len(found) > 1:
            raise HarnessError(
                f"{table.file} is ambiguous: {listed(table.columns[i] for i in found)} could each "
                f"be '{name}'. Keep one of these columns."
            )
        named |= {name: found[0]} if found else {}
    if len(set(named.values())) == len(classes):
        return named
    in_order = dict(zip(classes, table.columns, strict=False))
    misleading = _OPPOSITES | NOT_PREDICTED if predicted else _OPPOSITES

    def contradicts(name: str) -> bool:
        heading = table.columns[in_order[name]]
        like = [other for other in classes if _resembles(heading, other)]
        return bool(misleading & {*words(heading)} or (like and name not in like))

    if (
        positional
        and len(table.columns) == len(classes)
        and named.items() <= in_order.items()
        and not any(map(contradicts, in_order.keys() - named))
    ):
        return in_order
    headings = listed(name or "(no heading)" for name in table.columns.values()) or "nothing"
    raise HarnessError(
        f"{table.file} needs an ID and a column for each of {listed(classes)}; beside the ID it "
        f"has {headings}. Head the columns with those names, and give every row the same columns."
    )


def _names(heading: str, name: str, classes: Sequence[str], predicted: bool) -> bool:
    said, wanted = label_words(heading), words(name)
    if any(said == words(other) for other in classes):
        return said == wanted
    rest = {*said} - {*wanted}
    if rest & _OPPOSITES or (predicted and rest & NOT_PREDICTED):
        return False
    return {*wanted} <= {*said} or not {*said}.isdisjoint(_ALIASES.get(name, ()))


def _resembles(heading: str, name: str) -> bool:
    return any(a[:3] == b[:3] for a in words(heading) for b in words(name))


Cells = dict[int, str]


def split_lines(file: File) -> list[tuple[int, Cells]]:
    if file.suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise HarnessError(f"{file} is a workbook. Save its sheet as CSV.")
    text = read_text(file)
    sample = [line for line in text.splitlines()[:2000] if line.strip(" \t,;|")]
    unquoted = [re.sub(r'"[^"]*"', "", line).strip(" ") for line in sample]
    # The comma comes late, since beside another separator it is a decimal mark.
    delimiter = next(
        (d for d in "\t;|," if 2 * sum(d in line for line in unquoted) > len(sample)), " "
    )
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [
            (reader.line_num, {i: c for i, c in enumerate(map(_bare, row)) if c}) for row in reader
        ]
    except csv.Error as error:
        raise HarnessError(f"{file}, line {reader.line_num}: {error}. Check its quotes.") from None
    return [(line, cells) for line, cells in rows if cells]


def _bare(cell: str) -> str:
    # Spreadsheets keep an ID as text by writing ="007" or '007.
    return re.sub(r"""^="(.*)"$|^'(.*?)'?$""", r"\1\2", cell.strip().strip("\u200b\ufeff"))


def _is_value(cell: str) -> bool:
    return cell.lower() in TRUTH_VALUES or parse_number(cell) is not None


def _is_furniture(row: SheetRow, last: bool) -> bool:
    """A row of units, a rule or fence, or the totals below the cases."""
    if not words(row.id):
        return not any(map(_is_value, row.cells.values()))
    return last and row.id.lower() in ("total", "totals", "sum", "mean", "average")


def _id_heading_rank(cell: str) -> int | None:
    said = words(cell)
    if (key := "".join(said)) in _ID_HEADINGS:
        return _ID_HEADINGS.index(key)
    of_a_case = len(said) == 2 and said[1] == "id" and said[0] not in ("patient", "subject")
    return len(_ID_HEADINGS) if of_a_case else None


def id_column_of(header: Cells) -> int | None:
    """The column whose heading most clearly says that it holds the IDs, if any does."""
    ranked = [(rank, i) for i, c in header.items() if (rank := _id_heading_rank(c)) is not None]
    return min(ranked)[1] if ranked else None


def _heads_row_numbers(heading: str) -> bool:
    return [*words(heading), ""][0] in _ROW_NUMBER_HEADINGS


def _heads_numbers(cells: Cells, below: Cells) -> bool:
    """Whether a word such as "malignant" is a heading here, and not a label."""
    return all(parse_number(cell) is None for cell in cells.values()) and any(
        cell.lower() in TRUTH_VALUES and parse_number(below.get(column, "")) is not None
        for column, cell in cells.items()
    )


def _is_case(cells: Cells, is_id: Callable[[str], bool] | None) -> bool:
    return len(cells) > 1 and any(map(is_id or _is_value, cells.values()))


def _find_header(lines: list[tuple[int, Cells]], is_id: Callable[[str], bool] | None) -> int | None:
    """The position of the header among the lines, if there is one."""
    top = [cells for _, cells in lines[:50]]
    if not top:
        return None
    width = Counter(len(cells) for _, cells in lines[:2000]).most_common(1)[0][0]
    wide = [i for i, cells in enumerate(top) if len(cells) >= max(width - 1, 2)]
    titled = [
        i
        for i, cells in enumerate(top)
        if len(cells) > 1 and any(_id_heading_rank(c) is not None for c in cells.values())
    ]
    if not titled and not is_id:
        titled = [i for i in wide[:1] if top[i + 1 :] and _heads_numbers(top[i], top[i + 1])]
    first_case = next((i for i in wide if i not in titled and _is_case(top[i], is_id)), None)
    if above := [i for i in titled if first_case is None or i < first_case]:
        return above[-1]
    if titled and not is_id:  # a title with a number in it passed for a case
        return titled[0]
    if first_case is None:
        return wide[0] if wide else None
    candidates = [i for i in wide if i < first_case and top[i].keys() <= top[first_case].keys()]
    # The fullest, since a row of units may come between the header and the cases.
    return max(candidates, key=lambda i: (len(set(top[i].values())), i), default=None)


def _find_id_column(
    header: Cells, body: list[Cells], is_id: Callable[[str], bool] | None, file: File
) -> int:
    filled = sorted({column for cells in body[:2000] for column in cells})
    headed = sorted(
        (rank, i) for i, c in header.items() if (rank := _id_heading_rank(c)) is not None
    )
    known = {
        column: len({cells[column] for cells in body if is_id and is_id(cells.get(column, ""))})
        for column in filled
    }
    if not any(known.values()):
        named = [i for i in sorted(header) if not _heads_row_numbers(header[i])]
        # With nothing else beside the labels, the first column is the ID whatever its heading.
        numbered = len(named) > 1 and not _is_value(body[0].get(named[0], "0") if body else "0")
        return headed[0][1] if headed else named[0] if numbered else min(header or filled or [0])
    # A heading outweighs the contents, since row numbers can pass for numeric IDs.
    best = next((i for _, i in headed if known.get(i)), max(known, key=known.__getitem__))
    if _id_heading_rank(header.get(best, "")) in range(_ID_HEADINGS.index("id")):
        return best
    rivals = [column for column in filled if known[column] == known[best]]
    rivals = [i for i in rivals if not _heads_row_numbers(header.get(i, ""))] or rivals
    numbers = {tuple(cells.get(i, "") for cells in body) for i in rivals}
    if len({each for each in numbers if all(map(str.isdigit, each[: known[best]]))}) > 1:
        names = listed(header.get(i) or f"column {i + 1}" for i in rivals)
        raise HarnessError(f"{file} is ambiguous: {names} could each be the ID. Keep one of them.")
    return best if best in rivals else rivals[0]
