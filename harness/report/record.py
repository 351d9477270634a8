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
from harness.report.content import Content, Setting
from harness.store.checking import KnownLeak, RunRecord, check_shapes, first_problem
from harness.tasks.registry import task_of

RECORD = "report.json"
FileName = Annotated[str, Field(pattern=r"^(figures/)?[a-z0-9-]+\.[a-z]+$")]


class _Entry(Strict):
    name: str
    tries: PositiveInt
    leak: KnownLeak | None
    doubt: str = ""
    runs: list[RunRecord] = Field(min_length=1)


class Record(Strict):
    format: Literal[1] = 1
    setting: Setting
    checksums: dict[FileName, str]
    entries: list[_Entry] = Field(min_length=1)
    sample: Cohort


def checksum(data: bytes) -> str:
    """Blind to line endings, which version control may change."""
    return hash_bytes(data.replace(b"\r\n", b"\n"))


def record_of(content: Content, files: dict[str, bytes]) -> Record:
    entries = [
        _Entry(
            name=entry.name,
            tries=entry.tries,
            leak=KnownLeak(**asdict(entry.leak)) if entry.leak else None,
            doubt=entry.doubt,
            # The leak says all that a reader needs of the training images' names.
            runs=[run.record() | {"trained_ids": []} for run in entry.runs],
        )
        for entry in content.results.entries
    ]
    sums = {name: checksum(data) for name, data in files.items()}
    return Record(setting=content.setting, checksums=sums, entries=entries, sample=content.cohort)


def read_record(file: File) -> Record:
    try:
        return Record.model_validate_json(file.read(MAX_TEXT_BYTES))
    except ValueError as error:
        raise HarnessError(
            f"{file} is not the record of a report that this release can read "
            f"({first_problem(error)}). Use the release that wrote it."
        ) from None


def content_of(record: Record, scores: str) -> Content:
    """Raises ValueError where the scores do not fit the record."""
    cohort, rows = record.sample, csv.DictReader(io.StringIO(scores))
    entries = []
    for entry in record.entries:
        runs = [Run(**run.model_dump()) for run in entry.runs]
        for run in runs:
            names = list(task_of(cohort).columns(run.metric_versions))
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
        entries.append(Entry(entry.name, runs, entry.tries, leak, entry.doubt, copied))
    return Content(Results(cohort, entries), record.setting)


def _number(row: dict[str, str], name: str, line: int) -> float:
    try:
        return float(row.get(name) or "")
    except ValueError:
        raise ValueError(f"line {line} has no number for {name}") from None
