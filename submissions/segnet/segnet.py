"""SegNet: a VGG encoder, mirrored by a decoder that unpools with the encoder's indices."""

from itertools import pairwise

from blocks.guided_filter import CSFAG
from blocks.layers import conv, conv_bn_relu
from torch import Tensor, nn
from torch.nn import functional

# The channels before, between and after the layers of each encoder stage.
STAGES = ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256), (256, 512, 512, 512), (512,) * 4)


def stage(widths: tuple[int, ...]) -> nn.Sequential:
    return nn.Sequential(*(conv_bn_relu(*pair) for pair in pairwise(widths)))


class SegNet(nn.Module):
    """Two logits. Height and width must be multiples of 32. `csfag` adds guided filters."""

    def __init__(self, csfag: bool = False) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(stage(widths) for widths in STAGES)
        self.filters = nn.ModuleList(CSFAG(widths[-1]) for widths in reversed(STAGES) if csfag)
        self.decoder = nn.ModuleList(stage(widths[::-1]) for widths in reversed(STAGES[1:]))
        self.decoder.append(nn.Sequential(conv_bn_relu(64, 64), conv(64, 2)))

    def forward(self, x: Tensor) -> Tensor:
        encoded = []
        for layers in self.encoder:
            guide = layers(x)
            x, indices = functional.max_pool2d(guide, 2, return_indices=True)
            encoded.append((guide, indices))
        for level, (guide, indices) in enumerate(reversed(encoded)):
            unpooled = functional.max_unpool2d(x, indices, (2, 2))
            if self.filters:
                unpooled = unpooled + self.filters[level](guide, x)
            x = self.decoder[level](unpooled)
        return x
