"""Writes a split out, for people who train with their own code."""

import csv
import io
from pathlib import Path

from PIL import Image

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError
from harness.core.log import note, progress
from harness.core.outputs import write_output
from harness.core.parallel import ordered_map
from harness.data.case import Case
from harness.views.formats import inert


def export_split(benchmark: Benchmark, split: str, folder: Path, test_truth: bool) -> int:
    """images/, masks/ (PNG, 0 and 255) or labels.csv, and ids.txt. Returns the number of cases."""
    cases = benchmark.cases(split)
    listing, ids = folder / "ids.txt", "".join(f"{case.id}\n" for case in cases)
    # Two splits in one folder would be trained on as one.
    if (
        folder.exists()
        and any(folder.iterdir())
        and not (listing.is_file() and listing.read_text("utf-8") == ids)
    ):
        raise HarnessError(f"{folder} holds other files. Give a new or empty folder.")
    with_truth = split != "test" or test_truth
    write_output(listing, ids.encode())

    def write(case: Case) -> None:
        if (image := case.record.image) and image.orientation:  # loaders disagree about the tag
            upright = Image.fromarray(case.read_image())
            write_output(folder / "images" / f"{case.id}.png", _png(upright))
        elif image:
            name = f"{case.id}{Path(image.name).suffix}"
            write_output(folder / "images" / name, case.index.read(image))
        if with_truth and benchmark.task == "segmentation":
            mask = Image.fromarray(case.read_mask()).convert("L")
            write_output(folder / "masks" / f"{case.id}.png", _png(mask))

    for _ in progress(ordered_map(write, cases), len(cases), "Writing"):
        pass
    if with_truth and benchmark.classes:
        rows = [[inert(case.id), *(case.labels[c] for c in benchmark.classes)] for case in cases]
        text = io.StringIO()
        csv.writer(text).writerows([["image_id", *benchmark.classes], *rows])
        write_output(folder / "labels.csv", text.getvalue().encode())
    if not benchmark.is_ready(split, images=True):
        note(f"The images are not all on disk. Run: {benchmark.how_to_get(split)}")
    if not with_truth:
        note("The test split's ground truth was left out; --test-truth writes it.")
    return len(cases)


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
