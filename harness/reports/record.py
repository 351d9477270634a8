"""report.json and scores.csv, from which the whole of a report can be made again."""

import csv
import io
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

from harness.analysis.entries import Entry, Leak, Results
from harness.core.errors import HarnessError
from harness.core.hashing import hash_bytes
from harness.core.limits import MAX_TEXT_BYTES
from harness.core.records import Cohort, Run
from harness.files.sources import File
from harness.files.text import Strict
from harness.reports.content import Content, Setting
from harness.store.checking import KnownLeak, RunRecord, check_shapes, first_problem
from harness.tasks.registry import TASKS, task_of

RECORD = "report.json"
FileName = Annotated[str, Field(pattern=r"^(figures/)?[a-z0-9-]+\.[a-z]+$")]


class _Entry(Strict):
    name: str
    tries: PositiveInt
    leak: KnownLeak | None
    doubt: str = ""
    runs: list[RunRecord] = Field(min_length=1)


class _Set(Strict):
    sample: Cohort
    entries: list[_Entry]


class Record(Strict):
    format: Literal[2]
    setting: Setting
    checksums: dict[FileName, str]
    sets: dict[str, _Set] = Field(min_length=1)


def checksum(data: bytes) -> str:
    """Blind to line endings, which version control may change."""
    return hash_bytes(data.replace(b"\r\n", b"\n"))


def record_of(content: Content, files: dict[str, bytes]) -> Record:
    sets = {
        key: _Set(sample=results.cohort, entries=list(map(_record_of_entry, results.entries)))
        for key, results in content.sets.items()
    }
    sums = {name: checksum(data) for name, data in files.items()}
    return Record(format=2, setting=content.setting, checksums=sums, sets=sets)


def _record_of_entry(entry: Entry) -> _Entry:
    return _Entry(
        name=entry.name,
        tries=entry.tries,
        leak=KnownLeak(**asdict(entry.leak)) if entry.leak else None,
        doubt=entry.doubt,
        # The leak says all that a reader needs of the training images' names.
        runs=[run.record() | {"trained_ids": []} for run in entry.runs],
    )


def read_record(file: File) -> Record:
    try:
        return Record.model_validate_json(file.read(MAX_TEXT_BYTES))
    except ValueError as error:
        raise HarnessError(
            f"{file} is not the record of a report that this release can read "
            f"({first_problem(error)}). Use the release that wrote it."
        ) from None


def content_of(record: Record, paper_text: str, scores: str) -> Content:
    """Raises ValueError where the scores do not fit the record."""
    rows = csv.DictReader(io.StringIO(scores))
    sets = {
        key: Results(each.sample, [_entry(entry, each.sample, rows) for entry in each.entries])
        for key, each in record.sets.items()
    }
    if any(key != f"{each.cohort.benchmark}/{each.cohort.split}" for key, each in sets.items()):
        raise ValueError("a test set is filed under another's name")
    return Content(paper_text, sets, record.setting)


def _entry(entry: _Entry, cohort: Cohort, rows: csv.DictReader) -> Entry:
    runs = [Run(**run.model_dump()) for run in entry.runs]
    if cohort.task not in TASKS or any(run.submission != entry.name for run in runs):
        raise ValueError(f"the runs of {entry.name} are of another task or entry")
    for run in runs:
        names = list(task_of(cohort).all_columns(run.metric_versions))
        values = [
            [_number(row, name, rows.line_num) for name in names]
            for row in islice(rows, len(cohort.ids))
        ]
        if len(values) < len(cohort.ids):
            raise ValueError(f"it lacks rows: each run needs {len(cohort.ids):,}")
        run.columns = dict(zip(names, np.array(values).T.copy(), strict=False))
        check_shapes(cohort, run)
    leak = Leak(**entry.leak.model_dump()) if entry.leak else None
    copied = any(task_of(cohort).equals_truth(run.columns) for run in runs)
    return Entry(entry.name, runs, entry.tries, leak, entry.doubt, copied)


def _number(row: dict[str, str], name: str, line: int) -> float:
    try:
        return float(row.get(name) or "")
    except ValueError:
        raise ValueError(f"line {line} has no number for {name}") from None
