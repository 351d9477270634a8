"""FAC-Net: CE-Net with feedback fusion on its skips and attention in its decoder."""

from collections.abc import Sequence

import timm
import torch
from blocks.attention import SqueezeExcite
from blocks.layers import WideConv, check_choice, conv, conv_bn_relu, join, resize, up_conv
from torch import Tensor, nn
from torch.nn import functional

BINS = 16


def channel_mode(x: Tensor) -> Tensor:
    """At each position, the mean of the channel values in the fullest bin of their histogram.

    The exact mode of floats is degenerate. A tie goes to the lowest bin; gradients pass through
    the mean only.
    """
    values = x.movedim(1, -1).to(torch.promote_types(x.dtype, torch.float32))
    with torch.no_grad():
        low, high = values.amin(-1, keepdim=True), values.amax(-1, keepdim=True)
        bins = (BINS * (values - low) / (high - low + 1e-6)).long().clamp_(0, BINS - 1)
        empty = values.new_zeros(*values.shape[:-1], BINS)
        count, fullest = empty.scatter_add(-1, bins, torch.ones_like(values)).max(-1, keepdim=True)
    mode = (values * (bins == fullest)).sum(-1, keepdim=True) / count
    return mode.movedim(-1, 1).to(x.dtype)


STATISTICS = {
    "max": lambda x: x.amax(1, keepdim=True),
    "avg": lambda x: x.mean(1, keepdim=True),
    "mode": channel_mode,
}


class AttentionBlock(nn.Module):
    """The paper's AMB."""

    def __init__(self, channels: int, statistics: Sequence[str], norm: str) -> None:
        super().__init__()
        self.statistics, self.norm = statistics, norm
        self.excite = SqueezeExcite(channels)
        self.to_map = conv(len(statistics), 1, 7, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.excite(x)
        scores = self.to_map(join(*(STATISTICS[name](x) for name in self.statistics)))
        if self.norm == "softmax":
            return x * (1 + scores.flatten(2).softmax(2).reshape(scores.shape))
        return x * (1 + scores.sigmoid())


class FeedbackFusion(nn.Module):
    """The paper's FFB: the level below gates a skip connection and is merged into it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = conv(2 * channels, channels, 1)
        self.refine = conv_bn_relu(channels, channels)
        self.merge = conv_bn_relu(4 * channels, channels, 1)

    def forward(self, skip: Tensor, below: Tensor) -> Tensor:
        gate = self.gate(below.amax((2, 3), keepdim=True)).sigmoid()
        return self.merge(join(self.refine(skip) * gate, skip, resize(below, skip)))


class ContextExtractor(nn.Module):
    """CE-Net's dilated convolutions, shared between branches, then its pooling at four sizes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.near, self.middle, self.far = (
            WideConv(channels, channels, 3, dilation=step) for step in (1, 3, 5)
        )
        self.mix = conv(channels, channels, 1)
        self.squeeze = conv(channels, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        near = self.near(x)
        cascade = self.middle(near)
        wider = (self.middle(x), cascade, self.far(cascade))
        x = x + near.relu() + sum(self.mix(branch).relu() for branch in wider)
        # Below an input of 192 pixels, a window may be larger than the map, and takes all of it.
        windows = ([min(size, side) for side in x.shape[2:]] for size in (2, 3, 5, 6))
        pooled = (self.squeeze(functional.max_pool2d(x, window)) for window in windows)
        return join(*(resize(summary, x) for summary in pooled), x)


def decoder_block(inputs: int, outputs: int) -> nn.Sequential:
    inner = inputs // 4
    return nn.Sequential(
        conv_bn_relu(inputs, inner, 1),
        up_conv(inner, inner, 3, bias=False),
        nn.BatchNorm2d(inner),
        nn.ReLU(inplace=True),
        conv_bn_relu(inner, outputs, 1),
    )


class FacNet(nn.Module):
    """One logit. Height and width must be multiples of 32.

    Without `ffb` and `amb` this is CE-Net. `kaiming` initialises all but the encoder as the
    paper does.
    """

    def __init__(
        self,
        ffb: bool = True,
        amb: bool = True,
        spatial_stats: Sequence[str] = ("max", "avg", "mode"),
        spatial_norm: str = "sigmoid",
        pretrained: bool = False,
        kaiming: bool = False,
    ) -> None:
        super().__init__()
        check_choice("spatial_norm", spatial_norm, ["sigmoid", "softmax"])
        for name in spatial_stats:
            check_choice("each of spatial_stats", name, list(STATISTICS))
        widths = (256, 128, 64)
        self.context = ContextExtractor(512)
        self.feedback = nn.ModuleList(FeedbackFusion(width) for width in widths if ffb)
        self.decoder = nn.ModuleList(map(decoder_block, (516, 256, 128), widths))
        self.attention = nn.ModuleList(
            AttentionBlock(width, spatial_stats, spatial_norm) if amb else nn.Identity()
            for width in widths
        )
        self.head = nn.Sequential(
            decoder_block(64, 64),
            up_conv(64, 32, 4),
            nn.ReLU(inplace=True),
            conv(32, 32),
            nn.ReLU(inplace=True),
            conv(32, 1),
        )
        for layer in self.modules():
            if kaiming and isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
        self.encoder = timm.create_model(
            "resnet34.a1_in1k", pretrained=pretrained, features_only=True, out_indices=(1, 2, 3, 4)
        )

    def forward(self, image: Tensor) -> Tensor:
        *skips, below = self.encoder(image)
        x = self.context(below)
        for level, skip in enumerate(reversed(skips)):
            below = self.feedback[level](skip, below) if self.feedback else skip
            x = self.attention[level](self.decoder[level](x) + below)
        return self.head(x)
