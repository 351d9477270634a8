"""What happens to a batch just before a network, and just after. Training shares it."""

from __future__ import annotations

from functools import lru_cache, reduce
from typing import Any, Callable, Iterator, Mapping, Sequence

import torch
from torch import Tensor

from .messages import ModelError, Spec

_AXES = {"horizontal": -1, "vertical": -2}


def normalised(pixels: Tensor, spec: Spec) -> Tensor:
    """From N × H × W × 3 RGB between 0 and 255, to the network's N × 3 × H × W."""
    pixels = pixels.flip(-1) if spec["channels"] == "bgr" else pixels
    mean, std = (_constant(tuple(spec[key]), pixels.device) for key in ("mean", "std"))
    return ((pixels / 255 - mean) / std).permute(0, 3, 1, 2)


@lru_cache(maxsize=32)
def _constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """Kept, since copying it to a GPU would wait for all that is queued there."""
    return torch.tensor(values, dtype=torch.float32, device=device)


def over_flips(run: Callable[[Tensor], Tensor], batch: Tensor, spec: Spec) -> Tensor:
    """The mean output for the batch and for each combination of the flips."""
    views: list[list[int]] = [[]]
    for name in dict.fromkeys(spec["flips"]):
        views += [[*axes, _AXES[name]] for axes in views]
    total = run(batch)
    for axes in views[1:]:
        total = total.clone()  # a model may reuse its output's memory
        output = run(batch.flip(axes))
        total += output if spec["classes"] else output.flip(axes)
    return total / len(views) if views[1:] else total


def select_output(output: Any, select: int | str | Sequence[int | str] | None) -> Tensor:
    """The tensor to score out of nested tuples and dictionaries, or the sum of several."""
    if isinstance(output, Tensor) and not isinstance(select, (list, tuple)):
        if select is not None and output.ndim == 4 and output.shape[1] > 1:
            raise ModelError(
                "The model has one output, and `select` does not choose a channel. Remove it if "
                "the channels are background and lesion, or else pick one in `postprocess`."
            )
        return output
    found = dict(named_outputs(output))
    if not found:
        raise ModelError(f"The model must return a tensor, not {type(output).__name__}.")
    try:
        if select is None:
            [only] = found.values()
            return only
        chosen: Any = select if isinstance(select, (list, tuple)) else [select]
        return reduce(torch.add, (_at(output, key, found) for key in chosen))
    except (LookupError, TypeError, ValueError):
        names = [int(name) if name.isdecimal() else name for name in found]
        raise ModelError(
            f"The model's outputs are {names}. Under [model], set `select` to one of them, or to a "
            "list of those whose sum is scored."
        ) from None


def _at(output: Any, key: int | str, found: Mapping[str, Tensor]) -> Tensor:
    if isinstance(key, str) or str(key) in found:
        return found[str(key)]
    items = [] if isinstance(output, Tensor) else output
    chosen = list(items.values() if isinstance(items, Mapping) else items)[key]
    if not isinstance(chosen, Tensor):
        raise TypeError
    return chosen


def named_outputs(output: Any, path: str = "") -> Iterator[tuple[str, Tensor]]:
    """Each tensor with its place, such as "0.3" for the fourth in the first tuple."""
    if isinstance(output, Tensor):
        yield path[1:], output
    elif isinstance(output, (Mapping, tuple, list)):
        for key, item in output.items() if isinstance(output, Mapping) else enumerate(output):
            yield from named_outputs(item, f"{path}.{key}")


def one_of_batch(output: Any, position: int) -> Any:
    """What the model would have returned for that image alone."""
    if isinstance(output, Tensor):
        return output[position : position + 1] if output.ndim else output
    if isinstance(output, Mapping):
        return {key: one_of_batch(item, position) for key, item in output.items()}
    if isinstance(output, (tuple, list)):
        items = [one_of_batch(item, position) for item in output]
        return output._make(items) if hasattr(output, "_make") else type(output)(items)  # type: ignore[union-attr]
    return output
