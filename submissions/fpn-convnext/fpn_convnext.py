"""A feature pyramid network on ConvNeXt-Tiny, both straight from their libraries."""

from depthwise import speed_up
from segmentation_models_pytorch import FPN
from torch import nn


def build(encoder: str = "convnext_tiny.fb_in22k_ft_in1k", pretrained: bool = False) -> nn.Module:
    """`encoder` is any timm network. Height and width must be multiples of 32."""
    return speed_up(FPN(f"tu-{encoder}", encoder_weights=pretrained or None))
