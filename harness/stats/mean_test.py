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
        residual = (1 + many.seeds) * many.residual_variance
        seed_terms = [((1 + many.seeds) * many.seed_variance, many.seeds - 1)]
    else:
        residual = a.residual_variance + b.residual_variance
        seed_terms = [(side.seed_variance, side.seeds - 1) for side in (a, b)]
    return _estimate(a.value - b.value, a.deviations - b.deviations, residual, seed_terms, a)


def difference_with_noise(a: Side, b: Side, others: Sequence[Side]) -> Estimate:
    """A minus B for two single runs, each taken to vary between seeds as the others do."""
    df = sum(side.seeds - 1 for side in others)
    weights = np.array([side.seeds * (side.seeds - 1) / df for side in others])
    seed_variance = float(weights @ [side.seed_variance for side in others])
    residual = float(weights @ [side.residual_variance for side in others])
    deviations = a.deviations - b.deviations
    return _estimate(a.value - b.value, deviations, 2 * residual, [(2 * seed_variance, df)], a)


def mean(side: Side) -> Estimate:
    """One entry's own mean, on two or more units."""
    seed_terms = [(side.seed_variance, side.seeds - 1)]
    return _estimate(side.value, side.deviations, side.residual_variance, seed_terms, side)


def _estimate(
    value: float,
    deviations: np.ndarray,
    residual: float,
    seed_terms: list[tuple[float, int]],
    like: Side,
) -> Estimate:
    se, df, p = t_test(value, float(deviations @ deviations), residual, seed_terms, like)
    return Estimate(value, float(se), float(df), float(p))


def t_test(
    value: Numbers,
    paired_variance: Numbers,
    residual: Numbers,
    seed_terms: Sequence[tuple[Numbers, int]],
    like: Side,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standard error, degrees of freedom and p, for one pair or an array of pairs.

    Each seed term is a variance with its degrees of freedom; `like` is any of the sides.
    """
    image_df = like.units - 1
    terms = [(np.maximum(paired_variance - residual, 0), image_df), *seed_terms]
    variance = sum(term for term, _ in terms)
    noise = sum(term**2 / df for term, df in terms if df)
    flat = variance < TINY**2
    se = np.sqrt(np.where(flat, paired_variance, variance))
    df = np.minimum(np.where(flat, image_df, variance**2 / np.where(flat, 1, noise)), like.max_df)
    p = 2 * special.stdtr(df, -np.abs(value) / np.maximum(se, TINY))
    # Equal differences have no variance to divide by; the sign test still has an answer.
    sign_test = np.where(np.abs(value) < TINY, 1.0, 2.0**-image_df)
    return se, df, np.where(se < TINY, sign_test, p)
