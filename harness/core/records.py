"""What is known about a scored split and about one run on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Task = Literal["segmentation", "classification"]
Status = Literal["current", "superseded", "failed", "removed"]


@dataclass(frozen=True)
class Cohort:
    """The cases of one split of one benchmark, in the order of every per-image array."""

    benchmark: str
    split: str
    task: Task
    ranked_by: str
    fingerprint: str
    """A hash of the IDs and the binarised truth, and nothing else."""
    ids: list[str]
    classes: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    """Each case's subgroup under each grouping, such as "diagnosis" or "size"."""
    patients: list[str] | None = None
    synthetic: bool = False


@dataclass
class Run:
    """One submission's predictions under one seed, scored on one cohort."""

    id: str
    submission: str
    benchmark: str
    split: str
    seed: int
    version: str
    """A hash of code and settings."""
    content: str
    """A hash of the weights or prediction files."""
    fingerprint: str
    created: str
    """UTC, in ISO 8601."""
    predictions: str = ""
    """A hash of what was predicted, however it was saved."""
    error: str | None = None
    """Why the run failed. A failed run has no scores."""
    origin: Literal["local", "imported", "shipped"] = "local"
    description: str = ""
    authors: str = ""
    url: str = ""
    trained_on: list[str] | None = None
    """None is undeclared, which is not the same as clean."""
    trained_ids: list[str] = field(default_factory=list)
    """The contents of the `ids:FILE` items of `trained_on`."""
    trained_images: dict[str, str] = field(default_factory=dict)
    """The digest of the fixed set of images behind each item of `trained_on` not built in."""
    artefact: str = ""
    """A hash of the weights or prediction files that is the same on every benchmark and split.
    Runs of format 1 have none."""
    images: str = ""
    """A hash of the images that a model was shown."""
    reads: list[str] = field(default_factory=list)
    """Hashes of all that could bear on the predictions. While they hold, the run is reused."""
    warnings: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    """Always: protocol, libraries, kind, resized. For a model: device, precision, isolated,
    latency_ms, peak_memory_mb and, for a module, parameters, gmacs and input_size. For a model that
    the harness trained: training (recipe, epochs, hardware, curve and so on)."""
    metric_versions: dict[str, int] = field(default_factory=dict)
    """The metrics that this run has. Soft-map metrics are absent from a run of hard masks."""
    columns: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """One float64 value per case, never NaN.

    Segmentation: tp, fp, fn, tn; tp_256, fp_256, fn_256 (both masks resized to 256 × 256); and one
    column per metric. Classification: label_<class> and probability_<class>.
    """

    def record(self) -> dict[str, Any]:
        """All but the columns, ready for JSON."""
        return {name: value for name, value in vars(self).items() if name != "columns"}


@dataclass(frozen=True)
class Stored:
    """A run in its entry's history."""

    run: Run
    status: Status

    @property
    def current(self) -> bool:
        return self.status == "current"


def latest_of_each_seed(history: Sequence[Run]) -> list[Run]:
    """The current runs of a history that does not say which they are, as in format 1."""
    return list({run.seed: run for run in history if run.version == history[-1].version}.values())
