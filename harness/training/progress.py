"""How far a training has come, kept on disk so that it can go on after any interruption."""

import io
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from harness.core.workspace import write_atomically

FILE = "progress.pt"
_TIME_PER_SAVE = 50  # saving takes at most a fiftieth of the time, however large the model


@dataclass
class Progress:
    settings: str
    """A hash of all that the result depends on. Progress made under another is not taken up."""
    step: int = 0
    mode: int = 0
    """How many execution modes have failed."""
    seconds: float = 0
    losses: list[float] = field(default_factory=list)
    """Those of the epoch under way."""
    curve: list[dict[str, Any]] = field(default_factory=list)
    weights: dict[str, Tensor] = field(default_factory=dict)
    moments: dict[int, Any] = field(default_factory=dict)
    best_epoch: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)


class ProgressFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        self.next_save = time.monotonic() + 2

    def load(self, settings: str) -> Progress:
        if self.path.exists():
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
            if saved["settings"] == settings:
                return Progress(**saved)
        return Progress(settings)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self.next_save

    def save(self, progress: Progress) -> None:
        start = time.monotonic()
        buffer = io.BytesIO()
        torch.save(vars(progress), buffer)
        write_atomically(self.path, buffer.getvalue())
        end = time.monotonic()
        self.next_save = end + max(_TIME_PER_SAVE * (end - start), 2)

    def clear(self) -> None:
        """Removes the file, and any half-written copy that a killed process left."""
        for path in (self.path, *self.path.parent.glob(".*.partial")):
            path.unlink(missing_ok=True)
