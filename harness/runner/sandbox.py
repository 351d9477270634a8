"""Isolates a model with bubblewrap: it sees its own files, Python and model caches, read-only."""

import os
import re
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from harness.data.index import protected_paths
from harness.errors import HarnessError
from harness.submission.loading import Submission
from harness.workspace import home

_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
           "/sys"]  # fmt: skip
_PASSED_ON = re.compile(r"(OMP|MKL|OPENBLAS)_\w+|CUDA_VISIBLE_DEVICES|LD_LIBRARY_PATH|PYTHONPATH")
_SCRATCH_BYTES = 2**31
_HOME = Path("/tmp/.home")


@cache
def why_unavailable() -> str | None:
    """None where bubblewrap works. Some hosts have it but forbid user namespaces."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    probe = subprocess.run([*_base(), "/bin/sh", "-c", ":"], capture_output=True, text=True)
    return f"bubblewrap fails here: {probe.stderr.strip()}" if probe.returncode else None


def check_reach(paths: Iterable[Path]) -> None:
    """Refuses paths of a manifest that lead to ground truth, or take in the home folder."""
    protected = protected_paths()
    for path in paths:
        real = Path(os.path.realpath(path))
        if any(map(real.is_relative_to, protected)):
            raise HarnessError(
                f"{path} leads into the workspace or to a benchmark's ground truth, which a "
                "submission may not use. Keep the submission's files elsewhere."
            )
        if Path.home().resolve().is_relative_to(real) or real in map(
            Path, ("/proc", "/dev", "/etc", "/run", "/var", "/tmp")
        ):
            raise HarnessError(
                f"{path} takes in too much. Give the submission's code a folder of its own."
            )


def weights_inside(weights: Path, code_folders: Sequence[Path]) -> Path:
    """Where the sandbox sees the weights, which may be a checkpoint in the hidden workspace."""
    real = weights.resolve()
    beside_code = any(map(real.is_relative_to, code_folders)) and not real.is_relative_to(home())
    return weights if beside_code and real == weights else Path("/weights", weights.name)


def isolated(
    command: Sequence[str],
    submission: Submission,
    weights: Path | None,
    environment: dict[str, str],
) -> list[str]:
    """The command (an interpreter, a script and its arguments), to be run in a sandbox."""
    python, script = map(Path, command[:2])
    paths = [*_python_folders(python), script, *submission.code_folders]
    shown = {path: path for path in paths if not any(other in path.parents for other in paths)}
    shown |= _model_caches()
    if weights and (inside := weights_inside(weights, submission.code_folders)) != weights:
        shown[inside] = weights
    arguments = _base()
    for inside, outside in shown.items():
        arguments += ["--ro-bind", str(outside), str(inside)]
    # Ground truth may lie inside a folder that is shown. Covering the outermost hides the rest.
    secrets = [path for path in protected_paths() if path.exists()]
    for secret in (s for s in secrets if not any(other in s.parents for other in secrets)):
        for inside, outside in [*shown.items(), (Path("/usr"), Path("/usr"))]:
            if secret.is_relative_to(real := outside.resolve()):
                covered = str(inside / secret.relative_to(real))
                cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
                arguments += [*cover, covered, "--remount-ro", covered]
    for device in [
        *Path("/dev").glob("nvidia*"),
        *Path("/dev").glob("kfd"),
        *Path("/dev").glob("dri"),
    ]:
        arguments += ["--dev-bind", str(device), str(device)]
    variables = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    variables |= {"HOME": str(_HOME), "USER": "model", "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    variables |= {"HF_HUB_OFFLINE": "1", "PYTHONUSERBASE": site.getuserbase(), **environment}
    for name, value in variables.items():
        arguments += ["--setenv", name, value]
    return [
        *arguments,
        "--remount-ro",
        "/dev",
        "--remount-ro",
        "/",
        "--chdir",
        str(submission.folder),
        *command,
    ]


def _base() -> list[str]:
    arguments = [
        str(shutil.which("bwrap")),
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
        "--clearenv",
    ]
    arguments += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    for folder in _SYSTEM:
        arguments += ["--ro-bind-try", folder, folder]
    for folder in ("/tmp", "/dev/shm"):
        arguments += [*_size_limit(), "--tmpfs", folder]
    return arguments


@cache
def _size_limit() -> list[str]:
    usage = subprocess.run(["bwrap", "--help"], capture_output=True, text=True).stdout
    return ["--size", str(_SCRATCH_BYTES)] if "--size" in usage else []  # from bubblewrap 0.7


def _python_folders(python: Path) -> list[Path]:
    """The interpreter's installation, found without running it, since a manifest may name it."""
    candidates = [python.parent.parent, python.resolve().parent.parent]
    link = python
    while link.is_symlink() and len(candidates) < 40:
        link = Path(os.path.normpath(link.parent / link.readlink()))
        candidates.append(link.parent.parent)
    folders = [
        folder
        for folder in candidates
        if (folder / "pyvenv.cfg").is_file() or any(folder.glob("lib*/python3*/os.py"))
    ]
    if python == Path(sys.executable):
        folders += [Path(sys.base_prefix)]
        folders += [
            Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))
        ]
    if not folders:
        raise HarnessError(f"{python} is not the interpreter of a virtual or conda environment.")
    return [
        f
        for f in folders
        if f.is_dir() and not f.is_relative_to("/usr") and not Path.home().is_relative_to(f)
    ]


def _model_caches() -> dict[Path, Path]:
    """Downloaded models, by where the sandbox sees them. Tokens and data sets stay outside."""
    variables = os.environ
    caches = Path(variables.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    hub = Path(
        variables.get("HF_HUB_CACHE")
        or Path(variables.get("HF_HOME") or caches / "huggingface") / "hub"
    )
    torch_hub = Path(variables.get("TORCH_HOME") or caches / "torch") / "hub"
    shown = {
        _HOME / ".cache/huggingface/hub" / model.name: model for model in hub.glob("models--*")
    }
    return shown | ({_HOME / ".cache/torch/hub": torch_hub} if torch_hub.is_dir() else {})
