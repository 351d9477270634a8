"""A recipe's optimiser, and its learning rate at each step."""

import math
from typing import Any

import torch
from torch import nn

from harness.training.recipe import Recipe

WARM_UP = 0.1


def build_optimiser(network: nn.Module, recipe: Recipe, fused: bool) -> torch.optim.Optimizer:
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in trainable if p.ndim], "weight_decay": recipe.weight_decay},
        # A lone scalar is a gain, such as ARDT-DenseNet's β, that decay would hold at zero.
        {"params": [p for p in trainable if not p.ndim], "weight_decay": 0},
    ]
    rate = recipe.learning_rate
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, rate, momentum=recipe.momentum, fused=fused or None)
    kind = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
    return kind(groups, rate, betas=(recipe.momentum, 0.999), fused=fused or None)


def restore_optimiser(optimiser: torch.optim.Optimizer, moments: dict[int, Any]) -> None:
    """Takes the moments alone, as they may have been saved in another execution mode."""
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    for parameter, state in optimiser.state.items():
        for name, moment in state.items():
            # Fused kernels walk raw memory, so a moment must be laid out as its parameter is.
            if name != "step" and moment is not None:
                state[name] = torch.empty_like(parameter).copy_(moment)


def learning_rate(recipe: Recipe, step: int, steps_per_epoch: int) -> float:
    """A function of the step alone, which is what lets a run resume anywhere."""
    if recipe.schedule == "steps":
        finished = step // steps_per_epoch
        decays = sum(finished >= epoch for epoch in recipe.decay_after)
        decays += finished // recipe.decay_every if recipe.decay_every else 0
        return recipe.learning_rate * recipe.decay_factor**decays
    done = step / (recipe.epochs * steps_per_epoch)
    if done < WARM_UP:
        return recipe.learning_rate * (1 - 0.96 * _falling(done / WARM_UP))  # up from a 25th
    return recipe.learning_rate * _falling((done - WARM_UP) / (1 - WARM_UP))


def _falling(done: float) -> float:
    return (1 + math.cos(math.pi * done)) / 2
