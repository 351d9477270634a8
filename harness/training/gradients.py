"""Checks a fast mode's gradient against plain float32's.

Some kernels are wrong only in one layout or precision, and raise no error. A network trained with
them merely learns less, which nothing else would show.
"""

import copy
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from harness.runner.child.devices import exact_arithmetic
from harness.training.examples import Batch
from harness.training.execution import Mode
from harness.training.learner import Learner

LEAST_COSINE = 0.99
_LEAST_COSINE_IN_BFLOAT16 = 0.3  # rounding alone takes a deep, untrained network well below 1


class WrongGradient(ArithmeticError):
    pass


def check_gradient(learner: Learner, batch: Batch) -> None:
    """The layout is checked in float32 too, where rounding cannot hide a fault."""
    if (mode := learner.mode) == Mode():
        return
    plain = gradient(learner, batch, learner.device, Mode())
    trials = {mode: _LEAST_COSINE_IN_BFLOAT16} if mode.bfloat16 else {}
    trials |= {replace(mode, bfloat16=False): LEAST_COSINE} if mode.channels_last else {}
    for trial, least in trials.items():
        if not (found := cosine(plain, gradient(learner, batch, learner.device, trial))) >= least:
            raise WrongGradient(f"its gradient has a cosine of {found:.2f} with the true one")


def gradient(learner: Learner, batch: Batch, device: torch.device, mode: Mode) -> Tensor:
    """That of a copy of the network, with nothing random in it."""
    twin = copy.copy(learner)
    twin.device, twin.mode = device, mode
    twin.network = copy.deepcopy(learner.network).to(device)
    for parameter in (each for each in twin.network.parameters() if each.ndim == 4):
        parameter.data = parameter.data.clone(memory_format=mode.memory_format)
    twin.network.eval()
    for layer in twin.network.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.train()
    torch.manual_seed(0)
    with exact_arithmetic():
        twin.loss(batch).backward()
    found = [each.grad for each in twin.network.parameters() if each.grad is not None]
    return torch.cat([each.flatten().cpu() for each in found]).double()


def cosine(first: Tensor, second: Tensor) -> float:
    if not first.any() and not second.any():
        return 1
    return float(functional.cosine_similarity(first, second, dim=0, eps=1e-300))
