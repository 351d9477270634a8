"""How models are run: the workspace's `settings.toml`, and one command's changes to it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from pydantic import Field, PositiveFloat

from harness.core.errors import HarnessError
from harness.core.workspace import home
from harness.files.sources import single_file
from harness.files.text import Strict, read_toml, validate


def memory_bytes(system: Path = Path("/")) -> int:
    """The machine's, or what a container or a cluster's job is allowed of it."""
    limits, groups = [psutil.virtual_memory().total], system / "proc/self/cgroup"
    for line in groups.read_text("utf-8").splitlines() if groups.exists() else ():
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for folder in (group, *group.parents):
            for name in (f"{folder}/memory.max", f"memory/{folder}/memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # it is absent, or says "max"
                    limits.append(int((system / "sys/fs/cgroup" / name).read_bytes()))
    return min(limits)


class WorkspaceSettings(Strict):
    require_isolation: bool = False
    time_limit_s: PositiveFloat = 600
    """For loading the model, and then for each image."""
    memory_limit_gb: PositiveFloat = Field(default_factory=lambda: 0.75 * memory_bytes() / 2**30)


@dataclass(frozen=True)
class RunSettings:
    device: str = "auto"
    isolate: bool = True
    time_limit_s: float | None = None
    memory_limit_gb: float | None = None
    shares_gpu: bool = False
    """Other jobs are on it too, so a latency would mean nothing."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise HarnessError(f"--device is auto, cpu, cuda, cuda:N or mps, not '{self.device}'.")

    def limits(self) -> WorkspaceSettings:
        path = home() / "settings.toml"
        values = read_toml(single_file(path)) if path.exists() else {}
        changes = {"time_limit_s": self.time_limit_s, "memory_limit_gb": self.memory_limit_gb}
        values |= {key: value for key, value in changes.items() if value is not None}
        return validate(WorkspaceSettings, values, path)
