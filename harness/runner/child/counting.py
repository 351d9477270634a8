"""Counts a network's arithmetic while it runs."""

from __future__ import annotations

import sys
from contextlib import ExitStack, contextmanager
from typing import Any, Iterator

from .leniency import replaced


@contextmanager
def flop_counter() -> Iterator[Any]:
    """Torch's own counter, without the seconds that it would spend on importing the compiler.

    Torch wraps the counter to hide it from the compiler, which is needless while that is absent.
    """
    from torch.utils import flop_counter as module  # from torch 2.1

    mode: Any = getattr(module, "_FlopCounterMode", module.FlopCounterMode)
    bare = getattr(mode.__torch_dispatch__, "__wrapped__", None)
    with ExitStack() as stack:
        if bare and "torch._dynamo" not in sys.modules:
            stack.enter_context(replaced(mode, "__torch_dispatch__", bare))
        yield stack.enter_context(module.FlopCounterMode(display=False))
