"""A light decoder on four layers of an adapted DINOv2, with a convolutional branch for detail."""

from blocks.layers import conv, conv_bn_relu, join, resize
from dino import WIDTH, AdaptedDino
from torch import Tensor, nn

LAYERS = (2, 5, 8, 11)


class DinoSeg(nn.Module):
    """One logit. Height and width must be multiples of 14."""

    def __init__(self, rank: int = 8) -> None:
        super().__init__()
        self.dino = AdaptedDino(rank)
        self.fuse = conv_bn_relu(len(LAYERS) * WIDTH, 96, 1) + conv_bn_relu(96, 64)
        self.detail = conv_bn_relu(3, 16, stride=2) + conv_bn_relu(16, 32, stride=2)
        self.head = nn.Sequential(conv_bn_relu(64 + 32, 48), conv_bn_relu(48, 32), conv(32, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        coarse = self.fuse(join(*(patches for patches, _ in self.dino(image, LAYERS))))
        detail = self.detail(image)
        return resize(self.head(join(resize(coarse, detail), detail)), image)
