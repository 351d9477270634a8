"""DenseASPP: densely connected dilated convolutions on a DenseNet-161 kept at 1/8 scale."""

from blocks.layers import conv, conv_bn, join, resize
from torch import Tensor, nn
from torchvision.models import densenet161

DILATIONS = (3, 6, 12, 18, 24)
FEATURES = 1104
GROWTH = 128


def dilated_backbone() -> nn.Module:
    features = densenet161().features
    for stage, dilation in ((3, 2), (4, 4)):
        features.get_submodule(f"transition{stage - 1}").pool = nn.Identity()
        for layer in features.get_submodule(f"denseblock{stage}").values():
            layer.conv2.dilation = layer.conv2.padding = (dilation, dilation)
    return nn.Sequential(features, nn.ReLU(), conv_bn(2 * FEATURES, FEATURES, 1))


def dilated_unit(inputs: int, dilation: int) -> nn.Module:
    return nn.Sequential(
        nn.Identity() if inputs == FEATURES else nn.BatchNorm2d(inputs),  # the backbone ends in one
        nn.ReLU(),
        conv(inputs, 512, 1),
        nn.BatchNorm2d(512),
        nn.ReLU(inplace=True),
        conv(512, GROWTH, dilation=dilation),
        nn.Dropout2d(0.1),
    )


class DenseAspp(nn.Module):
    """Two logits."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = dilated_backbone()
        self.units = nn.ModuleList(
            dilated_unit(FEATURES + earlier * GROWTH, dilation)
            for earlier, dilation in enumerate(DILATIONS)
        )
        self.head = nn.Sequential(nn.Dropout2d(0.1), conv(FEATURES + len(DILATIONS) * GROWTH, 2, 1))

    def forward(self, image: Tensor) -> Tensor:
        x = self.backbone(image)
        for unit in self.units:
            x = join(x, unit(x))
        return resize(self.head(x), image)
