"""A network with its optimiser: one step of training, and one pass of validation."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from harness.runner.child.processing import named_outputs, normalised, select_output
from harness.training.examples import Batch
from harness.training.execution import Mode
from harness.training.objective import Objective
from harness.training.optimiser import build_optimiser
from harness.training.recipe import Recipe


class Diverged(ArithmeticError):
    """The loss or the weights are no longer finite."""


class Learner:
    def __init__(
        self,
        network: nn.Module,
        objective: Objective,
        recipe: Recipe,
        device: torch.device,
        mode: Mode,
        deep_supervision: bool = False,
    ) -> None:
        self.objective, self.device, self.mode = objective, device, mode
        self.deep_supervision = deep_supervision
        self.network = network.to(device)
        if mode.channels_last:
            self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = build_optimiser(self.network, recipe, mode.fused)
        self.spec = objective.model.model_dump()

    def step(self, batch: Batch, learning_rate: float) -> Tensor:
        """Updates the weights once. The loss stays on the device, so that nothing waits for it."""
        self.network.train()
        loss = self.loss(batch)
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate
        loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.detach()

    def loss(self, batch: Batch) -> Tensor:
        output, targets = self._forward(batch)
        if self.deep_supervision and isinstance(output, tuple | list):
            predictions = [each for _, each in named_outputs(output)]
        else:
            predictions = [select_output(output, self.objective.model.select)]
        return torch.stack([self.objective.loss(each, targets) for each in predictions]).mean()

    @torch.no_grad()
    def validate(self, batches: Iterable[Batch]) -> float | None:
        self.network.eval()
        measures = [
            self.objective.measure(select_output(output, self.objective.model.select), targets)
            for output, targets in map(self._forward, batches)
        ]
        return self.objective.score(torch.cat(measures))

    def weights(self) -> dict[str, Tensor]:
        """A copy on the CPU, in which no two tensors share memory, as safetensors requires."""
        if not all(parameter.isfinite().all() for parameter in self.network.parameters()):
            raise Diverged("the weights are no longer finite")
        return {
            name: value.cpu().clone(memory_format=torch.contiguous_format)
            for name, value in self.network.state_dict().items()
        }

    def _forward(self, batch: Batch) -> tuple[object, Tensor]:
        pixels, targets = (self._tensor(array) for array in batch)
        images = normalised(pixels, self.spec)
        with self.mode.autocast(self.device):
            return self.network(images.contiguous(memory_format=self.mode.memory_format)), targets

    def _tensor(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.type == "cuda":  # only a copy from pinned memory does not wait for the GPU
            return tensor.pin_memory().to(self.device, non_blocking=True).float()
        return tensor.to(self.device).float()
