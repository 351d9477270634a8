"""Starts the repository of a shared leaderboard."""

from pathlib import Path

from harness.submission.scaffold import make_empty

_TEMPLATE = Path(__file__).with_name("template")
_PLACES = {"README.md": "README.md", "check.yml": ".github/workflows/check.yml"}


def scaffold(folder: Path) -> None:
    make_empty(folder)
    files = {place: (_TEMPLATE / name).read_bytes() for name, place in _PLACES.items()}
    for place, content in (files | {"packs/.gitkeep": b""}).items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_bytes(content)
