"""Attention U-Net: the decoder decides which positions of each skip connection pass."""

from blocks.layers import conv_bn
from blocks.unet import UNet, nearest_up
from torch import Tensor, nn


class AttentionGate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_skip = conv_bn(width, width // 2, 1)
        self.from_decoder = conv_bn(width, width // 2, 1)
        self.to_map = conv_bn(width // 2, 1, 1)

    def forward(self, skip: Tensor, decoded: Tensor) -> Tensor:
        evidence = (self.from_skip(skip) + self.from_decoder(decoded)).relu()
        return skip * self.to_map(evidence).sigmoid()


def build() -> nn.Module:
    return UNet(logits=2, up=nearest_up, gate=AttentionGate)
