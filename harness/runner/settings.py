"""How models are run: the workspace's `settings.toml`, and one command's changes to it."""

import re
from dataclasses import dataclass

import psutil
from pydantic import Field, PositiveFloat

from harness.core.errors import HarnessError
from harness.core.workspace import home
from harness.files.sources import single_file
from harness.files.text import Strict, read_toml, validate


class WorkspaceSettings(Strict):
    require_isolation: bool = False
    time_limit_s: PositiveFloat = 600
    """For loading the model, and then for each image."""
    memory_limit_gb: PositiveFloat = Field(
        default_factory=lambda: 0.75 * psutil.virtual_memory().total / 2**30
    )


@dataclass(frozen=True)
class RunSettings:
    device: str = "auto"
    isolate: bool = True
    time_limit_s: float | None = None
    memory_limit_gb: float | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise HarnessError(f"--device is auto, cpu, cuda, cuda:N or mps, not '{self.device}'.")

    def limits(self) -> WorkspaceSettings:
        path = home() / "settings.toml"
        values = read_toml(single_file(path)) if path.exists() else {}
        changes = {"time_limit_s": self.time_limit_s, "memory_limit_gb": self.memory_limit_gb}
        values |= {key: value for key, value in changes.items() if value is not None}
        return validate(WorkspaceSettings, values, path)
