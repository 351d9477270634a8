"""What tells models apart: a version (code and settings) and a content (weights).

Checkpoints are found by version, so it must never change for a submission that has not.
"""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.hashing import hash_file, hash_json
from harness.core.limits import MAX_FILES, MAX_TOTAL_BYTES
from harness.core.resources import FORMER_VERSIONS
from harness.data.index import protected_paths
from harness.submission.loading import Submission, with_settings
from harness.submission.manifest import MANIFEST, Manifest, Model

_WEIGHTS = {".safetensors", ".pt", ".pth", ".ckpt", ".pt2", ".onnx", ".h5", ".keras", ".bin",
            ".npz", ".pkl", ".joblib"}  # fmt: skip
_DESCRIPTIVE = {".md", ".rst", ".bib", ".cff", ".log", ".ipynb", ".pdf"}


def version_of(submission: Submission) -> str:
    """A hash of code and settings, which is the same wherever the folder lies."""
    code = _hashes(submission, weights=False) if submission.manifest.model else []
    return _version(submission.manifest, submission.recipe_settings, code)


def former_versions(submission: Submission) -> list[str]:
    """What a reference model's version was in earlier releases, whose checkpoints still fit it."""
    if not submission.is_shipped:
        return []
    versions = []
    for path in sorted(FORMER_VERSIONS.glob("*.json"), reverse=True):
        if then := json.loads(path.read_bytes()).get(submission.folder.name):
            model = with_settings(then["model"], submission.settings)
            manifest = Manifest(name="former", model=Model(**model), train=then["train"])
            versions.append(_version(manifest, submission.recipe_settings, then["code"]))
    return versions


def _version(manifest: Manifest, recipe_settings: dict[str, Any], code: Sequence[object]) -> str:
    settings = manifest.model_dump(
        mode="json",
        include={"model", "train"},
        exclude={"model": {"weights", "file", "python", "include"}},
        exclude_defaults=True,
    )
    return hash_json(settings, recipe_settings, code)


def content_of(submission: Submission, weights: Path | None) -> str:
    """A hash of the given weights, and of any others that the model's code may load itself."""
    return hash_json(weights and _hash_of_weights(weights), _hashes(submission, weights=True))


def artefact_of(submission: Submission, weights: Path | None) -> str:
    """A hash of what the model has learnt: its weights, else its data files, else its code."""
    if weights:
        return _hash_of_weights(weights)
    files = [*_hashes(submission, weights=True), *_hashes(submission, weights=False)]
    data = [digest for _, name, digest in files if not name.endswith(".py")]
    return hash_json(sorted(data or [digest for _, _, digest in files]))


def files_of_weights(path: Path) -> list[Path]:
    """A saved network may be a folder, and ONNX keeps large tensors in a file beside its own."""
    if path.is_dir():
        return sorted(_files(path, _is_readable))
    beside = (path.with_name(path.name + ending) for ending in (".data", "_data"))
    return [path, *(each for each in beside if each.is_file() and path.suffix.lower() == ".onnx")]


def listed_files(submission: Submission) -> set[Path]:
    """Those of all the seeds' weights. They are no part of the code."""
    return {file for path in submission.listed_weights for file in files_of_weights(path)}


def _hash_of_weights(path: Path) -> str:
    files = files_of_weights(path)
    return _hash(path) if files == [path] else hash_json(list(map(_hash, files)))


def readable_files(submission: Submission) -> dict[Path, str]:
    """The hash of every file in the model's folders, but for the manifest and tools' caches."""
    return hashed_files(submission.code_folders)


def hashed_files(roots: Sequence[Path]) -> dict[Path, str]:
    return {path: _hash(path) for root in roots for path in _files(root, _is_readable)}


def _hashes(submission: Submission, weights: bool) -> list[tuple[int, str, str]]:
    listed = listed_files(submission)
    return [
        (position, path.relative_to(folder).as_posix(), _hash(path))
        for position, folder in enumerate(submission.code_folders)
        for path in sorted(_files(folder, _is_code, submission.code_folders))
        if path not in listed and (path.suffix.lower() in _WEIGHTS) == weights
    ]


def _hash(path: Path) -> str:
    status = path.stat()
    return _hash_once(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=MAX_FILES)
def _hash_once(path: Path, *_: int) -> str:
    return hash_file(path)


def _files(
    root: Path, counts: Callable[[Path], bool], link_targets: list[Path] | None = None
) -> Iterator[Path]:
    """With `link_targets`, a link to anywhere else is refused."""
    protected, count, size = set(protected_paths()), 0, 0
    if root.is_file():
        yield root
    for folder, folders, names in os.walk(root):
        paths = [Path(folder, name) for name in [*folders, *names]]
        paths = [path for path in paths if path not in protected and counts(path)]
        kept = {path.name for path in paths}
        folders[:] = [name for name in folders if name in kept]
        for path in paths:
            if link_targets and path.suffix.lower() not in _WEIGHTS:
                _refuse_link_out(path, link_targets)
            if path.is_file() and os.access(path, os.R_OK):
                count, size = count + 1, size + path.stat().st_size
                if count > MAX_FILES or size > MAX_TOTAL_BYTES:
                    raise HarnessError(
                        f"{root} is past the limit of {MAX_FILES:,} files and "
                        f"{MAX_TOTAL_BYTES >> 30} GB. Keep only the model's code and weights in it."
                    )
                yield path


def _refuse_link_out(path: Path, allowed: list[Path]) -> None:
    """Unhashed code could change without making a new version."""
    if not any(map(Path(os.path.realpath(path)).is_relative_to, allowed)):
        raise HarnessError(
            f"{path} is a link to something outside the submission. Copy it in, or name its "
            "folder under `include`."
        )


def _is_readable(path: Path) -> bool:
    is_environment = (path / "pyvenv.cfg").is_file()
    return not (path.name.lower() in ("__pycache__", ".git", MANIFEST) or is_environment)


def _is_code(path: Path) -> bool:
    about = path.name.lower().startswith((".", "readme", "license", "licence"))
    descriptive = (about and path.suffix != ".py") or path.suffix.lower() in _DESCRIPTIVE
    return _is_readable(path) and not descriptive
