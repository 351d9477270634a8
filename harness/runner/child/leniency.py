"""Lets research code run that was written for its authors' machine: their GPU, and their files."""

from __future__ import annotations

import gc
import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Iterator

import torch
from torch import nn

from .messages import ModelError


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def cuda_optional(device: str = "cpu") -> Iterator[None]:
    """Within this, `.cuda()` and `.to("cuda")` lead to the device, and files load on the CPU."""
    load, move = torch.load, nn.Module.to

    def load_on_cpu(file: Any, *_: Any, **options: Any) -> Any:
        return load(file, **{**options, "map_location": "cpu"})

    def to(module: nn.Module, *args: Any, **options: Any) -> nn.Module:
        named = bool(args) and isinstance(args[0], (str, torch.device)) and "cuda" in str(args[0])
        args = (device, *args[1:]) if named else args
        return move(module, *args, **options)

    with ExitStack() as stack:
        stack.enter_context(replaced(torch.Tensor, "cuda", lambda x, *_, **__: x.to(device)))
        stack.enter_context(replaced(nn.Module, "to", to))
        stack.enter_context(replaced(torch, "load", load_on_cpu))
        yield


class _Nothing(dict):  # type: ignore[type-arg]
    """Stands for a checkpoint that is not there, however it is indexed."""

    def __missing__(self, key: object) -> _Nothing:
        return self


@contextmanager
def files_optional(absent: list[str]) -> Iterator[None]:
    """Within this, a checkpoint that is not on disk is not downloaded, and loads nothing."""
    load, load_state = torch.load, nn.Module.load_state_dict

    def load_if_there(file: Any, *args: Any, **options: Any) -> Any:
        if isinstance(file, (str, os.PathLike)) and not os.access(file, os.R_OK):
            absent.append(Path(file).name)
            return _Nothing()
        return load(file, *args, **options)

    def load_what_there_is(module: nn.Module, state: Any, *args: Any, **options: Any) -> Any:
        if absent:
            return load_state(module, state, strict=False)
        return load_state(module, state, *args, **options)

    with ExitStack() as stack:
        stack.enter_context(replaced(torch, "load", load_if_there))
        stack.enter_context(replaced(nn.Module, "load_state_dict", load_what_there_is))
        stack.enter_context(replaced(torch.hub, "download_url_to_file", lambda *_, **__: None))
        yield


def forbid_unloaded_layers(model: nn.Module, absent: str) -> None:
    """A layer outside the model's state may still be random, once a file has been skipped.

    Such layers are often frozen ones in a plain list, or else a backbone's head that is never run.
    """

    def refuse(*_: Any) -> None:
        raise ModelError(
            f"Its code loads {absent}, which `weights` does not replace. Put that file in the "
            "submission's folder, or in one that `include` names."
        )

    loaded = {each.data_ptr() for each in model.state_dict().values() if torch.is_tensor(each)}
    for layer in (each for each in gc.get_objects() if issubclass(type(each), nn.Module)):
        if any(each.data_ptr() not in loaded for each in layer.parameters(recurse=False)):
            layer.register_forward_pre_hook(refuse)
