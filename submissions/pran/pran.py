"""PRAN and PRAU: networks built on the pyramid residual attention (PRA) module."""

from functools import partial
from typing import NamedTuple

from blocks.attention import ChannelGate
from blocks.layers import WideConv, check_choice, conv, join, pool, resize, up_conv
from blocks.unet import UNet
from torch import Tensor, nn


def group_norm(channels: int) -> nn.GroupNorm:
    return nn.GroupNorm(1 if channels % 8 else 8, channels)


def conv_gn_relu(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs), group_norm(outputs), nn.ReLU(inplace=True))


class ResidualAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gated = nn.Sequential(
            conv_gn_relu(width, width), conv(width, width), group_norm(width), ChannelGate(width, 2)
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.gated(x) + x).relu()


class Maps(NamedTuple):
    output: Tensor
    pyramid: Tensor
    attended: Tensor


class PRA(nn.Module):
    """`left` and `low` are the widths of the two further inputs of a decoder-side module.

    Each of the three switches, when off, leaves a single 3 × 3 layer in place of its part.
    """

    def __init__(
        self,
        inputs: int,
        branch: int,
        skip: int,
        outputs: int,
        *,
        left: int = 0,
        low: int = 0,
        pyramid: bool = True,
        attention: bool = True,
        residual: bool = True,
    ) -> None:
        super().__init__()
        kernels = (1, 3, 5, 7) if pyramid else (3,)
        self.branches = nn.ModuleList(
            WideConv(inputs, 4 * branch // len(kernels), kernel) for kernel in kernels
        )
        self.norm = group_norm(4 * branch)
        width = 4 * branch + (left + inputs if left else 0)
        self.attend = nn.Sequential(
            ResidualAttention(width) if attention else nn.Identity(), conv_gn_relu(width, width)
        )
        self.up = nn.Sequential(up_conv(width, width, 3), group_norm(width), nn.ReLU(inplace=True))
        self.skip = conv_gn_relu(inputs, skip) + conv_gn_relu(skip, skip)
        self.merge = conv_gn_relu(inputs + skip + width + low, outputs)
        if residual:
            self.merge += conv_gn_relu(outputs, outputs)

    def forward(self, x: Tensor, left: Tensor | None = None, low: Tensor | None = None) -> Maps:
        pooled = pool(x)
        pyramid = self.norm(join(*(branch(pooled) for branch in self.branches))).relu()
        attended = self.attend(pyramid if left is None else join(pyramid, left, pooled))
        parts = [x, self.skip(x), self.up(attended)]
        if low is not None:
            parts.append(resize(low, x))
        return Maps(self.merge(join(*parts)), pyramid, attended)


class Pran(nn.Module):
    """Two logits. Height and width must be multiples of 32.

    `depth` is "single" (one module), "shallow" (the top pair) or "full" (all five).
    """

    def __init__(
        self,
        depth: str = "full",
        pyramid: bool = True,
        attention: bool = True,
        residual: bool = True,
    ) -> None:
        super().__init__()
        check_choice("depth", depth, ["single", "shallow", "full"])
        self.depth = depth
        module = partial(PRA, pyramid=pyramid, attention=attention, residual=residual)
        self.left_shallow = module(3, 8, 29, 64)
        if depth == "full":
            self.left_middle = module(32, 32, 64, 64)
            self.deep = module(128, 128, 128, 32)
            self.right_middle = module(64, 64, 64, 64, left=128, low=32)
        if depth != "single":
            self.right_shallow = module(64, 16, 64, 32, left=32, low=64 if depth == "full" else 0)
        self.head = conv(64 if depth == "single" else 32, 2, 1)

    def forward(self, image: Tensor) -> Tensor:
        shallow = self.left_shallow(image)
        if self.depth == "single":
            return self.head(shallow.output)
        low = None
        if self.depth == "full":
            middle = self.left_middle(pool(shallow.pyramid))
            deep = self.deep(pool(middle.pyramid))
            low = self.right_middle(middle.output, middle.attended, deep.output).output
        return self.head(self.right_shallow(shallow.output, shallow.attended, low).output)


class PraBottom(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.module = PRA(inputs, 128, 128, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.module(x).output


class Prau(UNet):
    """A U-Net with a PRA module at the bottom. Height and width must be multiples of 32."""

    def __init__(self) -> None:
        super().__init__((64, 128, 256, 512, 256), logits=2, bottom=PraBottom)
