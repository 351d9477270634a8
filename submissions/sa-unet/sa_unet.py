"""SA-UNet: a small U-Net with DropBlock, and a spatial gate at the bottom."""

from functools import partial

from blocks.attention import SpatialGate
from blocks.layers import conv_bn_relu, up_conv
from blocks.unet import UNet
from torch import nn
from torchvision.ops import DropBlock2d


def unit(inputs: int, width: int) -> nn.Sequential:
    return conv_bn_relu(inputs, width).insert(1, DropBlock2d(p=0.1, block_size=7))


def build() -> nn.Module:
    return UNet(
        (16, 32, 64, 128),
        block=lambda inputs, width: nn.Sequential(unit(inputs, width), unit(width, width)),
        bottom=lambda inputs, width: nn.Sequential(
            unit(inputs, width), SpatialGate(), unit(width, width)
        ),
        up=partial(up_conv, kernel=3),
    )
