"""Fair, tested comparisons of skin-lesion and polyp segmentation and diagnosis."""

from harness.api import board, cases, compare, evaluate, folds
from harness.core.errors import HarnessError
from harness.core.log import quiet

__all__ = ["HarnessError", "board", "cases", "compare", "evaluate", "folds", "quiet"]
