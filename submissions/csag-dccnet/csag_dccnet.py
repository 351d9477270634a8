"""CSAG-DCCNet: an M-Net with a densely connected bottleneck and guided filters for skips."""

import torch
from blocks.attention import CBAM, SqueezeExcite
from blocks.guided_filter import CSFAG
from blocks.layers import check_choice, conv, conv_bn_relu, double_conv, join, pool, resize
from torch import Tensor, nn

WIDTHS = (32, 64, 128, 256)


class FeaturePyramidAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        inner = channels // 4
        self.downs = nn.ModuleList(
            conv_bn_relu(inputs, inner, kernel, stride=2)
            for inputs, kernel in ((channels, 7), (inner, 5), (inner, 3))
        )
        self.laterals = nn.ModuleList(conv_bn_relu(inner, inner, kernel) for kernel in (7, 5, 3))
        self.widen = conv(inner, channels, 1)
        self.local = conv_bn_relu(channels, channels, 1)
        self.context = conv(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        levels, level = [], x
        for down, lateral in zip(self.downs, self.laterals, strict=True):
            level = down(level)
            levels.append(lateral(level))
        fine, middle, coarse = levels
        pyramid = fine + resize(middle + resize(coarse, middle), fine)
        context = self.context(x.mean((2, 3), keepdim=True))
        return self.local(x) * resize(self.widen(pyramid), x) + context


SKIP_FILTERS = {
    "none": nn.Identity,
    "se": SqueezeExcite,
    "cbam": CBAM,
    "fpa": FeaturePyramidAttention,
}


class DecoderStage(nn.Module):
    def __init__(self, width: int, skip: str) -> None:
        super().__init__()
        self.guided = skip == "csfag"
        self.skip = CSFAG(2 * width) if self.guided else SKIP_FILTERS[skip](width)
        self.convs = nn.Sequential(
            conv_bn_relu((2 if self.guided else 3) * width, width), double_conv(width, width)
        )

    def forward(self, branch: Tensor, encoded: Tensor, coarse: Tensor) -> Tensor:
        if self.guided:
            return self.convs(self.skip(join(branch, encoded), coarse))
        return self.convs(join(self.skip(encoded), resize(coarse, encoded)))


class CsagDccNet(nn.Module):
    """Two logits. Height and width must be multiples of 16.

    `pyramid` switches the image pyramid and the side outputs together. In training the side
    outputs follow the prediction, in a tuple.
    """

    def __init__(self, pyramid: bool = True, dense_blocks: int = 3, skip: str = "csfag") -> None:
        super().__init__()
        check_choice("skip", skip, ["csfag", *SKIP_FILTERS])
        self.branches = nn.ModuleList(conv(3, width) for width in WIDTHS[1:] if pyramid)
        self.first = double_conv(3, WIDTHS[0])
        self.encoder = nn.ModuleList(
            double_conv(width // 2 + (width if pyramid else 0), width) for width in WIDTHS[1:]
        )
        self.bottleneck = nn.ModuleList(
            double_conv(256 + 512 * earlier, 512) for earlier in range(dense_blocks)
        )
        self.decoder = nn.ModuleList(DecoderStage(width, skip) for width in reversed(WIDTHS))
        self.heads = nn.ModuleList(conv(width, 2, 1) for width in WIDTHS[: 4 if pyramid else 1])

    def forward(self, image: Tensor) -> Tensor | tuple[Tensor, ...]:
        x = self.first(image)
        guides = [(x, x)]  # a level without a pyramid branch repeats its encoder map
        for level, stage in enumerate(self.encoder):
            x = pool(x)
            branch = self.branches[level](resize(image, x)).relu() if self.branches else None
            x = stage(x if branch is None else join(branch, x))
            guides.append((x if branch is None else branch, x))

        dense = [pool(x)]
        for block in self.bottleneck:
            dense.append(block(join(*dense)))

        decoded = [dense[-1]]
        for stage, guide in zip(self.decoder, reversed(guides), strict=True):
            decoded.append(stage(*guide, decoded[-1]))
        sides = [
            resize(head(level), image)
            for head, level in zip(self.heads, reversed(decoded), strict=False)
        ]
        if len(sides) == 1:
            return sides[0]
        mean = torch.stack(sides).mean(0)
        return (mean, *sides) if self.training else mean
