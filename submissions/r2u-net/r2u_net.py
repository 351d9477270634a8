"""R2U-Net: a U-Net of recurrent residual blocks."""

from blocks.layers import conv, conv_bn_relu
from blocks.unet import UNet, nearest_up
from torch import Tensor, nn


class Recurrent(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.step = conv_bn_relu(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.step(x + self.step(x + self.step(x)))


class RecurrentResidual(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.project = conv(inputs, width, 1)
        self.body = nn.Sequential(Recurrent(width), Recurrent(width))

    def forward(self, x: Tensor) -> Tensor:
        x = self.project(x)
        return x + self.body(x)


def build() -> nn.Module:
    return UNet(block=RecurrentResidual, up=nearest_up)
