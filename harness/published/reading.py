"""Reads a CSV of printed results: a column for each metric, or a line for each number."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from harness.core.errors import HarnessError, listed
from harness.files.matching import fold, words
from harness.files.sheets import split_lines
from harness.files.sources import File
from harness.published.printed import LABELS, Printed, PrintedRow

_HEADINGS = {key.replace("_", ""): key for key in LABELS} | {
    heading: key
    for key, headings in {
        "dice": "dsc di dic dicecoefficient dicescore mdice mdic mdsc meandice",
        "jaccard": "iou ja jac ji jsi jaccardindex",
        "miou": "meaniou",
        "accuracy": "acc ac",
        "sensitivity": "se sen sens recall tpr",
        "specificity": "sp spe spec tnr",
        "precision": "pre prec ppv",
        "rand": "randindex",
        "adjusted_rand": "adjustedrandindex",
        "model": "model method methods submission entry name network",
        "paper": "paper",
        "table": "table",
        "dataset": "dataset benchmark",
        "task": "task",
        "subgroup": "subgroup group",
        "run_by": "runby",
        "n": "n ntest images cases",
        "positives": "positives",
        "seeds": "seeds",
        "metric": "metric",
        "mean": "mean value",
        "sd": "sd std",
    }.items()
    for heading in headings.split()
}
_TEXTS = ("model", "paper", "table", "dataset", "task", "subgroup", "run_by")
_COUNTS = ("n", "positives", "seeds")
_OVERALL = {"all", "overall", "total"}
_BLANK = {"", "-", "–", "—", "--", "n/a", "#n/a", "na", "nan", "null", "none"}
_NUMBER = r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?)\s*(%?)"
_SCORE = re.compile(rf"{_NUMBER}(?:\s*(?:±|\+/?-|\()\s*{_NUMBER}\)?)?", re.IGNORECASE)
_OFTEN_FRACTIONS = {"auc", "mcc"}
"""Tables of percentages often leave these two as they are."""


@dataclass(frozen=True)
class PrintedTable:
    rows: list[PrintedRow]
    ignored: list[str]
    """The columns or metrics that were not recognised."""


@dataclass(frozen=True)
class _Score:
    """A cell whose unit may not be known yet."""

    mean: Decimal
    sd: Decimal | None
    marked: bool
    """As a percentage."""
    place: str


def read_printed(file: File) -> PrintedTable:
    records, percent, ignored = _records(file)
    found: dict[object, tuple[PrintedRow, dict[str, _Score]]] = {}
    for line, record in records:
        place = f"{file}, line {line}"
        about: dict[str, Any] = {key: record.get(key, "") for key in _TEXTS}
        about |= {key: _count(record.get(key, ""), key, place) for key in _COUNTS}
        if " ".join(words(about["subgroup"])) in _OVERALL:
            about["subgroup"] = ""
        cells = {key: (key, f"{key}_sd") for key in LABELS}
        if named := record.get("metric"):
            cells = {key: ("mean", "sd") for key in LABELS if key == _key(named)}
            ignored += [named] if not cells else []
        identity = tuple(about.values()) if named else line
        _, scores = found.setdefault(identity, (PrintedRow(**about, line=line, scores={}), {}))
        for key, (mean, sd) in cells.items():
            if mean not in record:
                continue
            text = record[mean] + (f" ± {record[sd]}" if sd in record else "")
            score = _score(text, mean in percent or "%" in (named or ""), f"{place}: {key}")
            if not Printed(scores.setdefault(key, score).mean).agrees_with(Printed(score.mean)):
                raise HarnessError(
                    f"{score.place} of {about['model']} was given before, with another value. "
                    "Tell the two apart in a column headed table, dataset or subgroup."
                )
    if not (rows := _as_fractions([each for each in found.values() if each[1]])):
        raise HarnessError(f"{file} has no scores. Put a row for each model under the header.")
    return PrintedTable(rows, list(dict.fromkeys(ignored)))


def _key(heading: str) -> str | None:
    said = words(heading)
    if len(said) > 1 and said[-1] in ("sd", "std"):
        key = _key(" ".join(said[:-1]))
        return key and f"{key}_sd"
    return _HEADINGS.get("".join(said))


def _records(file: File) -> tuple[list[tuple[int, dict[str, str]]], set[str], list[str]]:
    """The lines under the header by key, the keys headed "%", and the other headings."""
    lines = split_lines(file)
    for position, (_, header) in enumerate(lines):
        keys = {column: key for column, cell in header.items() if (key := _key(cell))}
        known = list(keys.values())
        if len(header) > 1 and (LABELS.keys() & known or {"metric", "mean"} <= {*known}):
            body = [(line, cells) for line, cells in lines[position + 1 :] if cells != header]
            break
    else:
        raise HarnessError(
            f"{file} has no header that names a metric. Head one column 'model', and others "
            f"with any of: {listed(LABELS, 20)}."
        )
    if twice := [header[column] for column, key in keys.items() if known.count(key) > 1]:
        raise HarnessError(
            f"{file} has columns that mean the same: {listed(twice)}. Keep one; give each test "
            "set its own rows, with a column headed dataset."
        )
    if "model" not in known and 0 not in keys:
        keys[0] = "model"
    records = []
    for line, cells in body:
        if len(cells) > 1 and max(cells) > max(header):
            raise HarnessError(
                f"{file}, line {line} has more values than the header has columns. If it has "
                "decimal commas, use decimal points, or semicolons between the columns."
            )
        filled = {c: text for c, text in cells.items() if text.lower() not in _BLANK}
        if len(cells) > 1:  # a lone cell is a footnote
            records.append((line, {keys[c]: text for c, text in filled.items() if c in keys}))
    percent = {key for column, key in keys.items() if "%" in header.get(column, "")}
    return records, percent, [cell for column, cell in header.items() if column not in keys]


def _count(text: str, key: str, place: str) -> int | None:
    if not text:
        return None
    match = re.fullmatch(r"(\d{1,3}(?:[,.'’\s]\d{3}){1,2}|\d{1,9})(?:[.,]0{1,2})?", text)
    if not match:
        raise HarnessError(f"{place}: {key} is '{text:.40}'. Write a whole number, or nothing.")
    return int(re.sub(r"\D", "", match[1]))


def _score(text: str, marked: bool, place: str) -> _Score:
    if not (match := _SCORE.fullmatch(re.sub("[*†‡]", "", fold(text)).replace("−", "-").strip())):
        raise HarnessError(
            f"{place} is '{text:.40}'. Write it as printed, like 84.39, 0.8439 or 84.39 ± 8.42."
        )
    mean, sd = (Decimal(x.replace(",", ".")) if x else None for x in (match[1], match[3]))
    assert mean is not None
    return _Score(mean, sd, marked or bool(match[2] or match[4]), place)


def _as_fractions(found: list[tuple[PrintedRow, dict[str, _Score]]]) -> list[PrintedRow]:
    """A row is in percent if a score in it exceeds 1. Papers mix units between rows."""
    in_percent: dict[str, bool] = defaultdict(bool)
    for _, scores in found:
        for key, score in scores.items():
            in_percent[key] |= abs(score.mean) > 1

    def convert(key: str, score: _Score, row_in_percent: bool) -> Printed:
        percent = score.marked or (row_in_percent and (in_percent[key] or not score.mean))
        if row_in_percent and not percent and key not in _OFTEN_FRACTIONS:
            raise HarnessError(
                f"{score.place} is {score.mean}, beside percentages, so its unit is unclear. "
                "Write the row in one unit; if this is a percentage too, add a % sign."
            )
        shift = -2 * percent
        if not -(key in ("mcc", "adjusted_rand")) <= score.mean.scaleb(shift) <= 1:
            raise HarnessError(
                f"{score.place} is {score.mean}, which is no fraction or percentage. Correct it."
            )
        sd = None if score.sd is None else Printed(abs(score.sd).scaleb(shift))
        return Printed(score.mean.scaleb(shift), sd)

    rows = []
    for row, scores in found:
        above_one = any(abs(score.mean) > 1 for score in scores.values())
        converted = {key: convert(key, score, above_one) for key, score in scores.items()}
        rows.append(replace(row, scores=converted))
    return rows


def read_scores(texts: dict[str, str]) -> list[Printed]:
    """Scores such as "84.39 ± 8.42", all in one unit, by what to call them in a message."""
    scores = [_score(text, False, place) for place, text in texts.items()]
    if len({score.marked or score.mean > 1 for score in scores}) > 1:
        raise HarnessError(f"Give {' and '.join(texts)} both as fractions or both as percentages.")
    rows = _as_fractions([(PrintedRow(model="", scores={}), {"dice": score}) for score in scores])
    return [row.scores["dice"] for row in rows]
