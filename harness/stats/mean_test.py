"""The one test: a paired t-test whose variance counts training seeds as well as images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from harness.stats.sides import TINY, Side

ALPHA = 0.05
POWER = 0.8
FEWEST_DIFFERENCES = 6
"""With five, even a clean sweep has a two-sided probability above 5 %."""
SEEDS_TO_LEND = 3

Numbers = float | np.ndarray


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float
    df: float
    p: float
    """Two-sided, against a value of zero."""

    def interval(self, level: float = 1 - ALPHA) -> tuple[float, float]:
        half = float(special.stdtrit(self.df, (1 + level) / 2)) * self.se
        return self.value - half, self.value + half

    def logit_interval(self) -> tuple[float, float] | None:
        """For a value between 0 and 1, whose error is lopsided near the ends."""
        if not TINY < self.value < 1 - TINY:
            return None
        half = (self.interval()[1] - self.value) / (self.value * (1 - self.value))
        low, high = special.expit(special.logit(self.value) + np.array([-half, half]))
        return float(low), float(high)

    def detectable(self) -> float:
        """The smallest true difference that would be found with 80 % power."""
        critical = special.stdtrit(self.df, 1 - ALPHA / 2)
        return float(special.nctdtrinc(self.df, 1 - POWER, critical)) * self.se


def measures_training_noise(seeds_a: int, seeds_b: int) -> bool:
    return min(seeds_a, seeds_b) > 1 or max(seeds_a, seeds_b) >= SEEDS_TO_LEND


def difference(a: Side, b: Side) -> Estimate:
    """A minus B, on the same two or more units."""
    few, many = sorted((a, b), key=lambda side: side.seeds)
    if few.seeds == 1 and many.seeds >= SEEDS_TO_LEND:
        # One run cannot show its own training noise, so it is taken to have the other side's.
        residuals = (1 + many.seeds) * _residuals(many)
        seed_terms = [((1 + many.seeds) * many.seed_variance, many.seeds - 1)]
    else:
        residuals = _residuals(a) + _residuals(b)
        seed_terms = [(side.seed_variance, side.seeds - 1) for side in (a, b)]
    return _estimate(a.value - b.value, _paired(a, b), residuals, seed_terms, a)


def difference_with_noise(a: Side, b: Side, others: Sequence[Side]) -> Estimate:
    """A minus B for two single runs, each taken to vary between seeds as the others do."""
    df = sum(side.seeds - 1 for side in others)
    weights = np.array([side.seeds * (side.seeds - 1) / df for side in others])
    seed_variance = float(weights @ [side.seed_variance for side in others])
    residuals = weights @ [_residuals(side) for side in others]
    return _estimate(a.value - b.value, _paired(a, b), 2 * residuals, [(2 * seed_variance, df)], a)


def mean(side: Side) -> Estimate:
    """One entry's own mean, on two or more units."""
    variances = [float(part.deviations @ part.deviations) for part in side.parts]
    seed_terms = [(side.seed_variance, side.seeds - 1)]
    return _estimate(side.value, variances, _residuals(side), seed_terms, side)


def _residuals(side: Side) -> np.ndarray:
    return np.array([part.residual_variance for part in side.parts])


def _paired(a: Side, b: Side) -> list[float]:
    gaps = (x.deviations - y.deviations for x, y in zip(a.parts, b.parts, strict=True))
    return [float(gap @ gap) for gap in gaps]


def _estimate(
    value: float,
    variances: list[float],
    residuals: np.ndarray,
    seed_terms: list[tuple[float, int]],
    like: Side,
) -> Estimate:
    se, df, p = t_test(value, list(zip(variances, residuals, strict=True)), seed_terms, like)
    return Estimate(value, float(se), float(df), float(p))


def t_test(
    value: Numbers,
    image_terms: Sequence[tuple[Numbers, Numbers]],
    seed_terms: Sequence[tuple[Numbers, int]],
    like: Side,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standard error, degrees of freedom and p, for one pair or an array of pairs.

    An image term is one test set's paired variance and its residual. A seed term is a variance with
    its degrees of freedom. `like` is any of the sides.
    """
    image_df, paired = sum(part.df for part in like.parts), sum(each for each, _ in image_terms)
    terms: list[tuple[Numbers, float]] = [
        (np.maximum(each - residual, 0), part.df)
        for (each, residual), part in zip(image_terms, like.parts, strict=True)
    ]
    terms += seed_terms
    variance = sum(term for term, _ in terms)
    noise = sum(term**2 / df for term, df in terms if df)
    flat = np.less(variance, TINY**2)
    se = np.sqrt(np.where(flat, paired, variance))
    df = np.minimum(np.where(flat, image_df, variance**2 / np.where(flat, 1, noise)), like.max_df)
    p = 2 * special.stdtr(df, -np.abs(value) / np.maximum(se, TINY))
    # Equal differences have no variance to divide by; the sign test still has an answer.
    sign_test = np.where(np.abs(value) < TINY, 1.0, 2.0**-image_df)
    return se, df, np.where(se < TINY, sign_test, p)
