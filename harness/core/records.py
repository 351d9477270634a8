"""What is known about a scored split and about one run on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

Status = Literal["current", "superseded", "failed", "removed"]


@dataclass(frozen=True)
class Cohort:
    """The cases of one split of one benchmark, in the order of every per-image array."""

    benchmark: str
    split: str
    task: str
    """The key of its task."""
    ranked_by: str
    fingerprint: str
    """A hash of the IDs and the binarised truth, and nothing else."""
    ids: list[str]
    classes: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    """Each case's subgroup under each grouping, such as "diagnosis" or "size"."""
    patients: list[str] | None = None
    synthetic: bool = False
    cluster: str = "patient"
    """What the `patients` really are, such as videos."""
    close_to: str = ""
    """The official fingerprint, where this truth differs from that by a few boundary pixels."""
    columns: list[str] = field(default_factory=list)
    """The metrics that its field prints, beside those of its task."""
    caveat: str = ""

    def has_truth_of(self, run: "Run") -> bool:
        """Whether the run was scored against this ground truth, or against a close copy."""
        theirs = run.provenance.get("close_to") or run.fingerprint
        return run.fingerprint == self.fingerprint or theirs == (self.close_to or self.fingerprint)


class Training(TypedDict, total=False):
    """The part of a checkpoint's record that is computed with. The rest is only shown."""

    benchmark: str
    recipe: str
    settings: str
    epochs: int
    images: int
    input_size: list[int] | None
    seconds: float
    hardware: str
    curve: list[dict[str, float | None]]
    held_out: dict[str, list[str]]
    """For items of `trained_on`, the digests of the IDs that were only validated on."""


class Provenance(TypedDict, total=False):
    """How a run was made. It is stored as JSON, in which a key that does not apply is absent."""

    kind: str
    """Either "predictions", or the model's kind."""
    file: str
    """The name of its predictions or weights, without the folders."""
    protocol: int
    libraries: dict[str, str]
    resized: bool
    as_given: bool
    citation: str
    close_to: str
    """As its cohort's."""
    suite_files: str
    """A hash of the predictions for a whole suite, where these came as a part of them."""
    # Of a model:
    isolated: bool
    device: str
    precision: str
    latency_ms: float
    peak_memory_mb: int
    parameters: int
    gmacs: float | None
    input_size: list[int]
    training: Training
    # Of an imported run, as known where it was packed:
    packed: str
    tries: int
    leak: dict[str, Any]
    doubt: str
    # Of a shipped run:
    source: str
    caveat: str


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
    title: str = ""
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
    provenance: Provenance = field(default_factory=Provenance)
    metric_versions: dict[str, int] = field(default_factory=dict)
    """The metrics that this run has. Soft-map metrics are absent from a run of hard masks."""
    columns: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """One float64 value per case, never NaN. The task says which columns there are."""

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
