"""The file in which runs travel between workspaces: a zip of JSON and kept predictions.

A pack may come from anyone. Nothing in it is unpacked under a name that it chose, and everything
is checked before anything is stored.
"""

import json
import math
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import AwareDatetime

from harness.core.errors import HarnessError
from harness.core.limits import MAX_FILES, MAX_PIXELS, MAX_TEXT_BYTES
from harness.core.records import Cohort, Run
from harness.core.splits import is_split
from harness.files.sources import File, list_files
from harness.files.text import Strict
from harness.store import folders
from harness.store.checking import KnownLeak, RunRecord, check_shapes, first_problem
from harness.store.migrations import with_todays_task
from harness.store.predictions import kept_predictions
from harness.submission.manifest import SLUG
from harness.tasks.registry import task_of

_RECORD, _HISTOGRAMS = "run.json", "histograms"
_NAME = re.compile(rf"{SLUG.pattern}(\+.{{1,1000}})?")  # settings follow the plus sign


class _Record(Strict):
    format: Literal[1, 2]
    packed: AwareDatetime
    sample: Cohort
    run: RunRecord
    leak: KnownLeak | None
    columns: dict[str, list[float]]
    current: bool | None = None


@dataclass(frozen=True)
class Packed:
    cohort: Cohort
    run: Run
    leak: KnownLeak | None = None
    """As found where it was packed, perhaps through data that is not here."""
    current: bool | None = None
    """Packs of format 1 do not say."""
    packed: str = ""
    files: dict[str, File] = field(default_factory=dict)

    @property
    def has_predictions(self) -> bool:
        return any(map(str.isdigit, self.files))

    def histograms(self) -> np.ndarray | None:
        if _HISTOGRAMS not in self.files:
            return None
        data = self.files[_HISTOGRAMS].read(MAX_TEXT_BYTES * 8)
        return np.frombuffer(data, "<i4").reshape(len(self.cohort.ids), 2, 256)

    def predictions(self) -> Iterator[tuple[str, bytes]]:
        for position, case_id in enumerate(self.cohort.ids if self.has_predictions else ()):
            yield case_id, self.files[str(position)].read()


def write_pack(path: Path, runs: Sequence[Packed], with_predictions: Sequence[str]) -> None:
    """`runs` are in the order of their history; `with_predictions` are IDs of some of them."""
    if sum(len(p.cohort.ids) + 2 for p in runs if p.run.id in with_predictions) > MAX_FILES:
        raise HarnessError("That is too many predictions for one pack. Pack fewer entries.")
    partial, now = path.with_name(f".{path.name}.partial"), datetime.now(UTC).isoformat()
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for number, each in enumerate(runs):
                _write(archive, f"{number:06}", each, now, each.run.id in with_predictions)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write(archive: zipfile.ZipFile, folder: str, each: Packed, now: str, whole: bool) -> None:
    record = {
        "format": 2,
        "current": each.current,
        "packed": now,
        "sample": asdict(each.cohort),
        "run": each.run.record(),
        "leak": each.leak and each.leak.model_dump(),
        "columns": {name: column.tolist() for name, column in each.run.columns.items()},
    }
    archive.writestr(f"{folder}/{_RECORD}", json.dumps(record))
    if (histograms := folders.read_histograms(each.run)) is not None:
        archive.writestr(f"{folder}/{_HISTOGRAMS}", histograms.astype("<i4").tobytes())
    if whole:
        with kept_predictions(each.run) as kept:
            for position, case_id in enumerate(each.cohort.ids):
                data = kept[case_id].to_bytes()
                archive.writestr(f"{folder}/{position}", data, zipfile.ZIP_STORED)


def read_pack(path: Path) -> list[Packed]:
    by_folder: dict[str, dict[str, File]] = {}
    for file in list_files(path):
        by_folder.setdefault(file.name.parent.name, {})[file.name.name] = file
    if not (runs := [_read(files) for files in by_folder.values() if _RECORD in files]):
        raise HarnessError(f"{path} holds no runs. Give a .zip that `harness runs pack` wrote.")
    return runs


def check_names(cohort: Cohort, run: Run) -> None:
    named = _NAME.fullmatch(run.submission) and run.submission.isprintable()
    if not named or not SLUG.fullmatch(run.benchmark) or not is_split(run.split):
        raise ValueError("its name, benchmark or split is not one that lesionbench allows")
    if not all(case_id.isprintable() for case_id in cohort.ids):
        raise ValueError("an image's ID has control characters")


def _read(files: dict[str, File]) -> Packed:
    try:
        record = _Record.model_validate_json(files[_RECORD].read(MAX_TEXT_BYTES))
        cohort = record.sample
        columns = {name: np.array(values) for name, values in record.columns.items()}
        run = Run(**record.run.model_dump(), columns=columns)
        check_names(cohort, run)
        check_shapes(cohort, run)
        if not {*task_of(cohort).other_columns} <= columns.keys():
            raise ValueError("it lacks scores that every run has")
        if record.format == 1:
            cohort, run = with_todays_task(cohort, run)
        when = record.packed.astimezone(UTC).isoformat()
        packed = Packed(cohort, run, record.leak, record.current, when, files)
        _check_pictures(packed)
    except ValueError as error:
        raise HarnessError(
            f"{files[_RECORD]} is damaged, or from another release: {first_problem(error)}. "
            "Nothing was imported. Pack it again, with the same release of lesionbench."
        ) from None
    return packed


def _check_pictures(packed: Packed) -> None:
    from harness.metrics.prediction import Prediction

    if (histograms := packed.histograms()) is not None and histograms.min() < 0:
        raise ValueError("a histogram is negative")
    try:
        for at, (_, data) in enumerate(packed.predictions()):
            tp, fp, fn, tn = (packed.run.columns[name][at] for name in ("tp", "fp", "fn", "tn"))
            # The sizes of the soft map and of the mask, read before either is decompressed.
            sizes = struct.unpack_from("<4xII4xII", data)
            fits = math.prod(sizes[:2]) <= MAX_PIXELS and math.prod(sizes[2:]) == tp + fp + fn + tn
            if not fits or Prediction.from_bytes(data).mask.area != tp + fp:
                raise ValueError(
                    f"its prediction for {packed.cohort.ids[at]} is not the one scored"
                )
    except (KeyError, RuntimeError, struct.error):
        raise ValueError("its predictions are incomplete") from None
