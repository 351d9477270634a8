"""The machine's NVIDIA GPUs, as the driver sees them. Torch is not needed for that."""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

_WSL_TOOL = "/usr/lib/wsl/lib/nvidia-smi"


@dataclass(frozen=True)
class Gpu:
    id: str
    """As `CUDA_VISIBLE_DEVICES` names it."""
    name: str
    driver: str
    free_mb: int

    def __str__(self) -> str:
        return f"{self.name}, driver {self.driver}"


def visible_gpus() -> list[Gpu]:
    """Those that the user has not hidden."""
    found, chosen = _listed(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen is None or not found:
        return found
    # The driver's numbers need not be CUDA's, so a number gets the least that any GPU offers.
    least = min(found, key=lambda gpu: gpu.free_mb)
    by_id, names = {gpu.id: gpu for gpu in found}, map(str.strip, chosen.split(","))
    return [
        by_id.get(name) or replace(least, id=name)
        for name in names
        if name.isdecimal() or name.startswith(("GPU-", "MIG-"))
    ]


def expected_gpu(device: str) -> str | None:
    """A description of the GPU that a network should find, when the choice is left to us."""
    gpus = visible_gpus() if device == "auto" else []
    return str(gpus[0]) if gpus else None


def device_files() -> list[Path]:
    """Those that a sandbox must pass on. `dxg` is how WSL2 reaches a GPU."""
    # The driver makes this file on first use, which a sandboxed process is not allowed to do.
    if Path("/dev/nvidiactl").exists() and not Path("/dev/nvidia-uvm").exists():
        with suppress(OSError):
            subprocess.run(["nvidia-modprobe", "-u", "-c=0"], capture_output=True)
    return [file for name in ("nvidia*", "dxg", "kfd", "dri") for file in Path("/dev").glob(name)]


def _listed() -> list[Gpu]:
    if not (tool := shutil.which("nvidia-smi") or shutil.which(_WSL_TOOL)):
        return []
    query = ["--query-gpu=uuid,name,driver_version,memory.free", "--format=csv,noheader,nounits"]
    listing = subprocess.run([tool, *query], capture_output=True, text=True)
    rows = [line.split(", ") for line in listing.stdout.splitlines() if not listing.returncode]
    # A GPU that shares the system's memory reports none.
    return [
        Gpu(uuid, name, driver, int(free) if free.isdecimal() else 0)
        for uuid, name, driver, free in (row for row in rows if len(row) == 4)
    ]
