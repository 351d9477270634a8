"""Measures the harness beside its peers, checks that the values agree, and prints a table.

    python -m scripts.speed --isic PATH --kvasir PATH --test-sets PATH [PART]...

Run it on an idle machine. Each part works in an empty workspace of its own.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from scripts.speed import commands, diagnosis, leaderboard, models, polyp_suite, scoring, training
from scripts.speed.timing import Line

PARTS: dict[str, Callable[[argparse.Namespace, Path], Iterable[Line]]] = {
    "native": lambda given, scratch: scoring.native(given.isic, scratch),
    "soft": lambda given, scratch: scoring.soft(given.isic, scratch),
    "polyps": lambda given, scratch: scoring.polyps(given.kvasir, scratch),
    "columns": lambda given, scratch: polyp_suite.columns(given.test_sets, given.maps, scratch),
    "suite": lambda given, scratch: polyp_suite.model(given.test_sets, scratch),
    "tensors": lambda given, scratch: scoring.in_memory(given.kvasir, scratch),
    "cases": lambda given, scratch: diagnosis.many_cases(scratch),
    "speckle": lambda given, scratch: scoring.speckle(scratch),
    "commands": lambda given, scratch: commands.commands(given.kvasir, scratch),
    "photographs": lambda given, scratch: models.photographs(given.isic, scratch),
    "models": lambda given, scratch: models.reference(
        given.kvasir, scratch, given.model, given.images
    ),
    "training": lambda given, scratch: training.measure(),
    "leaderboard": lambda given, scratch: leaderboard.measure(),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(PARTS)}"
    )
    parser.add_argument(
        "--isic",
        type=Path,
        required=True,
        help="ISIC 2017's validation masks and images: a folder or zip",
    )
    parser.add_argument("--kvasir", type=Path, required=True, help="Kvasir-SEG: a folder or zip")
    parser.add_argument("--test-sets", type=Path, required=True, help="PraNet's TestDataset folder")
    parser.add_argument("--maps", type=Path, help="a method's released maps for those test sets")
    parser.add_argument(
        "--model", action="append", default=[], help="default: every reference model"
    )
    parser.add_argument("--images", type=int, default=400, help="for each reference model")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"unknown parts: {', '.join(unknown)}")
    print("| Work | Against | Ours (s) | Theirs (s) | Result | Target |\n|---|---|--:|--:|---|---|")
    for part in given.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["HARNESS_HOME"] = str(Path(scratch, "workspace"))
            for line in PARTS[part](given, Path(scratch)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
