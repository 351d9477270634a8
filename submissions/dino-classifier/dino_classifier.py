"""A linear layer on the class token and the mean patch of an adapted DINOv2."""

from blocks.layers import join
from dino import WIDTH, AdaptedDino
from torch import Tensor, nn


class DinoClassifier(nn.Module):
    """One logit for each class. Height and width must be multiples of 14."""

    def __init__(self, classes: int = 2, rank: int = 8) -> None:
        super().__init__()
        self.dino = AdaptedDino(rank)
        self.head = nn.Linear(2 * WIDTH, classes)
        nn.init.zeros_(self.head.weight)

    def forward(self, image: Tensor) -> Tensor:
        [(patches, token)] = self.dino(image, [11])
        return self.head(join(token[:, 0], patches.mean((2, 3))))
