"""torchvision's GoogLeNet, without its auxiliary heads."""

from blocks.classifiers import NetworkPerClass
from torch import nn
from torchvision.models import GoogLeNet


def build(classes: int = 2, patches: bool = False) -> nn.Module:
    return NetworkPerClass(
        lambda: GoogLeNet(num_classes=2, aux_logits=False, init_weights=True), classes, patches
    )
