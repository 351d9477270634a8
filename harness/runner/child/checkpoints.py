"""Reads weights from checkpoints as training scripts save them."""

from __future__ import annotations

import argparse
import pickle
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from .messages import ModelError

_COUNTERS = ("num_batches_tracked", "total_ops", "total_params")  # the last two are a profiler's


def load_weights(
    model: nn.Module, path: Path, prefix: str | None = None, isolated: bool = False
) -> None:
    """Loads every tensor of the model from a checkpoint, however that nests and prefixes them."""
    stored = dict(_tensors(read_checkpoint(path, isolated)))
    names = {key.replace("_orig_mod.", ""): key for key in model.state_dict()}
    needed = [key for key in names if not key.endswith(_COUNTERS)]
    if prefix is None:
        prefixes = {
            key[: -len(name)] for name in needed[:3] for key in stored if key.endswith(name)
        }
        lacking = {p: sum(p + name not in stored for name in needed) for p in sorted(prefixes)}
        if len(complete := [p for p in lacking if not lacking[p]]) > 1:
            raise ModelError(
                f"{path.name} holds several sets of weights that fit: {complete}. "
                "Choose one with `weights_prefix`."
            )
        prefix = min(lacking, key=lacking.__getitem__, default="")
    found = {key[len(prefix) :]: value for key, value in stored.items() if key.startswith(prefix)}
    missing = [name for name in needed if name not in found]
    unexpected = [key for key in found if key not in names and not key.endswith(_COUNTERS)]
    try:
        if missing or unexpected:
            raise RuntimeError(
                f"{len(missing)} keys are missing {missing[:3]} and {len(unexpected)} unexpected "
                f"{unexpected[:3]}"
            )
        model.load_state_dict(
            {names[key]: found[key] for key in found if key in names}, strict=False
        )
    except RuntimeError as error:
        raise ModelError(
            f"{path.name} does not fit the model: {str(error)[:600]}. "
            "Build exactly the network that was trained."
        ) from None


def read_checkpoint(path: Path, isolated: bool) -> object:
    """A pickle can run any code, so only an isolated process reads more than plain data."""
    try:
        if path.suffix.lower() == ".safetensors":
            from safetensors.torch import load_file

            return load_file(path)
        if isolated:
            return torch.load(path, map_location="cpu", weights_only=False)
        with _plain_data():
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        if isolated or not isinstance(error, pickle.UnpicklingError):
            raise ModelError(f"{path.name} cannot be read: {error!r:.300}") from None
        cause = next((line for line in str(error).splitlines() if "Unsupported" in line), "")
        raise ModelError(
            f"{path.name} is damaged, or holds Python objects that could run code, such as a whole "
            f"module. Those are read only in isolation: {cause.strip()[:160]}\n"
            "Save the weights alone: torch.save(model.state_dict(), 'weights.pt')."
        ) from None


def _plain_data() -> Any:
    """Allows what scripts keep beside their weights: options, and NumPy's numbers."""
    if not hasattr(torch.serialization, "safe_globals"):  # before torch 2.5
        return nullcontext()
    makers: list[Any] = [np.float64(0).__reduce__()[0], np.empty(0).__reduce__()[0]]
    types = [type(np.dtype(code)) for code in "?bBhilqefd"]
    # NumPy 2 moved those functions, and files name them by their old place too.
    moved = [(each, f"numpy.core.multiarray.{each.__name__}") for each in makers]
    known: list[Any] = [argparse.Namespace, np.ndarray, np.dtype, *makers, *types]
    return torch.serialization.safe_globals(known + (moved if torch.__version__ >= "2.6" else []))


def _tensors(value: object, path: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield path[:-1].replace("_orig_mod.", ""), value
    elif isinstance(value, nn.Module):
        yield from _tensors(value.state_dict(), path)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _tensors(item, f"{path}{key}.")
