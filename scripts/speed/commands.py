"""The commands that should answer at once, on small boards and large."""

import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

from harness.analysis.loading import load_results
from harness.analysis.ranking import rank
from harness.store import database
from scripts.speed import inputs
from scripts.speed.scoring import kvasir_files
from scripts.speed.timing import HARNESS, Line, timed

_ON_SHIPPED = ("board", "board -b polyp", "compare shipped/fac-net shipped/pran -b skin")


def commands(kvasir: Path, scratch: Path) -> Iterator[Line]:
    def importing(modules: str) -> float:
        return timed(sys.executable, "-c", f"import {modules}", repeats=7).seconds

    yield Line(
        "`harness --help`",
        "importing typer and rich",
        timed(*HARNESS, "--help", repeats=7).seconds,
        importing("typer, rich"),
        1 / 2,
    )

    floor = importing("duckdb, scipy.stats")
    for command in _ON_SHIPPED:
        ours = timed(*HARNESS, *command.split(), repeats=5).seconds
        yield Line(f"`{command}`", "importing duckdb and scipy.stats", ours, floor, 1 / 2)

    truth = kvasir_files(kvasir, "masks", scratch / "crowd")
    predictions = inputs.predict(truth, scratch / "crowd-maps", native=False, soft=True)
    timed(*HARNESS, "data", "add", "crowd", "--masks", truth)
    evaluate = ["eval", predictions, "-b", "crowd", "--name", "e0"]
    timed(*HARNESS, *evaluate)
    _add_entries(range(1, 5))
    board = ["board", "-b", "crowd"]
    quick: dict[str, Sequence[object]] = {
        "`compare`": ["compare", "e1", "e2"],
        "`board`": board,
        "`eval`, unchanged": evaluate,
    }
    for work, words in quick.items():
        ours = timed(*HARNESS, *words, repeats=5).seconds
        yield Line(
            f"{work}, 5 entries on 1,000 images",
            "importing duckdb and scipy.stats",
            ours,
            floor,
            1 / 2,
        )

    _add_entries(range(5, 50))
    usual = timed(*HARNESS, *board, repeats=3).seconds
    _add_entries(range(50, 500))
    yield Line(
        "`board`, 500 entries", "our 50", timed(*HARNESS, *board, repeats=3).seconds, usual, 1 / 12
    )
    yield _ranking()


def _add_entries(numbers: range) -> None:
    """Synthetic entries: the first one's scores, with noise."""
    results = load_results("crowd", names=["e0"])
    [run] = results.entry("e0").runs
    for number in numbers:
        noise = np.random.default_rng(number).uniform(0.9, 1, len(results.cohort.ids))
        columns = {k: v * noise if k in run.metric_versions else v for k, v in run.columns.items()}
        database.save(
            results.cohort,
            [replace(run, id=f"e{number}", submission=f"e{number}", columns=columns)],
        )


def _ranking() -> Line:
    results = load_results("crowd")
    dice = [entry.matrix("dice")[0] for entry in results.entries]
    start = time.perf_counter()
    rank(results, results.metric())
    middle = time.perf_counter()
    for i, first in enumerate(dice):
        for second in dice[:i]:
            stats.ttest_rel(first, second)
    return Line(
        "Ranking 500 entries, in Python",
        "scipy.stats.ttest_rel on each pair",
        middle - start,
        time.perf_counter() - middle,
        50,
    )
