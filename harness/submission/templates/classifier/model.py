"""Replace this network with your own, and name its weights in submission.toml."""

import torch
from torch import Tensor, nn


class CentreColour(nn.Module):
    """Scores each class by the mean colour at the centre of the image."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor([[-2.0, 0, 1], [0, 1, -1], [1, 0, -1]]))

    def forward(self, images: Tensor) -> Tensor:
        """From normalised N × 3 × H × W images to N × classes logits."""
        height, width = images.shape[2:]
        centre = images[..., 2 * height // 5 : 3 * height // 5, 2 * width // 5 : 3 * width // 5]
        return centre.mean((2, 3)) @ self.weight.T


def build() -> nn.Module:
    return CentreColour()
