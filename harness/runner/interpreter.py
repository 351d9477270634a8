"""What a model's Python is made of, and what else it imports from. Nothing here runs it."""

import json
import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from harness.core.errors import HarnessError
from harness.submission.loading import Submission

_CODE = (".py", ".so")
_OURS = Path(__file__).resolve().parents[2]


def interpreter(submission: Submission) -> Path:
    return submission.path(submission.model.python or sys.executable)


def python_folders(python: Path) -> list[Path]:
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
        folders.append(Path(sys.base_prefix))
    if not folders:
        raise HarnessError(f"{python} is not the interpreter of a virtual or conda environment.")
    return list(filter(_may_be_shown, [*folders, *site_folders(python)]))


def site_folders(python: Path) -> list[Path]:
    if python == Path(sys.executable):
        return [
            Path(each) for each in sys.path if each.endswith(("site-packages", "dist-packages"))
        ]
    prefix = python.parent.parent
    own = sorted({path.resolve() for path in prefix.glob("lib*/*/site-packages")})
    users = [Path(site.getuserbase(), "lib", each.parent.name, each.name) for each in own]
    return own if (prefix / "pyvenv.cfg").exists() else [*own, *filter(Path.is_dir, users)]


def search_paths() -> dict[str, str]:
    """These variables with whole paths, since a model starts in another folder.

    They hold only what exists, and once: importing OpenCV adds an entry in every process.
    """
    found = {}
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        entries = filter(os.path.exists, os.environ.get(name, "").split(os.pathsep))
        if whole := dict.fromkeys(str(Path(each).resolve()) for each in entries):
            found[name] = os.pathsep.join(whole)
    return found


def native_libraries() -> list[Path]:
    named = [*_entries("LD_LIBRARY_PATH"), os.environ.get("CUDA_HOME", "")]
    return [path for name in named if (path := Path(name)).is_absolute() and _may_be_shown(path)]


def import_roots(python: Path) -> list[Path]:
    """The folders outside its installation that `PYTHONPATH` and editable installs add."""
    roots = list(map(Path, _entries("PYTHONPATH")))
    for folder in site_folders(python):
        roots += _added_by(folder)
    installed = [*python_folders(python), *([] if _OURS.name.endswith("-packages") else [_OURS])]
    outside = (r for r in roots if r.is_absolute() and {*installed}.isdisjoint([r, *r.parents]))
    return list(dict.fromkeys(filter(_may_be_shown, outside)))


def imported_code(python: Path) -> list[Path]:
    """The modules and packages in those. A project's data and results lie beside them."""
    entries = [entry for root in import_roots(python) for entry in sorted(root.iterdir())]
    return [each for each in entries if not each.name.startswith(".") and _holds_code(each)]


def _entries(variable: str) -> list[str]:
    return list(filter(None, search_paths().get(variable, "").split(os.pathsep)))


def _added_by(site_folder: Path) -> Iterator[Path]:
    for file in site_folder.glob("*.pth"):
        for line in filter(None, map(str.strip, os.fsdecode(file.read_bytes()).splitlines())):
            if not line.startswith(("#", "import ", "import\t")):
                yield Path(os.path.normpath(site_folder / line))
    # Some editable installs add an import hook, and no path.
    for file in site_folder.glob("*.dist-info/direct_url.json"):
        origin = json.loads(file.read_bytes())
        if origin.get("dir_info", {}).get("editable"):
            yield Path(unquote(urlsplit(origin["url"]).path))


def _holds_code(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix in _CODE
    if (path / "pyvenv.cfg").exists():
        return False
    names = (name for _, _, names in os.walk(path) for name in names)
    return path.suffix == ".egg-info" or any(name.endswith(_CODE) for name in names)


def _may_be_shown(folder: Path) -> bool:
    """The system's folders are shown anyway, and the home folder never is."""
    return folder.is_dir() and not (
        folder.is_relative_to("/usr") or Path.home().is_relative_to(folder)
    )
