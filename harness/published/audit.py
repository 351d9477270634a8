"""Applies every rule to a set of printed rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from harness.published.printed import PrintedRow
from harness.published.rules import Breach, check_repeat, check_row, check_subgroups, is_checked


@dataclass(frozen=True)
class Finding:
    breach: Breach
    rows: list[PrintedRow]
    """Everywhere that these same numbers are printed."""

    @property
    def impossible(self) -> bool:
        return not self.breach.assuming

    def each(self, field: str) -> list[Any]:
        return list(dict.fromkeys(value for row in self.rows if (value := getattr(row, field))))

    @property
    def place(self) -> str:
        row, tables = self.rows[0], self.each("table")
        plural = "s" if len(tables or self.rows) > 1 else ""
        where = f"Table{plural} " if tables else f"line{plural} "
        where += ", ".join(map(str, tables or self.each("line")))
        task = "" if row.kind == "segmentation" else row.task
        what = [" / ".join(self.each("model")), row.dataset, task, row.subgroup]
        return ", ".join(filter(None, [f"{row.paper} {where}".strip(), *what]))

    def to_json(self) -> dict[str, Any]:
        row = self.rows[0]
        return asdict(self.breach) | {
            "impossible": self.impossible,
            "value": float(row.scores[self.breach.metric].value),
            **{field: getattr(row, field) for field in ("paper", "dataset", "task", "subgroup")},
            **{f"{field}s": self.each(field) for field in ("model", "table", "line")},
        }


def audit(rows: Sequence[PrintedRow]) -> list[Finding]:
    """The impossible first. Numbers that a paper prints in several tables count once."""
    found: dict[tuple, Finding] = {}
    for row, breach in _breaches(rows):
        key = breach, row.paper, row.dataset, row.task, row.subgroup
        found.setdefault(key, Finding(breach, [])).rows.append(row)
    return sorted(found.values(), key=lambda f: (not f.impossible, f.breach.rule, f.rows[0].line))


def checked_rows(rows: Sequence[PrintedRow]) -> list[PrintedRow]:
    """Those that some rule applies to: by themselves, as subgroups, or printed twice."""
    wholes = {(row.system, row.table) for row in rows if not row.subgroup}
    divided = wholes & {(row.system, row.table) for row in rows if row.subgroup}
    tables = defaultdict(set)
    for row in rows:
        tables[row.system, row.subgroup].add(row.table)
    return [
        row
        for row in rows
        if is_checked(row)
        or (row.system, row.table) in divided
        or len(tables[row.system, row.subgroup]) > 1
    ]


def without_overall(rows: Sequence[PrintedRow]) -> list[PrintedRow]:
    """Rows of subgroups that have no overall row to be checked against."""
    wholes = {(row.system, row.table) for row in rows if not row.subgroup}
    return [row for row in rows if (row.system, row.table) not in wholes]


def _breaches(rows: Sequence[PrintedRow]) -> Iterator[tuple[PrintedRow, Breach]]:
    by_table: dict[tuple, list[PrintedRow]] = defaultdict(list)
    by_subgroup: dict[tuple, dict[str, PrintedRow]] = defaultdict(dict)
    for row in rows:
        yield from ((row, breach) for breach in check_row(row))
        by_table[row.system, row.table].append(row)
        by_subgroup[row.system, row.subgroup].setdefault(row.table, row)
    for related in by_table.values():
        wholes: list[PrintedRow] = []
        groupings: dict[str, list[PrintedRow]] = defaultdict(list)
        for row in related:  # "size=small" and "diagnosis=nevus" divide the whole in two ways
            grouping = row.subgroup.rpartition("=")[0]
            (groupings[grouping] if row.subgroup else wholes).append(row)
        for parts in groupings.values() if len(wholes) == 1 else ():
            yield from ((wholes[0], breach) for breach in check_subgroups(wholes[0], parts))
    for tables in by_subgroup.values():
        for first, again in combinations(tables.values(), 2):
            yield from ((again, breach) for breach in check_repeat(first, again))
