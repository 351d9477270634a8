"""The U-Net, with the parts that its descendants replace as arguments."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn

from blocks.layers import conv, conv_bn_relu, double_conv, encode, join, up_conv

Block = Callable[[int, int], nn.Module]  # from input and output channels


def transposed_up(inputs: int, outputs: int) -> nn.Module:
    return up_conv(inputs, outputs, 2)


def nearest_up(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Upsample(scale_factor=2), conv_bn_relu(inputs, outputs))


class UNet(nn.Module):
    """Height and width must be multiples of 2 ** (len(widths) − 1).

    `bottom` replaces the deepest block. `gate(channels)` builds a module that filters a skip
    connection, given it and the upsampled map.
    """

    def __init__(
        self,
        widths: Sequence[int] = (64, 128, 256, 512, 1024),
        logits: int = 1,
        *,
        block: Block = double_conv,
        up: Block = transposed_up,
        bottom: Block | None = None,
        gate: Callable[[int], nn.Module] | None = None,
    ) -> None:
        super().__init__()
        *levels, deepest = pairwise((3, *widths))
        self.encoder = nn.ModuleList(block(*level) for level in levels)
        self.encoder.append((bottom or block)(*deepest))
        rising = list(pairwise(reversed(widths)))
        self.ups = nn.ModuleList(up(below, width) for below, width in rising)
        self.gates = nn.ModuleList(gate(width) for _, width in rising) if gate else None
        self.decoder = nn.ModuleList(block(2 * width, width) for _, width in rising)
        self.head = conv(widths[0], logits, 1)

    def forward(self, image: Tensor) -> Tensor:
        *skips, x = encode(self.encoder, image)
        for level, skip in enumerate(reversed(skips)):
            x = self.ups[level](x)
            if self.gates:
                skip = self.gates[level](skip, x)
            x = self.decoder[level](join(skip, x))
        return self.head(x)
