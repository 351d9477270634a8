"""How often each entry would take each rank, with other images and other seeds."""

from dataclasses import dataclass

import numpy as np

from harness.analysis.board import Board
from harness.stats.bootstrap import rank_shares, resamples


@dataclass(frozen=True)
class Stability:
    names: list[str]
    """The ranked entries, best first; none where there are too few cases to resample."""
    shares: np.ndarray
    """Entries × ranks. Each row adds up to 1."""

    def to_json(self) -> dict[str, list[float]]:
        return dict(zip(self.names, self.shares.tolist(), strict=True))


def rank_stability(board: Board) -> Stability:
    ranked = [row for row in board if row.rank]
    if not ranked or board.ranking.untested:
        return Stability([], np.zeros((0, 0)))
    sign = 1 if board.metric.higher_is_better else -1
    blocks = [
        [[board.metric.resampled(run.columns, counts) for run in row.entry.runs] for row in ranked]
        for counts in resamples(len(board.cohort.ids), board.cohort.patients)
    ]
    scores = [sign * np.hstack(parts) for parts in zip(*blocks, strict=True)]
    defined = np.isfinite(np.concatenate(scores)).all(axis=0)  # a resample may lose a whole class
    scores = [each[:, defined] for each in scores]
    return Stability([row.submission for row in ranked], rank_shares(scores))
