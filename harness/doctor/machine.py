"""Looks at the versions, the workspace, the isolation, the driver and the device."""

import platform
import shutil
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path

from packaging.requirements import Requirement

from harness.core.errors import HarnessError
from harness.core.workspace import home, is_read_only
from harness.doctor.finding import Finding
from harness.runner import bubblewrap, landlock
from harness.runner.gpus import Gpu, expected_gpu, visible_gpus
from harness.runner.settings import RunSettings
from harness.store import database

_SHOWN = ("lesionbench", "torch", "numpy", "duckdb", "streamlit")
_LEAST_FREE_GB = 2
_LEAST_DRIVER = {"11": 450, "12": 525, "13": 580}
"""By the major version of CUDA."""


def examine(device: str) -> Iterator[Finding]:
    RunSettings(device)  # refuses an unknown one
    yield _versions()
    yield _workspace()
    yield _isolation()
    yield from _device(device)


def _versions() -> Finding:
    wrong = []
    for needed in (r for r in map(Requirement, requires("lesionbench") or ()) if not r.marker):
        try:
            if not needed.specifier.contains(version(needed.name), prereleases=True):
                wrong.append(needed)
        except PackageNotFoundError:
            wrong.append(needed)
    if wrong:
        state = f"{', '.join(each.name for each in wrong)} missing or too old"
        words = " ".join(f"'{each}'" for each in wrong)
        return Finding("Versions", state, f"Run: pip install {words}", True)
    shown = (f"{name} {version(name)}" for name in _SHOWN)
    return Finding("Versions", ", ".join([f"Python {platform.python_version()}", *shown]))


def _workspace() -> Finding:
    elsewhere = "Set HARNESS_HOME to another folder."
    try:
        RunSettings().limits()
        count = len(database.find_runs())
        free_gb = shutil.disk_usage(next(filter(Path.exists, (home(), *home().parents)))).free / 1e9
    except (HarnessError, OSError) as error:
        return Finding("Workspace", str(error).rstrip("."), elsewhere, True)
    state = f"{home()}, with {count:,} runs and {free_gb:,.0f} GB free"
    if is_read_only():
        return Finding("Workspace", f"{state}, is read-only", f"To store results: {elsewhere}")
    if free_gb < _LEAST_FREE_GB:
        return Finding("Workspace", state, f"Free some space. Or: {elsewhere}", True)
    return Finding("Workspace", state)


def _isolation() -> Finding:
    if not (obstacle := bubblewrap.why_unavailable()):
        return Finding("Isolation", "bubblewrap")
    install = "On Linux, install bubblewrap, and allow unprivileged user namespaces."
    if landlock.version():
        return Finding("Isolation", f"Landlock, which hides less, since {obstacle}", install)
    trust = "Otherwise a model runs only after `harness trust FOLDER`."
    return Finding("Isolation", f"none, since {obstacle}", f"{install} {trust}")


def _device(name: str) -> Iterator[Finding]:
    try:
        from harness.doctor.agreement import agreement
        from harness.runner.child.devices import choose_device, device_name
        from harness.runner.child.messages import ModelError
    except (ImportError, OSError) as error:
        yield Finding("Device", f"torch does not import: {error}", "Install it again.", True)
        return
    gpus = visible_gpus()
    if gpus:
        yield Finding("Driver", "; ".join(map(str, gpus)))
    else:
        remedy = "If there is one, install its driver, and unset CUDA_VISIBLE_DEVICES."
        yield Finding("Driver", "no NVIDIA GPU is visible", remedy)
    try:
        device = choose_device(name, expected_gpu(name))
    except ModelError as error:
        yield Finding("Device", str(error).partition(". Run ")[0], _cuda_remedy(gpus), True)
        return
    yield Finding("Device", device_name(device))
    if device.type != "cpu" or name != "auto":
        yield from agreement(device)


def _cuda_remedy(gpus: list[Gpu]) -> str:
    import torch

    if not gpus:
        return "Install the GPU's driver, or leave out --device."
    if not torch.version.cuda:
        return "Install a build of torch for CUDA, as pytorch.org says."
    older = "install a build of torch for an older CUDA, as pytorch.org says."
    least = _LEAST_DRIVER.get(torch.version.cuda.partition(".")[0], 0)
    if int(gpus[0].driver.partition(".")[0]) < least:
        return f"CUDA {torch.version.cuda} needs driver {least}. Update the driver, or {older}"
    if "microsoft" in platform.release().lower() and not Path("/dev/dxg").exists():
        return "WSL2 reaches the GPU through /dev/dxg. Update WSL, or pass that into the container."
    if platform.system() == "Linux" and not any(
        map(Path.exists, map(Path, ("/dev/nvidia-uvm", "/dev/dxg")))
    ):
        return "/dev/nvidia-uvm is missing. Run: sudo nvidia-modprobe -u -c=0"
    return f"If the GPU is older than this build supports (sm_75, for PyPI's), {older}"
