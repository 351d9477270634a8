"""Gates that reweight a feature map by channel or by position."""

from torch import Tensor, nn

from blocks.layers import conv, join


def mlp(channels: int, reduction: int) -> nn.Sequential:
    hidden = channels // reduction
    return nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels))


def global_mean(x: Tensor) -> Tensor:
    return x.mean((2, 3))


def global_max(x: Tensor) -> Tensor:
    return x.amax((2, 3))


def scale_channels(x: Tensor, weights: Tensor) -> Tensor:
    return x * weights[:, :, None, None]


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mlp = mlp(channels, 16)

    def forward(self, x: Tensor) -> Tensor:
        return scale_channels(x, self.mlp(global_mean(x)).sigmoid())


class ChannelGate(nn.Module):
    """Squeeze-and-excitation on both the mean and the maximum, through one perceptron."""

    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        self.mlp = mlp(channels, reduction)

    def forward(self, x: Tensor) -> Tensor:
        return scale_channels(x, (self.mlp(global_mean(x)) + self.mlp(global_max(x))).sigmoid())


class SpatialGate(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = conv(2, 1, 7, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.conv(join(x.mean(1, keepdim=True), x.amax(1, keepdim=True))).sigmoid()


class CBAM(nn.Sequential):
    """The convolutional block attention module: a channel gate, then a spatial one."""

    def __init__(self, channels: int) -> None:
        super().__init__(ChannelGate(channels, 16), SpatialGate())
