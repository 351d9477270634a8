"""Convolution units and resampling."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv(
    inputs: int,
    outputs: int,
    kernel: int = 3,
    *,
    stride: int = 1,
    dilation: int = 1,
    bias: bool = True,
) -> nn.Conv2d:
    """A convolution padded to keep the size (at stride 1)."""
    padding = dilation * (kernel // 2)
    return nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=bias)


class WideConv(nn.Conv2d):
    """Keeps the size, and leaves out the taps that reach only padding, which changes no result.

    In bfloat16 on a CPU, PyTorch gives those taps garbage gradients, NaN among them.
    """

    def forward(self, x: Tensor) -> Tensor:
        centre, step = self.kernel_size[0] // 2, self.dilation[0]
        taps = [min(centre, (side - 1) // step) for side in x.shape[2:]]
        rows, columns = (slice(centre - each, centre + each + 1) for each in taps)
        padding = [step * each for each in taps]
        return functional.conv2d(x, self.weight[..., rows, columns], self.bias, 1, padding, step)


def up_conv(inputs: int, outputs: int, kernel: int, *, bias: bool = True) -> nn.ConvTranspose2d:
    """A transposed convolution that doubles the size exactly."""
    return nn.ConvTranspose2d(
        inputs, outputs, kernel, 2, padding=(kernel - 1) // 2, output_padding=kernel % 2, bias=bias
    )


def conv_bn(inputs: int, outputs: int, kernel: int = 3, *, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        conv(inputs, outputs, kernel, stride=stride, bias=False), nn.BatchNorm2d(outputs)
    )


def conv_bn_relu(inputs: int, outputs: int, kernel: int = 3, *, stride: int = 1) -> nn.Sequential:
    return conv_bn(inputs, outputs, kernel, stride=stride).append(nn.ReLU(inplace=True))


def double_conv(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_bn_relu(inputs, outputs), conv_bn_relu(outputs, outputs))


def pool(x: Tensor) -> Tensor:
    return functional.max_pool2d(x, 2)


def resize(x: Tensor, like: Tensor) -> Tensor:
    """Bilinearly, to the height and width of `like`."""
    if x.shape[2:] == like.shape[2:]:
        return x
    return functional.interpolate(x, like.shape[2:], mode="bilinear")


def join(*maps: Tensor) -> Tensor:
    return torch.cat(maps, dim=1)


def encode(stages: nn.ModuleList, x: Tensor) -> list[Tensor]:
    """Every stage's output, finest first, pooling between one stage and the next."""
    maps: list[Tensor] = []
    for stage in stages:
        maps.append(stage(pool(maps[-1]) if maps else x))
    return maps


def check_choice(option: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ValueError(f"{option} must be one of {list(choices)}, not {value!r}")
