"""Notices when anything that a model can read has changed, so that its run is not reused."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.core.hashing import hash_json
from harness.runner.reach import interpreter, model_caches
from harness.submission.identity import readable_files
from harness.submission.loading import Submission


def state_of_reach(submission: Submission) -> list[str]:
    """Hashes of the model's files, its Python environment and each downloaded model.

    A run stands while all of its hashes do: a later download cannot have influenced it.
    """
    listed = set(submission.listed_weights)
    files = [
        (os.path.relpath(path, submission.folder), digest)
        for path, digest in readable_files(submission).items()
        if path not in listed
    ]
    python = interpreter(submission)
    packages = [sorted(_stamps(folder, (".py", ".pth", "RECORD"))) for folder in _imports(python)]
    variables = [_search_path(name) for name in ("PYTHONPATH", "LD_LIBRARY_PATH")]
    downloads = [sorted(_stamps(folder)) for folder in model_caches().values()]
    parts = [sorted(files), [python.resolve(), variables, packages], *downloads]
    return [hash_json(part)[:12] for part in parts]


def _search_path(variable: str) -> list[str]:
    """Only what exists, and once: importing OpenCV adds an entry in every process."""
    entries = os.environ.get(variable, "").split(os.pathsep)
    return list(dict.fromkeys(filter(os.path.exists, entries)))


def _imports(python: Path) -> list[Path]:
    if python == Path(sys.executable):
        return [
            Path(path) for path in sys.path if path.endswith(("site-packages", "dist-packages"))
        ]
    return sorted({path.resolve() for path in python.parent.parent.glob("lib*/*/site-packages")})


def _stamps(folder: Path | str, endings: tuple[str, ...] = ("",)) -> Iterator[str]:
    """Each file's path, size and time of change. An environment is too large to hash."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            if entry.name != "__pycache__":
                yield from _stamps(entry.path, endings)
        elif entry.name.endswith(endings):
            status = entry.stat(follow_symlinks=False)
            yield f"{entry.path} {status.st_size} {status.st_mtime_ns}"
