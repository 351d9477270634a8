"""Replace this network with your own, and name its weights in submission.toml."""

from torch import Tensor, nn


class DarkerThanTheRest(nn.Module):
    """Calls a pixel lesion if its surroundings are darker than the image as a whole."""

    def __init__(self) -> None:
        super().__init__()
        self.smooth = nn.Conv2d(3, 1, 9, padding=4, padding_mode="replicate", bias=False)
        nn.init.constant_(self.smooth.weight, 1 / self.smooth.weight.numel())

    def forward(self, images: Tensor) -> Tensor:
        """From normalised N × 3 × H × W images to N × 1 × H × W logits."""
        brightness = self.smooth(images)
        return 10 * (brightness.mean((2, 3), keepdim=True) - 0.3 - brightness)


def build() -> nn.Module:
    return DarkerThanTheRest()
