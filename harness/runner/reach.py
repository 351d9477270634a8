"""Which files a model may read: its own, its Python and downloaded models, but never truth."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.data.index import protected_paths, truth_hashes
from harness.submission.identity import hashed_files
from harness.submission.loading import Submission

SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
          "/sys"]  # fmt: skip
_MOST_PIECES = 1000


def check_reach(paths: Iterable[Path]) -> None:
    """Refuses paths of a manifest that lead to ground truth, or take in the home folder."""
    protected = set(protected_paths())
    for path in paths:
        real = Path(os.path.realpath(path))
        if not protected.isdisjoint([real, *real.parents]):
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


def pieces_shown(
    submission: Submission, roots: Iterable[Path], other_code: Sequence[Path]
) -> dict[Path, list[Path]]:
    """For each root, the real paths of the largest parts of it that hold no ground truth.

    Truth is known by where it was imported from, and among code by its content too, so that
    it stays hidden when it was moved, copied or imported through links.
    """
    real = {root: root.resolve() for root in roots if root.exists()}
    truth, files = truth_hashes(), hashed_files([*submission.code_folders, *other_code])
    copies = {path.resolve() for path, digest in files.items() if digest in truth}
    with_code = {folder for p in files if p.suffix == ".py" for folder in p.resolve().parents}
    # With a folder for each case, hiding the masks alone would leave thousands of pieces.
    with_folders = copies | ({path.parent for path in copies} - with_code)
    for secrets in (copies, with_folders):
        hidden = {*protected_paths(), *secrets}
        above = {folder for path in hidden for folder in path.parents}
        pieces = {root: list(_clear_parts(path, hidden, above)) for root, path in real.items()}
        if sum(map(len, pieces.values())) <= _MOST_PIECES + len(real):
            return pieces
    raise HarnessError(
        f"Ground truth is scattered among too many other files in {submission.folder} to hide it "
        "from the model. Move the data out of that folder."
    )


def _clear_parts(path: Path, hidden: Collection[Path], above: Collection[Path]) -> Iterator[Path]:
    if path in above and path not in hidden and path.is_dir() and not path.is_symlink():
        for child in sorted(path.iterdir()):
            yield from _clear_parts(child, hidden, above)
    elif path not in hidden:
        yield path


def model_caches() -> dict[Path, Path]:
    """Downloaded models, by their place in the model's home. Tokens and data sets stay outside."""
    variables = os.environ
    caches = Path(variables.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    hf_home = Path(variables.get("HF_HOME") or caches / "huggingface")
    hub = Path(variables.get("HF_HUB_CACHE") or hf_home / "hub")
    torch_hub = Path(variables.get("TORCH_HOME") or caches / "torch") / "hub"
    shown = {Path(".cache/huggingface/hub", model.name): model for model in hub.glob("models--*")}
    return shown | ({Path(".cache/torch/hub"): torch_hub} if torch_hub.is_dir() else {})
