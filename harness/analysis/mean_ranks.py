"""Mean rank across benchmarks."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from harness.analysis.board import Board
from harness.stats.bootstrap import competition_ranks


@dataclass(frozen=True)
class AcrossRow:
    submission: str
    mean_rank: float
    ranks: dict[str, float]
    """By benchmark, among the entries that are ranked on all of them. Ties share their mean."""


@dataclass(frozen=True)
class Across:
    boards: list[Board]
    rows: list[AcrossRow]
    left_out: dict[str, list[str]]
    """The other entries, each with the benchmarks on which it has no rank."""

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(row) for row in self.rows]


def mean_ranks(boards: Sequence[Board]) -> Across:
    """Ranks are taken afresh among the common entries, so a crowded board weighs no more."""
    ranked = {
        board.cohort.benchmark: {row.submission: row.rank for row in board if row.rank}
        for board in boards
    }
    everyone = sorted({row.submission for board in boards for row in board})
    missing = {name: [b for b in ranked if name not in ranked[b]] for name in everyone}
    common = [name for name in everyone if not missing[name]]

    afresh = {}
    for benchmark, ranks in ranked.items():
        old = np.array([ranks[name] for name in common], dtype=float)
        afresh[benchmark] = (competition_ranks(-old) + len(old) + 1 - competition_ranks(old)) / 2
    rows = []
    for position, name in enumerate(common):
        own = {benchmark: float(new[position]) for benchmark, new in afresh.items()}
        rows.append(AcrossRow(name, sum(own.values()) / len(own), own))
    rows.sort(key=lambda row: row.mean_rank)
    return Across(list(boards), rows, {name: gaps for name, gaps in missing.items() if gaps})
