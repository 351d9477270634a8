"""CA-Net: a small U-Net with attention over positions, channels and scales."""

from blocks.attention import global_max, global_mean, mlp, scale_channels
from blocks.layers import (
    conv,
    conv_bn,
    conv_bn_relu,
    double_conv,
    encode,
    join,
    pool,
    resize,
    up_conv,
)
from torch import Tensor, nn

GROUP = 4  # channels that each scale contributes to the scale attention


class GridGate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_skip = conv(width, width, 1)
        self.from_below = conv(2 * width, width, 1)
        self.to_map = conv(width, 1, 1)
        self.project = conv_bn(width, width, 1)

    def forward(self, skip: Tensor, below: Tensor) -> Tensor:
        evidence = (self.from_skip(skip) + resize(self.from_below(below), skip)).relu()
        return self.project(skip * self.to_map(evidence).sigmoid())


class DoubleGate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.ModuleList(GridGate(width) for _ in range(2))
        self.merge = conv_bn_relu(2 * width, width, 1)

    def forward(self, skip: Tensor, below: Tensor) -> Tensor:
        return self.merge(join(*(gate(skip, below) for gate in self.gates)))


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (conv(width, width // 4, 1) for _ in range(3))
        self.project = conv_bn(width // 4, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        query = self.query(x)
        key, value = pool(self.key(x)).flatten(2), pool(self.value(x)).flatten(2)
        attention = (query.flatten(2).mT @ key).softmax(-1)
        return x + self.project((value @ attention.mT).reshape(query.shape))


class ChannelBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = conv_bn_relu(2 * width, width) + conv_bn(width, 2 * width)
        self.mlp = mlp(2 * width, 4)
        self.shortcut = conv_bn(2 * width, 2 * width, 1)
        self.narrow = conv_bn_relu(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        features = self.body(x)
        gate = self.mlp(global_mean(features)).sigmoid() + self.mlp(global_max(features)).sigmoid()
        return self.narrow((scale_channels(features, gate) + self.shortcut(x)).relu())


class DecoderStage(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = up_conv(2 * width, width, 2)
        self.gate = DoubleGate(width) if width in (64, 32) else None
        self.block = nn.Sequential(ChannelBlock(width))
        if width == 128:
            self.block.insert(0, SelfAttention(2 * width)).append(nn.Dropout2d(0.5))

    def forward(self, skip: Tensor, below: Tensor) -> Tensor:
        return self.block(join(self.gate(skip, below) if self.gate else skip, self.up(below)))


class ScaleAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mlp = mlp(4 * GROUP, 4)
        self.to_maps = nn.Sequential(conv_bn_relu(4 * GROUP, 4), conv(4, 4, 1, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        scores = self.mlp(global_mean(x)) + self.mlp(global_max(x))
        per_scale = scores.unflatten(1, (4, GROUP)).mean(2).sigmoid()
        scaled = scale_channels(x, per_scale.repeat_interleave(GROUP, 1))
        maps = self.to_maps(scaled).relu().sigmoid().repeat_interleave(GROUP, 1)
        return (x + scaled + scaled * maps).relu()


class CaNet(nn.Module):
    """Two logits. Height and width must be multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [
                double_conv(3, 16),
                double_conv(16, 32),
                double_conv(32, 64),
                double_conv(64, 128).append(nn.Dropout2d(0.5)),
                double_conv(128, 256).append(nn.Dropout2d(0.5)),
            ]
        )
        widths = (128, 64, 32, 16)
        self.decoder = nn.ModuleList(DecoderStage(width) for width in widths)
        self.sides = nn.ModuleList(conv(width, GROUP, 1) for width in widths)
        self.head = nn.Sequential(ScaleAttention(), conv_bn_relu(4 * GROUP, 4), conv(4, 2, 1))

    def forward(self, image: Tensor) -> Tensor:
        *skips, x = encode(self.encoder, image)
        scales = []
        for stage, side in zip(self.decoder, self.sides, strict=True):
            x = stage(skips.pop(), x)
            scales.append(resize(side(x), image))
        return self.head(join(*scales))
