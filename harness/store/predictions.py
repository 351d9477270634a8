"""The masks that a run predicted, kept for overlays and for scoring them again."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harness.core.errors import HarnessError
from harness.core.records import Run
from harness.store import shipped
from harness.store.folders import PREDICTIONS, run_folder

if TYPE_CHECKING:
    from harness.metrics.mask import Mask
    from harness.metrics.prediction import Prediction


def has_predictions(run: Run) -> bool:
    if run.origin == "shipped":
        return shipped.masks_path(run).is_file()
    return (run_folder(run.id) / PREDICTIONS).is_file()


def predicted_mask(run: Run, case_id: str) -> "Mask":
    """At the size of the truth or, for a shipped run, smaller."""
    from harness.metrics.mask import Mask

    if run.origin == "shipped":
        return Mask.from_array(shipped.read_mask(run, case_id))
    with kept_predictions(run) as kept:
        return kept[case_id].mask


def predictions_are_whole(run: Run) -> bool:
    try:
        with zipfile.ZipFile(run_folder(run.id) / PREDICTIONS) as archive:
            return archive.testzip() is None
    except Exception:  # whatever is wrong with it, the run is simply made again
        return False


@contextmanager
def kept_predictions(run: Run) -> Iterator["KeptPredictions"]:
    path = run_folder(run.id) / PREDICTIONS
    try:
        with zipfile.ZipFile(path) as archive:
            yield KeptPredictions(archive)
    except (zipfile.BadZipFile, FileNotFoundError):
        raise HarnessError(f"{path} is damaged or gone. Evaluate {run.submission} again.") from None


class KeptPredictions:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.ids = archive.namelist()

    def __getitem__(self, case_id: str) -> "Prediction":
        from harness.metrics.prediction import Prediction

        return Prediction.from_bytes(self._archive.read(case_id))
