"""What the owner of mask files says about them, where the files alone leave it open."""

from dataclasses import dataclass
from typing import Literal

from harness.core.errors import HarnessError

Letterbox = Literal["centre", "corner"]


@dataclass(frozen=True)
class Encoding:
    lesion_values: tuple[float, ...] = ()
    scale: float | None = None
    """The value that means certainty."""
    invert: bool = False
    """The lesion is the darker value."""
    logits: bool = False
    any_colour: bool = False
    """Every colour but black is lesion."""
    letterbox: Letterbox | None = None
    """Where the picture lies on a padded canvas."""

    def __post_init__(self) -> None:
        given = {"--lesion-value": self.lesion_values, "--scale": self.scale}
        given |= {"--logits": self.logits, "--invert": self.invert and self.lesion_values}
        if len(clashing := [option for option, value in given.items() if value]) > 1:
            raise HarnessError(f"{' and '.join(clashing)} contradict each other. Give only one.")

    @property
    def names_values(self) -> bool:
        return bool(self.lesion_values or self.scale)


def letterbox_area(
    canvas: tuple[int, ...], picture: tuple[int, ...], place: Letterbox = "centre"
) -> tuple[slice, slice]:
    """The rows and columns of a canvas that a picture covers when it is scaled to fit."""
    scale = min(side / length for side, length in zip(canvas, picture, strict=True))

    def span(side: int, length: int) -> slice:
        covered = max(round(length * scale), 1)
        start = (side - covered) // 2 if place == "centre" else 0
        return slice(start, start + covered)

    return span(canvas[0], picture[0]), span(canvas[1], picture[1])
