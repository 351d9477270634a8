"""Diagnosis as the ARDT-DenseNet paper sets it up: a binary network for each class."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH_SCALES = (0.2, 0.4, 0.6, 0.8)
PATCH_SIZE = (224, 224)


def centre_crop(image: Tensor, scale: float) -> Tensor:
    height, width = image.shape[2:]
    top, left = round(height * (1 - scale) / 2), round(width * (1 - scale) / 2)
    return image[:, :, top : height - top, left : width - left]


class NetworkPerClass(nn.Module):
    """One logit for each class, from a two-logit network of its own.

    With `patches`, the networks see 224 × 224 patches: in training the input is one already, and
    a prediction is the mean probability over four centred crops.
    """

    def __init__(self, build: Callable[[], nn.Module], classes: int, patches: bool) -> None:
        super().__init__()
        self.networks = nn.ModuleList(build() for _ in range(classes))
        self.patches = patches

    def forward(self, image: Tensor) -> Tensor:
        if not self.patches:
            return self.logits(image)
        if self.training:
            return self.patch_logits(image)
        crops = [self.patch_logits(centre_crop(image, scale)) for scale in PATCH_SCALES]
        return torch.stack(crops).float().sigmoid().mean(0).logit(eps=1e-7)

    def patch_logits(self, patch: Tensor) -> Tensor:
        return self.logits(functional.interpolate(patch, PATCH_SIZE, mode="bilinear"))

    def logits(self, image: Tensor) -> Tensor:
        # The sigmoid of the difference is the softmax of the pair.
        pairs = torch.stack([network(image) for network in self.networks], dim=1)
        return pairs[..., 1] - pairs[..., 0]


def from_timm(
    name: str, classes: int = 2, pretrained: bool = False, patches: bool = False
) -> nn.Module:
    import timm

    return NetworkPerClass(
        lambda: timm.create_model(name, pretrained=pretrained, num_classes=2), classes, patches
    )
