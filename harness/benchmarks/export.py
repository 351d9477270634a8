"""Writes a split out, for people who train with their own code."""

import csv
import io
from itertools import chain
from pathlib import Path

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError
from harness.core.log import note, progress
from harness.core.outputs import write_output
from harness.core.parallel import ordered_map
from harness.core.splits import folds_of
from harness.core.text import inert
from harness.data.case import Case
from harness.files.images import encode_png


def listing(benchmark: Benchmark, split: str, prefix: str = "") -> str:
    """The IDs, one a line or, for a cross-validation, a CSV that gives each one's fold."""
    if not folds_of(split):
        return "".join(f"{prefix}{case.id}\n" for case in benchmark.cases(split))
    rows = [(inert(case_id), fold) for case_id, fold in benchmark.folds(split).items()]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([("id", "fold"), *rows])
    return text.getvalue()


def export_split(benchmark: Benchmark, split: str, folder: Path, test_truth: bool) -> int:
    """images/, masks/ or labels.csv, and ids.txt or folds.csv. Returns the number of cases."""
    cases = benchmark.cases(split)
    list_file = folder / ("folds.csv" if folds_of(split) else "ids.txt")
    ids = listing(benchmark, split)
    # Two splits in one folder would be trained on as one.
    written_before = list_file.is_file() and list_file.read_text("utf-8") == ids
    if folder.exists() and any(folder.iterdir()) and not written_before:
        raise HarnessError(f"{folder} holds other files. Give a new or empty folder.")
    with_truth = split != "test" or test_truth
    write_output(list_file, ids.encode())

    def image_file(case: Case) -> tuple[str, bytes]:
        image = case.record.image
        assert image
        if image.orientation:  # loaders disagree about the tag
            return f"images/{case.id}.png", encode_png(case.read_image())
        return f"images/{case.id}{Path(image.name).suffix}", case.index.read(image)

    pictured = [case for case in cases if case.record.image]
    images = progress(ordered_map(image_file, pictured), len(pictured), "Writing")
    for name, data in chain(images, benchmark.task.truth_files(cases) if with_truth else ()):
        write_output(folder / name, data)
    if not benchmark.is_ready(split, images=True):
        note(f"The images are not all on disk. Run: {benchmark.how_to_get(split)}")
    if not with_truth:
        note("The test split's ground truth was left out; --test-truth writes it.")
    return len(cases)
