"""Turns AUC and shares within a class into means over all cases, which the one test can take."""

import numpy as np


def placements(positive: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """DeLong's placements: the share of the other class that each case is ranked rightly against.

    Their mean over either class is the AUC.
    """
    result = np.empty(len(positive))
    result[positive] = _share_below(probability[positive], probability[~positive])
    result[~positive] = 1 - _share_below(probability[~positive], probability[positive])
    return result


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    below, up_to = others.searchsorted(values, "left"), others.searchsorted(values, "right")
    return (below + up_to) / (2 * len(others))


def pseudo_values(scores: np.ndarray, *groups: np.ndarray) -> np.ndarray:
    """Jackknife pseudo-values of a statistic that is the mean of `scores` over any one group.

    For AUC these are the placements and both classes; for sensitivity, the right answers and the
    positive cases. Leaving out a case of no group changes nothing.
    """
    value = scores[groups[0]].mean()
    result = np.full(len(scores), value)
    for group in groups:
        result[group] += (scores[group] - value) * (len(scores) - 1) / max(group.sum() - 1, 1)
    return result
