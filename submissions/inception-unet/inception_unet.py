"""A U-Net of inception blocks, with strided convolutions down and residual skips."""

from collections.abc import Sequence
from typing import Any

import torch
from blocks.layers import check_choice, conv, join
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (32, 64, 128, 256)
LUMA = (0.299, 0.587, 0.114)


class EluFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        y = torch.maximum(x, x.clamp(max=0).exp_().sub_(1))
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return ctx.saved_tensors[0].clamp(max=0).add_(1).mul_(gradients[0])


class Elu(nn.Module):
    """nn.ELU through exp. Its own expm1 is so slow on a CPU that it took half of each step."""

    def forward(self, x: Tensor) -> Tensor:
        return EluFunction.apply(x)


class HalfDropout(nn.Module):
    """Dropout with p = 0.5. On a CPU, nn.Dropout's one draw per element costs more than the
    convolutions around it; here one 64-bit draw serves eight elements."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        batch, channels, height, width = x.shape
        draws = torch.randint(2**62, (batch, height, width, channels // 8), device=x.device)
        return x * (draws.view(torch.uint8) & 2).permute(0, 3, 1, 2)  # 0 or 2, so the mean is kept


def he_conv(inputs: int, outputs: int, kernel: tuple[int, int] = (1, 1)) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, padding=(kernel[0] // 2, kernel[1] // 2))
    nn.init.kaiming_normal_(layer.weight)
    return layer


def factorised(inputs: int, inner: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        he_conv(inputs, inner),
        Elu(),
        he_conv(inner, outputs, (1, kernel)),
        nn.BatchNorm2d(outputs),
        Elu(),
        he_conv(outputs, outputs, (kernel, 1)),
    )


class Inception(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [
                he_conv(inputs, width // 4),
                factorised(inputs, 3 * width // 8, width // 2, 3),
                factorised(inputs, width // 16, width // 8, 5),
                nn.Sequential(nn.MaxPool2d(3, 1, 1), he_conv(inputs, width // 8)),
            ]
        )
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        return EluFunction.apply(self.norm(join(*(branch(x) for branch in self.branches))))


class ResidualSkip(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(conv(width, width, 1), nn.BatchNorm2d(width))

    def forward(self, x: Tensor) -> Tensor:
        return EluFunction.apply(x.add(self.residual(x), alpha=0.1))


class InceptionUNet(nn.Module):
    """One logit. Height and width must be multiples of 16.

    With `in_channels = 1` the RGB input is turned grey. `aux_head`, given the input's height and
    width, adds an "is anything there?" logit, which follows the prediction in a tuple.
    """

    def __init__(
        self, in_channels: int = 3, aux_head: Sequence[int] | None = None, dropout: bool = True
    ) -> None:
        super().__init__()
        check_choice("in_channels", in_channels, [1, 3])
        self.grey = in_channels == 1
        self.dropout = HalfDropout() if dropout else nn.Identity()
        self.encoder = nn.ModuleList(map(Inception, (in_channels, *WIDTHS), WIDTHS))
        self.downs = nn.ModuleList(
            nn.Sequential(conv(width, width, stride=2), nn.BatchNorm2d(width), Elu())
            for width in WIDTHS
        )
        self.skips = nn.ModuleList(ResidualSkip(width) for width in WIDTHS)
        self.bottom = Inception(256, 512)
        self.decoder = nn.ModuleList(Inception(3 * width, width) for width in reversed(WIDTHS))
        self.head = he_conv(WIDTHS[0], 1)
        self.presence = None
        if aux_head:
            positions = aux_head[0] * aux_head[1] // 256
            self.presence = nn.Sequential(
                conv(512, 1, 1), nn.Sigmoid(), nn.Flatten(), nn.Linear(positions, 1)
            )

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        if self.grey:
            x = (x * x.new_tensor(LUMA)[:, None, None]).sum(1, keepdim=True)
        skips = []
        for block, skip, down in zip(self.encoder, self.skips, self.downs, strict=True):
            x = block(x)
            skips.append(skip(x))
            x = self.dropout(down(x))
        x = bottom = self.dropout(self.bottom(x))
        for block in self.decoder:
            x = self.dropout(block(join(functional.interpolate(x, scale_factor=2), skips.pop())))
        return (self.head(x), self.presence(bottom)) if self.presence else self.head(x)
