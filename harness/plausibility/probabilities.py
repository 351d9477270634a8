"""Class probabilities that are inverted, or in each other's columns."""

from collections.abc import Sequence

import numpy as np

from harness.core.errors import listed
from harness.plausibility.suspicion import CLEARLY, Suspicion
from harness.stats.jackknife import placements


def suspect_probabilities(
    classes: Sequence[str], labels: np.ndarray, probabilities: np.ndarray
) -> Suspicion | None:
    """Both arrays are classes × cases."""
    known = [at for at, row in enumerate(labels) if 1 < row.sum() < len(row) - 1]
    # How well each column ranks each class: its AUC, and that less some standard errors.
    auc, least, most = (np.full((len(classes),) * 2, 0.5) for _ in range(3))
    for at in known:
        positive = labels[at] > 0
        margin = CLEARLY * np.sqrt((1 / positive.sum() + 1 / (~positive).sum()) / 12)
        auc[at] = [placements(positive, column)[positive].mean() for column in probabilities]
        least[at], most[at] = auc[at] - margin, auc[at] + margin
    best = auc.argmax(axis=1)
    moved = [
        at for at in known if least[at, best[at]] > 0.5 and auc[at, best[at]] > auc[at, at] + 0.15
    ]
    if moved and sorted(best[moved]) == moved:
        pairs = listed(f"{classes[best[at]]} fits {classes[at]}" for at in moved)
        return Suspicion(f"their columns look swapped: {pairs}", "Name the classes in their order")
    if inverted := [at for at in known if auc[at, at] < 0.35 and most[at, at] < 0.5]:
        at = inverted[0]
        return Suspicion(
            f"those of {classes[at]} look inverted, or are another class's (AUC {auc[at, at]:.2f})",
            "Give the probability that a case has the class",
        )
    return None
