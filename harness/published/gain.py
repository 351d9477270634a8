"""Whether a printed gain could be significant.

With both means, both SDs over images and n, a paired t-test lacks only the correlation between
the two models' scores on the same images.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from scipy import special

from harness.core.errors import HarnessError
from harness.metrics.formatting import p_value
from harness.metrics.testable import FEWEST_UNITS
from harness.published.printed import Printed
from harness.stats.mean_test import ALPHA, POWER
from harness.stats.sides import TINY

PLAUSIBLE = (0.60, 0.88)
"""The correlations of per-image Dice and Jaccard between real models; see docs/published.md."""
_SMALLEST_OVER_IMAGES = 0.02
_SMALLEST_EFFECT = 0.003  # a smaller one takes about a million images

Outcome = Literal["significant", "depends", "not significant"]


@dataclass(frozen=True)
class Gain:
    difference: float
    sds: tuple[float, float]
    n: int
    correlations: tuple[float, float] = PLAUSIBLE

    def effect_size(self, correlation: float) -> float:
        """The difference, in SDs of the per-image differences."""
        a, b = self.sds
        sd = math.sqrt((a - b) ** 2 + 2 * (1 - correlation) * a * b)
        return abs(self.difference) / max(sd, TINY)

    def p(self, correlation: float) -> float:
        t = self.effect_size(correlation) * math.sqrt(self.n)
        return float(2 * special.stdtr(self.n - 1, -t))

    @property
    def images_needed(self) -> int | None:
        """To find a true gain of this size with 80 % power, at the higher correlation."""
        from statsmodels.stats.power import TTestPower

        size = self.effect_size(self.correlations[1])
        if self.verdict != "not significant" or size < _SMALLEST_EFFECT:
            return None
        return math.ceil(TTestPower().solve_power(size, alpha=ALPHA, power=POWER))

    @property
    def needed(self) -> float | None:
        """The correlation above which the gain is significant; None if no correlation will do."""
        a, b = self.sds
        most = self.n * (self.difference / special.stdtrit(self.n - 1, 1 - ALPHA / 2)) ** 2
        least = float(1 - (most - (a - b) ** 2) / (2 * a * b))
        return max(least, -1.0) if least < 1 else None

    @property
    def verdict(self) -> Outcome:
        worst, best = (self.p(correlation) < ALPHA for correlation in self.correlations)
        return "significant" if worst else "depends" if best else "not significant"

    @property
    def sentence(self) -> str:
        low, high = self.correlations
        outcome = {
            "significant": "would be significant at every",
            "depends": "could be significant, but not at every",
            "not significant": "would not be significant at any",
        }[self.verdict]
        needs = "No correlation would make it significant."
        if self.needed == -1:
            needs = "It is significant whatever the correlation."
        elif self.needed is not None:
            needs = f"It needs a correlation above {self.needed:.3f}."
        if images := self.images_needed:
            needs += f" Finding it with 80 % power would take at least {images:,} images."
        return (
            f"A difference of {100 * self.difference:+.2f} points on {self.n:,} images {outcome} "
            f"correlation between the two models from {low:.2f} (p {_is(self.p(low))}) to "
            f"{high:.2f} (p {_is(self.p(high))}). {needs}"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "difference": self.difference,
            "n": self.n,
            "correlations": list(self.correlations),
            "p": [self.p(correlation) for correlation in self.correlations],
            "correlation_needed": self.needed,
            "images_needed": self.images_needed,
            "verdict": self.verdict,
        }


def _is(p: float) -> str:
    return f"= {p_value(p)}".replace("= <", "<")


def claimed_gain(
    a: Printed, b: Printed, n: int, correlations: tuple[float, float] = PLAUSIBLE
) -> tuple[Gain, list[str]]:
    """A minus B as printed, and what limits the answer."""
    if not (a.sd and b.sd and a.sd.value and b.sd.value):
        raise HarnessError("Both SDs must be above 0. Give the SD of each score over images.")
    if n < FEWEST_UNITS:
        raise HarnessError(f"n is the number of test images, and must be {FEWEST_UNITS} or more.")
    if max(a.sd.low, b.sd.low) ** 2 > Fraction(n, 4 * (n - 1)):
        raise HarnessError("An SD is larger than scores can have. Give it in the unit of its mean.")
    if not -1 <= correlations[0] <= correlations[1] <= 1:
        raise HarnessError("Give the lower correlation first, and both between -1 and 1.")

    def gain(difference: Fraction, *sds: Fraction) -> Gain:
        return Gain(float(difference), (float(sds[0]), float(sds[1])), n, correlations)

    printed = gain(a.value - b.value, a.sd.value, b.sd.value)
    size, slack = abs(a.value - b.value), (a.step + b.step) / 2
    extremes = [
        gain(size + slack, a.sd.low, b.sd.low),
        gain(max(size - slack, Fraction()), a.sd.high, b.sd.high),
    ]
    notes = ["This is about two sets of weights: it leaves out the noise of training."]
    if any(extreme.verdict != printed.verdict for extreme in extremes):
        notes.append("The digits lost in rounding could change this answer.")
    if min(printed.sds) < _SMALLEST_OVER_IMAGES:
        notes.append(
            "An SD this small is usually over seeds or folds, or in another unit than the mean. "
            "The answer holds only for SDs over images."
        )
    return printed, notes
