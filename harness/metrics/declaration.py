"""What a metric declares about itself. Tables, tests and reports all read this."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Metric:
    key: str
    label: str
    definition: str
    empty_rule: str = ""
    """The value where a mask is empty or a denominator is zero."""
    unit: Literal["fraction", "px"] = "fraction"
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    calibrated: bool = False
    """Whether the test holds its error rate on this metric; if not, verdicts say "approximate"."""
    version: int = 1
    """Raised whenever a value could change. Runs of different versions are never compared."""
