"""UNet3+: every decoder level draws on all five scales."""

from itertools import pairwise

from blocks.layers import conv, conv_bn_relu, double_conv, encode, join, resize
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (64, 128, 256, 512, 1024)
FUSED = 5 * 64


class FullScaleFusion(nn.Module):
    def __init__(self, level: int) -> None:
        super().__init__()
        self.level = level
        widths = (*WIDTHS[: level + 1], *[FUSED] * (3 - level), WIDTHS[-1])
        self.sources = nn.ModuleList(conv_bn_relu(width, 64) for width in widths)
        self.fuse = conv_bn_relu(FUSED, FUSED)

    def forward(self, maps: list[Tensor]) -> Tensor:
        here = self.level
        scaled = [
            functional.max_pool2d(x, 2 ** (here - level)) if level < here else resize(x, maps[here])
            for level, x in enumerate(maps)
        ]
        return self.fuse(join(*(source(x) for source, x in zip(self.sources, scaled, strict=True))))


class UNet3Plus(nn.Module):
    """One logit. In training the four coarser heads follow the prediction, in a tuple."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(double_conv(*pair) for pair in pairwise((3, *WIDTHS)))
        self.decoder = nn.ModuleList(FullScaleFusion(level) for level in range(4))
        self.heads = nn.ModuleList(conv(width, 1) for width in (*[FUSED] * 4, WIDTHS[-1]))

    def forward(self, image: Tensor) -> Tensor | tuple[Tensor, ...]:
        maps = encode(self.encoder, image)
        for level in (3, 2, 1, 0):  # each decoder map takes the place of its level's encoder map
            maps[level] = self.decoder[level](maps)
        if not self.training:
            return self.heads[0](maps[0])
        return tuple(resize(head(x), image) for head, x in zip(self.heads, maps, strict=True))
