"""Four convolutions and a linear layer: an example of a classifier submission."""

from itertools import pairwise

from torch import nn


def build(classes: int) -> nn.Module:
    network = nn.Sequential()
    for inputs, outputs in pairwise((3, 12, 16, 24, 32)):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        network.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)])
    return network.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, classes)])
