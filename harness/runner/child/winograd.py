"""Wide 3 × 3 convolutions with a quarter of the multiplications: Winograd's F(4 × 4, 3 × 3).

PyTorch's direct kernels already run at a CPU's peak rate, so only less arithmetic can be faster.
Tiles and kernels are multiplied as polynomials, by their values at six points (arXiv:1509.09308).
"""

from __future__ import annotations

from typing import ContextManager

import numpy as np
import torch
from torch import Tensor, nn

from .leniency import replaced

_POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)  # which round less than the usual 0, ±1 and ±2

# Below these, the transforms cost more than they save.
_LEAST_CHANNELS = 128
_LEAST_PIXELS = 14 * 14
_TILES_AT_ONCE = 512  # bounds the memory, whatever the size of the image
_MOST_WEIGHTS = 2**26  # whose transforms take 1 GB


def _powers(count: int) -> np.ndarray:
    """Takes a polynomial's coefficients to its values at the five points and at infinity."""
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


# Each works along rows and columns at once. Rounding restores zeros, which would become denormals.
_OF_KERNEL, _OF_TILE, _OF_PRODUCT = (
    torch.tensor(np.kron(side, side).round(12), dtype=torch.float32)
    for side in (_powers(3), np.linalg.inv(_powers(6)).T, _powers(4).T)
)


def pays_off(model: nn.Module) -> bool:
    """Only on the kind of CPU where the gain is measured. AVX-512 has faster direct kernels."""
    cpu = getattr(torch.backends, "cpu", None)  # from torch 2.1
    weights = sum(layer.weight.numel() for layer in _suitable_layers(model))
    return cpu is not None and cpu.get_cpu_capability() == "AVX2" and 0 < weights <= _MOST_WEIGHTS


def _suitable_layers(model: nn.Module) -> list[nn.Conv2d]:
    return [
        layer
        for layer in model.modules()
        if type(layer) is nn.Conv2d  # a subclass may compute anything
        and isinstance(layer.weight, nn.Parameter)  # and a hook may make other weights each time
        and layer.weight.dtype == torch.float32
        and layer.weight.shape[2:] == (3, 3)
        and min(layer.weight.shape[:2]) >= _LEAST_CHANNELS
        and (layer.stride, layer.dilation, layer.groups) == ((1, 1), (1, 1), 1)
        and layer.padding in ((1, 1), "same")
        and layer.padding_mode == "zeros"
    ]


class Winograd:
    """Keeps a model's transformed kernels, which are four times the size of its own."""

    def __init__(self, model: nn.Module) -> None:
        self.originals = {
            layer: (layer.weight.data, layer.weight._version, _sample(layer.weight))
            for layer in _suitable_layers(model)
        }
        self.kernels: dict[nn.Module, Tensor] = {}

    def in_use(self) -> ContextManager[None]:
        """The model itself is not changed, since it may be the caller's own."""
        direct = nn.Conv2d.forward

        def forward(layer: nn.Conv2d, input: Tensor) -> Tensor:
            # A model that adapts itself to the test images needs gradients, and changes weights.
            is_large = input.ndim == 4 and input.shape[2] * input.shape[3] >= _LEAST_PIXELS
            if torch.is_grad_enabled() or not (is_large and self._is_unchanged(layer)):
                return direct(layer, input)
            if layer not in self.kernels:
                self.kernels[layer] = transformed(layer.weight)
            output = convolved(input, self.kernels[layer])
            return output if layer.bias is None else output.add_(layer.bias[:, None, None])

        return replaced(nn.Conv2d, "forward", forward)

    def _is_unchanged(self, layer: nn.Conv2d) -> bool:
        if layer not in self.originals:
            return False
        values, version, sample = self.originals[layer]
        is_same = (layer.weight.data_ptr(), layer.weight._version) == (values.data_ptr(), version)
        return is_same and torch.equal(_sample(layer.weight), sample)


def _sample(weight: Tensor) -> Tensor:
    """A filter of every input and output channel. Writing through `.data` leaves no other trace."""
    return torch.cat([weight.data[0], weight.data[:, 0]])


def transformed(weight: Tensor) -> Tensor:
    """From outputs × inputs × 3 × 3 to 36 × inputs × outputs."""
    outputs, inputs = weight.shape[:2]
    return (_OF_KERNEL @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, inputs, outputs)


def convolved(images: Tensor, kernel: Tensor) -> Tensor:
    """Each 6 × 6 tile of the padded images gives 4 × 4 pixels, by 36 matrix products."""
    count, inputs, height, width = images.shape
    padding = (0, 0, 1, 1 + -width % 4, 1, 1 + -height % 4)
    tiles = nn.functional.pad(images.permute(0, 2, 3, 1), padding).unfold(1, 6, 4).unfold(2, 6, 4)
    rows, columns, outputs = tiles.shape[1], tiles.shape[2], kernel.shape[2]
    result = images.new_empty(count, rows, 4, columns, 4, outputs)
    step = max(1, _TILES_AT_ONCE // (count * columns))
    for some, target in zip(tiles.split(step, 1), result.split(step, 1)):
        spectra = _OF_TILE @ some.permute(4, 5, 0, 1, 2, 3).reshape(36, -1)
        products = spectra.view(36, -1, inputs) @ kernel
        pixels = (_OF_PRODUCT @ products.view(36, -1)).view(4, 4, count, -1, columns, outputs)
        target.copy_(pixels.permute(2, 3, 0, 4, 1, 5))
    whole = result.view(count, 4 * rows, 4 * columns, outputs)
    return whole[:, :height, :width].contiguous().permute(0, 3, 1, 2)
