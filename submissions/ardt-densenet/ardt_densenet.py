"""ARDT-DenseNet: a DenseNet whose blocks have a shortcut and attend to it."""

import torch
from blocks.classifiers import NetworkPerClass
from blocks.layers import conv, join
from torch import Tensor, nn
from torch.nn import functional

LAYERS = 12  # in each dense block


def preactivated(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.BatchNorm2d(inputs),
        nn.ReLU(inplace=True),
        nn.Conv2d(inputs, outputs, kernel, padding="same", bias=False),
    )


class DenseBlock(nn.Module):
    def __init__(self, inputs: int, growth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            preactivated(inputs + earlier * growth, 4 * growth, 1)
            + preactivated(4 * growth, growth, 3)
            for earlier in range(LAYERS)
        )

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = join(x, layer(x))
        return x


class AttentionResidual(nn.Module):
    """Adds a shortcut to `body`, weighted further where the body's own output is large."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.beta = nn.Parameter(torch.tensor(0.001))

    def forward(self, x: Tensor) -> Tensor:
        features, shortcut = self.body(x), functional.avg_pool2d(x, 2)
        attention = features.flatten(2).softmax(2).reshape(features.shape)
        return features + shortcut + self.beta * (shortcut * attention)


def binary_network(ardt: bool, growth: int, transition_kernel: int) -> nn.Sequential:
    width = 4 * growth
    network = nn.Sequential(conv(3, width, stride=2, bias=False), nn.AvgPool2d(2))
    for _ in range(3):
        grown = width + LAYERS * growth
        narrowed = width if ardt else grown // 2
        stage = nn.Sequential(
            DenseBlock(width, growth),
            preactivated(grown, narrowed, transition_kernel),
            nn.AvgPool2d(2),
        )
        network.append(AttentionResidual(stage) if ardt else stage)
        width = narrowed
    grown = width + LAYERS * growth
    return network + nn.Sequential(
        DenseBlock(width, growth),
        nn.BatchNorm2d(grown),
        nn.ReLU(inplace=True),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(grown, 2),
    )


class ArdtDenseNet(NetworkPerClass):
    """Height and width must be multiples of 32. Without `ardt` this is DenseNet100."""

    def __init__(
        self,
        classes: int = 2,
        ardt: bool = True,
        growth: int = 12,
        transition_kernel: int = 1,
        patches: bool = False,
    ) -> None:
        super().__init__(lambda: binary_network(ardt, growth, transition_kernel), classes, patches)
