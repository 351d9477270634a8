"""A classifier on synthetic cases, as many as the largest skin data sets have."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scripts.speed.timing import HARNESS, Line, Timed, timed

FEW, MANY, PATIENTS = 40_000, 400_000, 1000


def many_cases(scratch: Path) -> Iterator[Line]:
    few, many = _commands(FEW, scratch), _commands(MANY, scratch)
    for command, run in many.items():
        work = f"`{command}`, {MANY:,} cases of {PATIENTS:,} patients"
        memory = f"{run.peak_gb:.2f} GB", run.peak_gb < 2
        yield Line(work, f"our {FEW:,}", run.seconds, few[command].seconds, 1 / 12, *memory)


def _commands(count: int, scratch: Path) -> dict[str, Timed]:
    rng, name = np.random.default_rng(0), f"cases-{count}"
    ill, patients = rng.random(count) < 0.02, rng.integers(PATIENTS, size=count)

    def table(file: str, **columns: np.ndarray) -> Path:
        rows = zip((f"case{number}" for number in range(count)), *columns.values(), strict=True)
        lines = (",".join(map(str, row)) for row in [("id", *columns), *rows])
        (path := scratch / f"{file}.csv").write_text("\n".join(lines))
        return path

    def guesses(file: str, skill: float) -> Path:
        return table(
            file, ill=(1 / (1 + np.exp(2 - skill * ill - rng.normal(size=count)))).round(6)
        )

    timed(*HARNESS, "data", "add", name, "--labels", table("labels", patient=patients, ill=1 * ill))
    timed(*HARNESS, "eval", guesses("a", 1.5), "-b", name)
    return {
        "eval": timed(*HARNESS, "eval", guesses("b", 1.4), "-b", name),
        "compare": timed(*HARNESS, "compare", "a", "b", "-b", name),
        "board": timed(*HARNESS, "board", "-b", name),
    }
