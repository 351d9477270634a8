"""What each benchmark is, and how much of it is on disk."""

from collections.abc import Collection, Sequence
from typing import Any

from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.suites import Suite
from harness.core.splits import SPLITS
from harness.core.text import joined
from harness.data.official import official_split
from harness.views.table import MISSING, Table, plain_column


def describe(benchmark: Benchmark) -> dict[str, Any]:
    sizes = benchmark.sizes
    whole = bool(sizes) and all(benchmark.is_ready(split, images=True) for split in sizes)
    return {
        "name": benchmark.name,
        "dataset": benchmark.dataset,
        "task": benchmark.task.kind,
        "ranked_by": benchmark.spec.ranked_by,
        "synthetic": benchmark.about.synthetic,
        "sizes": sizes,
        "held_out": len(_held_out(benchmark)) if benchmark.holds_out else None,
        "ready": benchmark.is_ready(),
        "truth": [split for split in sizes if benchmark.is_ready(split)],
        "images": [split for split in sizes if benchmark.is_ready(split, images=True)],
        "terms": benchmark.about.terms,
        "get": None if whole else benchmark.how_to_get(None),
    }


def _held_out(benchmark: Benchmark) -> Collection[str]:
    built_in = benchmark.name == benchmark.original and official_split(benchmark.name, "val")
    return built_in or benchmark.ids("val")


def suites_table(suites: Sequence[Suite]) -> Table:
    trained = [", ".join(suite.spec.train) or None for suite in suites]
    columns = [
        plain_column("Suite", "name", [suite.name for suite in suites]),
        plain_column("Trains on", "train", trained),
        plain_column("Tests on", "tests", [", ".join(suite.spec.tests) for suite in suites]),
    ]
    notes = [
        f"{suite.name} leaves {joined(suite.spec.repeats)} out of its mean, since those images are "
        "in another of its sets."
        for suite in suites
        if suite.spec.repeats
    ]
    return Table("Suites, which -b takes too", columns, notes)


def benchmarks_table(benchmarks: Sequence[Benchmark]) -> Table:
    rows = [describe(benchmark) for benchmark in benchmarks]
    notes: dict[str, str] = {}
    for benchmark, row in zip(benchmarks, rows, strict=True):
        if row["get"] or row["dataset"] not in notes:
            rest = f" Get the rest: {row['get']}" if row["get"] else ""
            notes[row["dataset"]] = (
                f"{row['dataset']} ({benchmark.about.title}). {row['terms']}.{rest}"
            )
    sizes = list(map(_sizes, rows))
    names = [f"{row['name']} (synthetic)" if row["synthetic"] else row["name"] for row in rows]
    on_disk = [_on_disk(row, b.task.truth_name) for row, b in zip(rows, benchmarks, strict=True)]
    columns = [
        plain_column("Benchmark", "name", names),
        plain_column("Train / val / test", "sizes", sizes),
        plain_column("Ranked by", "ranked_by", [row["ranked_by"] for row in rows]),
        plain_column("On disk", "on_disk", on_disk),
    ]
    held = ["A validation split in brackets is a tenth of the training split, and part of it."]
    held = held if any(row["held_out"] for row in rows) else []
    return Table("Benchmarks", columns, [*held, *notes.values()])


def _sizes(row: dict[str, Any]) -> str:
    texts = {split: f"{size:,}" for split, size in row["sizes"].items()}
    if row["held_out"]:
        texts["val"] = f"({row['held_out']:,})"
    return " / ".join(texts.get(split, MISSING) for split in SPLITS)


def _on_disk(row: dict[str, Any], kind: str) -> str:
    if not row["truth"]:
        return "no"
    which = "" if row["truth"] == list(row["sizes"]) else f"{', '.join(row['truth'])}: "
    if row["images"] == row["truth"]:
        return f"{which}ready"
    if row["images"]:
        return f"{which}{kind}; {', '.join(row['images'])} images"
    return f"{which}{kind} only"


def label_counts(benchmark: Benchmark) -> str:
    counts = benchmark.task.count_truth(benchmark.cases()) if benchmark.is_ready() else ""
    return counts and f"Positive test cases of {benchmark.name}: {counts}."
