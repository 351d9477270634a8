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


class Checkpoints:
    """Those of one model: under its version, and under those that it had in past releases."""

    def __init__(self, submission: Submission) -> None:
        self.version = version_of(submission)
        self._versions = [self.version, *former_versions(submission)]

    def find(self, recipe: str, benchmark: str) -> list[Checkpoint]:
        """The finished ones, in order of seed."""
        version = self.version_for(recipe, benchmark)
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
        return sorted(found, key=lambda checkpoint: checkpoint.seed)

    def version_for(self, recipe: str, benchmark: str) -> str:
        """A training that an earlier release began, or some of whose seeds it made, stays there."""
        folders = {v: checkpoint_folder(v, recipe, benchmark, 0).parent for v in self._versions}
        return next((version for version, path in folders.items() if path.exists()), self.version)

    def variants(self) -> list[tuple[str, str]]:
        """The recipes and benchmarks for which there is a finished one."""
        folders = [home() / "checkpoints" / version[:16] for version in self._versions]
        records = [path for folder in folders for path in folder.glob(f"*/*/seed-*/{RECORD}")]
        return sorted({(path.parts[-4], path.parts[-3]) for path in records})
