"""CSFAG: upsampling by a guided filter whose fit is weighted by attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from blocks.attention import CBAM
from blocks.layers import conv, resize

RADIUS = 4
RIDGE = 1e-3


def box_mean(x: Tensor, radius: int = RADIUS) -> Tensor:
    """The mean over a square window, counting only pixels inside the image."""
    return _padded_mean(x, radius) / _padded_mean(torch.ones_like(x[:1, :1]), radius)


def _padded_mean(x: Tensor, radius: int) -> Tensor:
    # Padded apart from the pooling, whose own padding gives wrong gradients in channels-last on
    # CUDA (pytorch/pytorch issue 188344).
    side = 2 * radius + 1
    x = functional.avg_pool2d(functional.pad(x, [radius] * 4), (side, 1), 1)
    return functional.avg_pool2d(x, (1, side), 1)


def fit_lines(guide: Tensor, target: Tensor, attention: Tensor) -> tuple[Tensor, Tensor]:
    """For each window, the a and b that minimise Σ [w·(a·guide + b − target)² + RIDGE·a²].

    The weight w is the attention squared.
    """
    weight = attention.square() + 1e-6
    weighted_guide = guide * weight
    mass = box_mean(weight)
    guide_sum = box_mean(weighted_guide)
    guide_mean = guide_sum / mass
    target_mean = box_mean(target * weight) / mass
    covariance = box_mean(weighted_guide * target) - guide_sum * target_mean
    variance = box_mean(weighted_guide * guide) - guide_sum * guide_mean
    slope = covariance / (variance.clamp(min=0) + RIDGE)
    return slope, target_mean - slope * guide_mean


class CSFAG(nn.Module):
    """Brings `coarse` to the size of `guide`, along the guide's edges."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.attend_coarse = CBAM(channels)
        self.attend_guide = CBAM(channels)
        self.to_map = conv(channels, 1, 1)

    def forward(self, guide: Tensor, coarse: Tensor) -> Tensor:
        small_guide = resize(guide, coarse)
        attended = self.attend_coarse(coarse) + self.attend_guide(small_guide)
        attention = self.to_map(attended.relu()).sigmoid()
        # The variance is a difference of near-equal numbers: in 16 bits nothing of it is left.
        # Autocast lowers none of the operations below, so they stay in the precision given them.
        exact = torch.promote_types(guide.dtype, torch.float32)
        slope, offset = fit_lines(small_guide.to(exact), coarse.to(exact), attention.to(exact))
        return torch.addcmul(resize(box_mean(offset), guide), resize(box_mean(slope), guide), guide)
