"""Fair, tested comparisons of skin-lesion and polyp segmentation and diagnosis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.core.errors import HarnessError

if TYPE_CHECKING:
    from harness.analysis.api import board, compare
    from harness.benchmarks.benchmark import cases
    from harness.evaluation.api import evaluate

__all__ = ["HarnessError", "board", "cases", "compare", "evaluate"]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "board": "analysis.api",
    "cases": "data.benchmark",
    "compare": "analysis.api",
    "evaluate": "evaluation.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(import_module(f"harness.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
