"""Depthwise convolutions that train faster on a CPU.

oneDNN has no fast kernel for the weight gradient of a large depthwise filter, which then takes a
quarter of ConvNeXt's training step. That gradient is itself a depthwise convolution, of the input
by the output's gradient, and for that it has one.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        output = functional.conv2d(x, weight, bias, padding="same", groups=len(weight))
        context.save_for_backward(x.to(output.dtype), weight.to(output.dtype))
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (x, weight), (gradient,) = context.saved_tensors, gradients
        images, channels, height, width = x.shape
        side, maps = weight.shape[-1], images * channels
        as_one_image = x.permute(2, 3, 0, 1).reshape(1, height, width, maps).permute(0, 3, 1, 2)
        filters = gradient.reshape(maps, 1, height, width)
        each = functional.conv2d(as_one_image, filters, padding=side // 2, groups=maps)
        return (
            functional.conv2d(gradient, weight.flip(2, 3), padding="same", groups=channels),
            each.reshape(images, channels, 1, side, side).sum(0, dtype=torch.float32),
            gradient.sum((0, 2, 3)),
        )


class DepthwiseConv(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if self.training and x.is_cpu:
            return _Convolve.apply(x, self.weight, self.bias)
        return super().forward(x)


def speed_up(network: nn.Module) -> nn.Module:
    """Changes ConvNeXt's 7 × 7 depthwise layers in place. Their weights keep their names."""
    for layer in network.modules():
        if (
            type(layer) is nn.Conv2d
            and layer.weight.shape == (layer.groups, 1, 7, 7)
            and (layer.stride, layer.dilation, layer.padding) == ((1, 1), (1, 1), (3, 3))
            and layer.bias is not None
        ):
            layer.__class__ = DepthwiseConv
    return network
