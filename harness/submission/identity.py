"""What makes two runs the same: a version (code and settings) and a content (weights)."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness.data.index import protected_paths
from harness.errors import HarnessError
from harness.hashing import hash_file, hash_json
from harness.limits import MAX_FILES, MAX_TOTAL_BYTES
from harness.submission.loading import Submission
from harness.submission.manifest import MANIFEST

_WEIGHTS = {".safetensors", ".pt", ".pth", ".ckpt", ".pt2", ".onnx", ".h5", ".keras", ".bin",
            ".npz", ".pkl", ".joblib"}  # fmt: skip
_DESCRIPTIVE = {".md", ".rst", ".bib", ".cff", ".log", ".ipynb", ".pdf"}


def version_of(submission: Submission) -> str:
    """A hash of code and settings, which is the same wherever the folder lies."""
    manifest = submission.manifest
    settings = manifest.model_dump(
        mode="json",
        include={"model", "train", "lesion_values", "scale"},
        exclude={"model": {"weights", "python", "include"}},
        exclude_defaults=True,
    )
    code = _hashes(submission, weights=False) if manifest.model else []
    return hash_json(settings, submission.recipe_settings, code)


def content_of(submission: Submission, weights: Path | None) -> str:
    """A hash of the given weights, and of any others that the model's code may load itself."""
    return hash_json(weights and hash_file(weights), _hashes(submission, weights=True))


def _hashes(submission: Submission, weights: bool) -> list[tuple[int, str, str]]:
    listed = {submission.path(name) for name in submission.model.weights}
    return [
        (position, path.relative_to(folder).as_posix(), hash_file(path))
        for position, folder in enumerate(submission.code_folders)
        for path in sorted(_files(folder, submission.code_folders))
        if path not in listed and (path.suffix.lower() in _WEIGHTS) == weights
    ]


def _files(root: Path, allowed: list[Path]) -> Iterator[Path]:
    protected, count, size = set(protected_paths()), 0, 0
    if root.is_file():
        yield root
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if _is_code(Path(folder, name), protected)]
        for path in (Path(folder, name) for name in [*folders, *names]):
            if not _is_code(path, protected):
                continue
            target = Path(os.path.realpath(path))
            # Unhashed code could change without making a new version.
            if path.suffix.lower() not in _WEIGHTS and not any(map(target.is_relative_to, allowed)):
                raise HarnessError(
                    f"{path} is a link to something outside the submission. Copy it in, or name "
                    "its folder under `include`."
                )
            if path.is_file():
                count, size = count + 1, size + path.stat().st_size
                if count > MAX_FILES or size > MAX_TOTAL_BYTES:
                    raise HarnessError(
                        f"{root} is past the limit of {MAX_FILES:,} files and "
                        f"{MAX_TOTAL_BYTES >> 30} GB. Keep only the model's code and weights in it."
                    )
                yield path


def _is_code(path: Path, protected: set[Path]) -> bool:
    name = path.name.lower()
    return not (
        (name.startswith((".", "readme", "license", "licence")) and path.suffix != ".py")
        or name in ("__pycache__", MANIFEST)
        or path.suffix.lower() in _DESCRIPTIVE
        or path in protected
        or (path / "pyvenv.cfg").is_file()
    )
