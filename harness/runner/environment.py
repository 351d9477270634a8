"""Notices when anything that a model can read has changed, so that its run is not reused."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness.core.hashing import hash_json
from harness.runner.interpreter import imported_code, interpreter, search_paths, site_folders
from harness.runner.reach import model_caches
from harness.submission.identity import hashed_files, listed_files, readable_files
from harness.submission.loading import Submission


def state_of_reach(submission: Submission) -> list[str]:
    """Hashes of the model's files, its Python environment and each downloaded model.

    A run stands while all of its hashes do: a later download cannot have influenced it.
    """
    listed = listed_files(submission)
    files = [
        (os.path.relpath(path, submission.folder), digest)
        for path, digest in readable_files(submission).items()
        if path not in listed
    ]
    python = interpreter(submission)
    packages = [sorted(_stamps(each, (".py", ".pth", "RECORD"))) for each in site_folders(python)]
    code = sorted(hashed_files(imported_code(python)).items())
    downloads = [sorted(_stamps(folder)) for folder in model_caches().values()]
    parts = [sorted(files), [python.resolve(), search_paths(), packages, code], *downloads]
    return [hash_json(part)[:12] for part in parts]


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
