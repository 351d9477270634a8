"""Tells whether a network's weights are random, which is never worth scoring."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from .importing import build_model
from .messages import Spec


class _HalvedDraws(TorchDispatchMode):
    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        drawn = torch.Tag.nondeterministic_seeded in op.tags and torch.is_tensor(result)
        return result.mul_(0.5) if drawn and result.is_floating_point() else result


def has_random_weights(model: nn.Module, spec: Spec) -> bool:
    """The code may load weights itself. So build it again with every random draw halved: whatever
    seed it sets, only loaded weights come out the same."""
    if next(model.parameters(), None) is None:
        return False
    # A network that is made while its module is imported must be made again too.
    own = {
        name: sys.modules.pop(name)
        for name, module in list(sys.modules.items())
        if _is_from(getattr(module, "__dict__", {}).get("__file__"), spec["folders"])
    }
    try:
        with _HalvedDraws():
            again = build_model(spec)
    except Exception:  # some modules cannot be imported twice
        sys.modules.update(own)
        with _HalvedDraws():
            again = build_model(spec)
    sys.modules.update(own)
    return not all(map(torch.equal, model.parameters(), again.parameters()))


def _is_from(file: str | None, folders: list[str]) -> bool:
    inside = isinstance(file, str) and file.startswith(tuple(f + os.sep for f in folders))
    return (
        inside
        and "site-packages" not in str(file)
        and Path(str(file)).parent != Path(__file__).parent
    )
