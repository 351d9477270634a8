"""Starts a model's process in the best isolation that this machine has."""

import os
import re
import site
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.core.workspace import home
from harness.runner import bubblewrap, landlock
from harness.runner.gpus import device_files
from harness.runner.interpreter import (
    import_roots,
    imported_code,
    native_libraries,
    python_folders,
    search_paths,
)
from harness.runner.reach import SYSTEM, model_caches, pieces_shown
from harness.submission.identity import files_of_weights
from harness.submission.loading import Submission

_PASSED_ON = re.compile(r"(OMP|MKL|OPENBLAS)_\w+|CUDA_(VISIBLE_DEVICES|DEVICE_ORDER|HOME)|CC|CXX")


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str]
    weights: Path | None
    """Where the process finds them."""


def why_unavailable() -> str | None:
    if (obstacle := bubblewrap.why_unavailable()) and not landlock.version():
        return f"{obstacle}, and this system has no Landlock"
    return None


@contextmanager
def isolated(plain: Launch, submission: Submission) -> Iterator[Launch]:
    """The plain command is an interpreter, a script and its arguments, and its environment holds
    only what to add."""
    python, script = map(Path, plain.command[:2])
    imported = imported_code(python)
    paths = [*map(Path, SYSTEM), *python_folders(python), *native_libraries(), script.parent]
    paths += [*submission.code_folders, *imported]
    roots = [path for path in dict.fromkeys(paths) if {*paths}.isdisjoint(path.parents)]
    pieces = pieces_shown(submission, roots, imported)
    variables = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    variables |= {"USER": "model", "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", **search_paths()}
    variables |= {"HF_HUB_OFFLINE": "1", "PYTHONUSERBASE": site.getuserbase(), **plain.environment}
    if not bubblewrap.why_unavailable():
        yield _in_bubblewrap(plain, submission, pieces, variables)
        return
    with tempfile.TemporaryDirectory(prefix="lesionbench-", ignore_cleanup_errors=True) as scratch:
        yield _in_landlock(plain, pieces, variables, Path(scratch))


def _in_bubblewrap(
    plain: Launch, submission: Submission, pieces: dict[Path, list[Path]], variables: dict[str, str]
) -> Launch:
    shown = {
        root / part.relative_to(root.resolve()): part
        for root, parts in pieces.items()
        for part in parts
    }
    shown |= {bubblewrap.HOME / place: real.resolve() for place, real in model_caches().items()}
    weights = plain.weights
    if weights and not _lies_with_code(weights, submission.code_folders):
        for file in files_of_weights(weights):
            shown["/weights" / file.relative_to(weights.parent)] = file.resolve()
        weights = Path("/weights", weights.name)
    variables = variables | {"HOME": str(bubblewrap.HOME)}
    command = bubblewrap.wrap(plain.command, shown, device_files(), variables, submission.folder)
    return Launch(command, {}, weights)  # its first process would show an environment in /proc


def _lies_with_code(weights: Path, code_folders: Sequence[Path]) -> bool:
    """A checkpoint does not, since the workspace is hidden."""
    inside = any(map(weights.is_relative_to, code_folders)) and not weights.is_relative_to(home())
    return inside and weights.resolve() == weights


def _in_landlock(
    plain: Launch,
    pieces: dict[Path, list[Path]],
    variables: dict[str, str],
    scratch: Path,
) -> Launch:
    caches = model_caches()
    for place, real in caches.items():
        (scratch / place).parent.mkdir(parents=True, exist_ok=True)
        (scratch / place).symlink_to(real.resolve())
    readable = [part for parts in pieces.values() for part in parts if not part.is_symlink()]
    readable += [*caches.values(), Path("/proc")]
    readable += files_of_weights(plain.weights) if plain.weights else []
    listed = [*pieces, *import_roots(Path(plain.command[0])), *filter(None, [plain.weights])]
    devices = [Path("/dev", name) for name in ("null", "zero", "random", "urandom")]
    rules = [f"read:{path}" for path in readable]
    rules += [f"list:{root}" for root in listed if root.is_dir()]  # Python lists what it imports
    rules += [f"write:{path}" for path in (scratch, *devices, *device_files())]
    command = [sys.executable, "-I", "-S", landlock.__file__, *rules, "--", *plain.command]
    return Launch(
        command, variables | {"HOME": str(scratch), "TMPDIR": str(scratch)}, plain.weights
    )
