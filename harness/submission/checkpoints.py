"""Where trained weights are kept: by version, recipe, training benchmark and seed."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.workspace import home

WEIGHTS = "weights.safetensors"
RECORD = "training.json"
"""Written last, so a folder without it is unfinished."""


@dataclass(frozen=True)
class Checkpoint:
    seed: int
    weights: Path
    record: dict[str, Any]
    """`trained_on`; `model`, the [model] keys that the recipe replaced; and whatever else describes
    the training, all of which goes into the provenance of runs."""


def checkpoint_folder(version: str, recipe: str, benchmark: str, seed: int) -> Path:
    return home() / "checkpoints" / version[:16] / recipe / benchmark / f"seed-{seed}"


def find_checkpoints(version: str, recipe: str, benchmark: str) -> list[Checkpoint]:
    """The finished checkpoints, in order of seed."""
    records = checkpoint_folder(version, recipe, benchmark, 0).parent.glob(f"seed-*/{RECORD}")
    found = [
        Checkpoint(
            seed=int(path.parent.name.removeprefix("seed-")),
            weights=path.with_name(WEIGHTS),
            record=json.loads(path.read_bytes()),
        )
        for path in records
    ]
    return sorted(found, key=lambda checkpoint: checkpoint.seed)


def trained_variants(version: str) -> list[tuple[str, str]]:
    """The recipes and benchmarks for which a version has a finished checkpoint."""
    records = (home() / "checkpoints" / version[:16]).glob(f"*/*/seed-*/{RECORD}")
    return sorted({(path.parts[-4], path.parts[-3]) for path in records})
