"""Which device a network runs on, and the settings under which its arithmetic is exact."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from typing import Iterator

import torch

from .leniency import replaced
from .messages import ModelError


def choose_device(name: str, gpu: str | None = None) -> torch.device:
    """`gpu` describes one that the system has. It is not passed over in silence."""
    kind = name.partition(":")[0]
    if kind == "cuda" or (name == "auto" and (gpu or torch.cuda.is_available())):
        name = "cuda" if name == "auto" else name
        if cause := why_no_cuda(name):
            there = f"This machine has a GPU ({gpu}), but" if gpu else "The device is CUDA, but"
            raise ModelError(
                f"{there} {cause}. Run `harness doctor` for the remedy, or give --device cpu."
            )
        return torch.device(name)
    has_mps = torch.backends.mps.is_available()
    if kind == "mps" and not has_mps:
        raise ModelError("There is no device 'mps' here. Use --device cpu, or leave it out.")
    return torch.device("mps" if has_mps and kind != "cpu" else "cpu")


def why_no_cuda(name: str = "cuda") -> str | None:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        torch.ones(1, device=name).add(1).item()  # a GPU may be found, and too old for any kernel
    except Exception as error:
        return f"torch {torch.__version__} cannot use it: {str(error).splitlines()[0].rstrip('.')}"
    return None


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """Float32 means float32, and kernels repeat their results. The settings are put back after."""
    backends = torch.backends
    settings: list[tuple[object, str, object]] = [
        (backends.cudnn, "deterministic", True),
        (backends.cudnn, "benchmark", False),
    ]
    if hasattr(backends, "fp32_precision"):  # from torch 2.9, where it overrules `allow_tf32`
        kinds = [(each.conv, each.rnn) for each in (backends.cudnn, backends.mkldnn)]  # type: ignore[attr-defined]
        owners = [backends.cuda.matmul, backends.mkldnn.matmul, *kinds[0], *kinds[1]]  # type: ignore[attr-defined]
        lowered = [each for each in owners if each.fp32_precision not in ("ieee", "none")]
        settings += [(each, "fp32_precision", "ieee") for each in lowered]
    else:
        settings += [(each, "allow_tf32", False) for each in (backends.cudnn, backends.cuda.matmul)]
    with ExitStack() as stack:
        for setting in settings:
            stack.enter_context(replaced(*setting))
        yield
