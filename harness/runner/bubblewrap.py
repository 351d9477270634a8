"""Isolation by bubblewrap: a file system, network and process table of the model's own."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from harness.runner.reach import SYSTEM

HOME = Path("/tmp/.home")
_SCRATCH_BYTES = 2**31


@cache
def why_unavailable() -> str | None:
    """None where bubblewrap works. Some hosts have it but forbid user namespaces."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    system = [word for folder in SYSTEM for word in ("--ro-bind-try", folder, folder)]
    probe = subprocess.run(
        [*_base(), *system, "/bin/sh", "-c", ":"], capture_output=True, text=True
    )
    return f"bubblewrap fails here: {probe.stderr.strip()}" if probe.returncode else None


def wrap(
    command: Sequence[str],
    shown: Mapping[Path, Path],
    devices: Sequence[Path],
    variables: Mapping[str, str],
    folder: Path,
) -> list[str]:
    """`shown` maps each path inside to the one outside."""
    arguments = _base()
    for inside, outside in shown.items():
        if outside.is_symlink():  # mounting it would show whatever it leads to
            arguments += ["--symlink", str(outside.readlink()), str(inside)]
        else:
            arguments += ["--ro-bind", str(outside), str(inside)]
    for device in devices:
        arguments += ["--dev-bind", str(device), str(device)]
    for name, value in variables.items():
        arguments += ["--setenv", name, value]
    arguments += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(folder)]
    return [*arguments, *command]


def _base() -> list[str]:
    arguments = [str(shutil.which("bwrap")), "--unshare-all", "--die-with-parent", "--new-session"]
    arguments += ["--clearenv", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    for folder in ("/tmp", "/dev/shm"):
        arguments += [*_size_limit(), "--tmpfs", folder]
    return arguments


@cache
def _size_limit() -> list[str]:
    usage = subprocess.run(["bwrap", "--help"], capture_output=True, text=True).stdout
    return ["--size", str(_SCRATCH_BYTES)] if "--size" in usage else []  # from bubblewrap 0.7
