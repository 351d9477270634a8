"""What each benchmark is, and how much of it is on disk."""

from collections.abc import Sequence
from typing import Any

from harness.benchmarks.benchmark import Benchmark
from harness.data.catalog import SPLITS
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
        "ready": benchmark.is_ready(),
        "truth": [split for split in sizes if benchmark.is_ready(split)],
        "images": [split for split in sizes if benchmark.is_ready(split, images=True)],
        "terms": benchmark.about.terms,
        "get": None if whole else benchmark.how_to_get(None),
    }


def benchmarks_table(benchmarks: Sequence[Benchmark]) -> Table:
    rows = [describe(benchmark) for benchmark in benchmarks]
    notes: dict[str, str] = {}
    for benchmark, row in zip(benchmarks, rows, strict=True):
        if row["get"] or row["dataset"] not in notes:
            rest = f" Get the rest: {row['get']}" if row["get"] else ""
            notes[row["dataset"]] = (
                f"{row['dataset']} ({benchmark.about.title}). {row['terms']}.{rest}"
            )
    sizes = [
        " / ".join(f"{row['sizes'][s]:,}" if s in row["sizes"] else MISSING for s in SPLITS)
        for row in rows
    ]
    names = [f"{row['name']} (synthetic)" if row["synthetic"] else row["name"] for row in rows]
    on_disk = [_on_disk(row, b.task.truth_name) for row, b in zip(rows, benchmarks, strict=True)]
    columns = [
        plain_column("Benchmark", "name", names),
        plain_column("Train / val / test", "sizes", sizes),
        plain_column("Ranked by", "ranked_by", [row["ranked_by"] for row in rows]),
        plain_column("On disk", "on_disk", on_disk),
    ]
    return Table("Benchmarks", columns, list(notes.values()))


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
