"""What passes between the harness and a model's process."""

from __future__ import annotations

import json
from typing import IO, Any, Mapping, NamedTuple

import numpy as np

Spec = Mapping[str, Any]
"""The manifest's [model] table, with `folders` (the submission's, then the included) added."""


class Input(NamedTuple):
    pixels: np.ndarray
    """H × W × 3 RGB, from 0 to 255."""
    native: tuple[int, ...]
    """The height and width of the photograph."""


class ModelError(Exception):
    """A fault whose message says it all, so that no traceback is needed."""


class Untrained(ModelError):
    pass


def send(stream: IO[bytes], message: Mapping[str, Any], array: np.ndarray | None = None) -> None:
    """One line of JSON, then the array that it describes."""
    if array is not None:
        message = {**message, "shape": array.shape, "type": array.dtype.name}
    stream.write(json.dumps(message).encode() + b"\n")
    if array is not None:
        stream.write(array.tobytes())
    stream.flush()
