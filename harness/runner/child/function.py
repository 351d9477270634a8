"""Runs a predict function, which does all the processing itself."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from .messages import Input, ModelError, Spec


class FunctionRunner:
    batch_size = 1

    def __init__(self, predict: Callable[[np.ndarray], Any], spec: Spec) -> None:
        self.predict, self.spec = predict, spec
        self.facts: dict[str, Any] = {}

    def __call__(self, images: Sequence[Input]) -> list[np.ndarray]:
        return [as_array(self.predict(image.pixels)) for image in images]


def as_array(output: Any) -> np.ndarray:
    """Always a copy, since a model may reuse its output's memory."""
    array = np.asarray(output.detach().float().cpu() if hasattr(output, "detach") else output)
    if array.dtype.kind not in "buif":
        raise ModelError(f"An array of numbers must be returned, not {output!r:.80}.")
    return array.astype(bool if array.dtype == bool else np.float32)
