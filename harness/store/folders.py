"""A run's own folder, saved before the database hears of it.

It holds run.json (written last, so a folder without it is unfinished), scores.npz and, unless the
run was shipped or imported without them, predictions.zip.
"""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from harness.core.errors import HarnessError
from harness.core.records import Cohort, Run
from harness.core.workspace import home, is_unfinished, write_atomically
from harness.store.migrations import with_todays_task

FORMAT = 2
"""Format 1 differs only in lacking some of a run's fields."""
RECORD, SCORES, PREDICTIONS = "run.json", "scores.npz", "predictions.zip"
PARTIAL_PREDICTIONS = f".{PREDICTIONS}.partial"
_HISTOGRAMS = "histograms"


def run_folder(run_id: str) -> Path:
    return home() / "runs" / run_id


def all_folders() -> Iterator[Path]:
    return (path.parent for path in (home() / "runs").glob(f"*/{SCORES}"))


def is_format_1(folder: Path) -> bool:
    try:
        return json.loads((folder / RECORD).read_bytes())["format"] == 1
    except (OSError, ValueError, KeyError):
        return False


def discard(folder: Path) -> None:
    """Deletes a run's own files, and its folder unless the user keeps something else there."""
    for path in folder.glob("*"):
        if path.name in (RECORD, SCORES, PREDICTIONS, PARTIAL_PREDICTIONS) or is_unfinished(path):
            path.unlink()
    with suppress(OSError):
        folder.rmdir()


def write_run(folder: Path, cohort: Cohort, run: Run, histograms: np.ndarray | None = None) -> None:
    """`histograms` is cases × 2 × 256: each soft map's values on background and on lesion."""
    arrays: dict = run.columns | ({} if histograms is None else {_HISTOGRAMS: histograms})
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    write_atomically(folder / SCORES, buffer.getvalue())
    write_record(folder, cohort, run)


def write_record(folder: Path, cohort: Cohort, run: Run) -> None:
    record = {"format": FORMAT, "run": run.record(), "sample": vars(cohort)}
    write_atomically(folder / RECORD, json.dumps(record, indent=1).encode())


def read_run(folder: Path) -> tuple[Cohort, Run] | None:
    """None if the folder is absent, unfinished or damaged."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] > FORMAT:
            raise HarnessError(f"{folder} was written by a newer release. Upgrade lesionbench.")
        with np.load(folder / SCORES) as arrays:
            columns = {name: arrays[name] for name in arrays if name != _HISTOGRAMS}
        found = Cohort(**record["sample"]), Run(**record["run"], columns=columns)
        return with_todays_task(*found) if record["format"] == 1 else found
    except HarnessError:
        raise
    except Exception:  # whatever is wrong with it, the run is simply made again
        return None


def read_histograms(run: Run) -> np.ndarray | None:
    path = run_folder(run.id) / SCORES
    if run.origin == "shipped" or not path.is_file():
        return None
    with np.load(path) as arrays:
        return arrays.get(_HISTOGRAMS)
