"""Where trained weights are kept: by version, recipe, training benchmark and seed."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.core.workspace import home
from harness.submission.identity import former_versions, version_of
from harness.submission.loading import Submission

WEIGHTS = "weights.safetensors"
RECORD = "training.json"
"""Written last, so a folder without it is unfinished."""


@dataclass(frozen=True)
class Checkpoint:
    seed: int
    version: str
    """That of the model when it was trained."""
    weights: Path
    record: dict[str, Any]
    """`trained_on`; `model`, the [model] keys that the recipe replaced; and whatever else describes
    the training, all of which goes into the provenance of runs."""


def checkpoint_folder(version: str, recipe: str, benchmark: str, seed: int) -> Path:
    return home() / "checkpoints" / version[:16] / recipe / benchmark / f"seed-{seed}"


def find_checkpoints(submission: Submission, recipe: str, benchmark: str) -> list[Checkpoint]:
    """The finished checkpoints of the newest version that has any, in order of seed."""
    for version in _versions(submission):
        records = checkpoint_folder(version, recipe, benchmark, 0).parent.glob(f"seed-*/{RECORD}")
        found = [
            Checkpoint(
                seed=int(path.parent.name.removeprefix("seed-")),
                version=version,
                weights=path.with_name(WEIGHTS),
                record=json.loads(path.read_bytes()),
            )
            for path in records
        ]
        if found:
            return sorted(found, key=lambda checkpoint: checkpoint.seed)
    return []


def version_to_train(submission: Submission, recipe: str, benchmark: str) -> str:
    """A training that an earlier release began, or some of whose seeds it made, goes on there."""
    versions = _versions(submission)
    begun = (v for v in versions if checkpoint_folder(v, recipe, benchmark, 0).parent.exists())
    return next(begun, versions[0])


def trained_variants(submission: Submission) -> list[tuple[str, str]]:
    """The recipes and benchmarks for which the model has a finished checkpoint."""
    folders = [home() / "checkpoints" / version[:16] for version in _versions(submission)]
    records = [path for folder in folders for path in folder.glob(f"*/*/seed-*/{RECORD}")]
    return sorted({(path.parts[-4], path.parts[-3]) for path in records})


def _versions(submission: Submission) -> list[str]:
    return [version_of(submission), *former_versions(submission)]
