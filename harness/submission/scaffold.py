"""Writes a new submission that runs as it is."""

from pathlib import Path
from string import Template

import numpy as np
from PIL import Image

from harness.benchmarks.benchmark import open_benchmark
from harness.core.errors import HarnessError
from harness.submission.loading import slug

_TEMPLATES = Path(__file__).with_name("templates")


def make_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise HarnessError(f"{folder} exists already. Give a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)


def scaffold(folder: Path, template: str) -> None:
    make_empty(folder)
    for source in filter(Path.is_file, (_TEMPLATES / template).iterdir()):
        text = Template(source.read_text("utf-8")).substitute(name=slug(folder.resolve().name))
        (folder / source.name).write_text(text, "utf-8")
    if template == "masks":
        (folder / "masks").mkdir()
        disc = Image.fromarray(np.hypot(*np.ogrid[-1:1:64j, -1:1:64j]) < 0.5)
        for case in open_benchmark("demo").cases():
            disc.save(folder / "masks" / f"{case.id}.png")
