"""A U-Net small enough to train in a minute: an example of a self-contained submission."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class TinyUNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList([block(3, 8), block(8, 16), block(16, 16), block(16, 16)])
        self.bottom = block(16, 16)
        self.decoder = nn.ModuleList([block(32, 16), block(32, 16), block(32, 8), block(16, 8)])
        self.head = nn.Conv2d(8, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for layer in self.encoder:
            skips.append(layer(x))
            x = functional.max_pool2d(skips[-1], 2)
        x = self.bottom(x)
        for layer in self.decoder:
            x = layer(torch.cat([functional.interpolate(x, scale_factor=2), skips.pop()], dim=1))
        return self.head(x)
