"""Fair, tested comparisons of skin-lesion and polyp segmentation and diagnosis."""

from harness.api import board, cases, choose, compare, evaluate, folds, report, score
from harness.core.errors import HarnessError
from harness.core.log import quiet

__all__ = ["HarnessError", "board", "cases", "choose", "compare", "evaluate", "folds", "quiet",
           "report", "score"]  # fmt: skip
