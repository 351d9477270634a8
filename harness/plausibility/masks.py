"""Masks that are inverted, on another scale, drawn as figures or out of place."""

from collections.abc import Sequence

import numpy as np

from harness.core.errors import listed
from harness.plausibility.placement import FIGURE, WHOLE, Sketch, suspect_placement
from harness.plausibility.suspicion import Suspicion

MOST_SKETCHES = 100


def suspect_masks(
    ids: Sequence[str],
    mcc: np.ndarray,
    sketches: Sequence[Sketch],
    histograms: np.ndarray | None,
    by_position: bool = False,
) -> Suspicion | None:
    return (
        _figures([each for each in sketches if each.is_resized])
        or _inverted(ids, mcc, sketches)
        or suspect_placement(sketches)
        or _other_scale(histograms)
        or (_shuffled(sketches) if by_position else None)
    )


def _figures(sketches: Sequence[Sketch]) -> Suspicion | None:
    def is_dark_rectangle_on_white(pixels: np.ndarray) -> bool:
        rows, columns = (np.flatnonzero(~pixels.all(axis)) for axis in (1, 0))
        if not rows.size or not _edge(pixels).all():
            return False
        inner = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return 4 * inner.size > pixels.size and _edge(inner).mean() < 0.25

    figures = sum(is_dark_rectangle_on_white(each.predicted) for each in sketches)
    return FIGURE if 4 * figures > len(sketches) else None


def _edge(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _inverted(ids: Sequence[str], mcc: np.ndarray, sketches: Sequence[Sketch]) -> Suspicion | None:
    opposite, poor = mcc < -0.6, (mcc >= -0.6) & (mcc < -0.2)
    # A bad model fails by degrees, whereas inverted files lie apart from the rest.
    apart = opposite.sum() > 2 * poor.sum() and np.median(np.abs(mcc)) > 0.6
    framed = np.median([_edge(each.predicted).mean() for each in sketches] or [0]) > 0.99
    if apart and (mcc > 0.6).sum() > len(mcc) / 10:
        some = [ids[at] for at in np.flatnonzero(opposite)]
        return Suspicion(
            f"some look inverted, with a dark lesion on a light ground: {listed(some, 4)}",
            "Save them all in the same way",
        )
    if np.median(mcc) < (-0.2 if framed else -0.6):
        return Suspicion(
            "they look inverted, with a dark lesion on a light ground",
            "The lesion must be the higher value, and the second of two channels",
            "--invert",
        )
    return None


def _other_scale(histograms: np.ndarray | None) -> Suspicion | None:
    """Soft maps that never come near certainty, and would do far better at another threshold."""
    if histograms is None:
        return None
    used = np.flatnonzero(histograms.any(axis=(0, 1)))
    if used[-1] >= 200 and used[0] <= 100:
        return None
    above = histograms.sum(axis=0, dtype=float)[:, ::-1].cumsum(axis=1)[:, ::-1]
    dice = 2 * above[1] / np.maximum(above[0] + above[1] + above[1, 0], 1)
    if dice.max() < max(0.6, dice[129] + 0.1):
        return None
    finding = f"their values lie between {used[0] / 255:.2f} and {used[-1] / 255:.2f} only"
    if used[0] > 100:
        return Suspicion(finding, "Check for a second sigmoid or softmax")
    return Suspicion(finding, "Save probabilities from 0 to 1, or give --scale")


def _shuffled(sketches: Sequence[Sketch]) -> Suspicion | None:
    """Masks that fit their own images little better than any others, though a pairing does."""
    from scipy.optimize import linear_sum_assignment

    truth = np.stack([each.truth.ravel() for each in sketches]).astype(np.float32)
    predicted = np.stack([each.within(WHOLE).ravel() for each in sketches]).astype(np.float32)
    dice = 2 * truth @ predicted.T / np.maximum(truth.sum(1)[:, None] + predicted.sum(1), 1)
    chance, best = dice.mean(), dice[linear_sum_assignment(dice, maximize=True)].mean()
    if best - chance > 0.1 and dice.diagonal().mean() - chance < (best - chance) / 2:
        return Suspicion("they seem to belong to other images", "List the IDs in the array's order")
    return None
