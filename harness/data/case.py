"""One image of a data set, with its ground truth."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from harness.core.errors import HarnessError
from harness.data.index import CaseRecord, Index

if TYPE_CHECKING:
    from harness.metrics.mask import Mask


@dataclass(frozen=True)
class Case:
    """One image, with its ground truth."""

    id: str
    index: Index = field(repr=False)

    @property
    def dataset(self) -> str:
        """With the ID, this tells apart the cases of a suite."""
        return self.index.name

    @property
    def record(self) -> CaseRecord:
        return self.index.cases[self.id]

    @property
    def image_path(self) -> Path | None:
        return self.index.folder / self.record.image.name if self.record.image else None

    @property
    def image_hash(self) -> str | None:
        return self.record.image.identity if self.record.image else None

    @property
    def shape(self) -> tuple[int, int]:
        """The native height and width: the mask's, or else the image's."""
        stored = self.record.mask or self.record.image
        return stored.shape if stored else (0, 0)

    @property
    def labels(self) -> dict[str, int]:
        return self.record.labels or {}

    def read_image(self) -> np.ndarray:
        """H × W × 3 RGB bytes."""
        from harness.files.images import decode_photograph

        if not (image := self.record.image):
            raise HarnessError(f"The image of {self.id} is not on disk. See `harness data list`.")
        return decode_photograph(self.index.read(image), self.image_path, image.orientation or 1)

    def read_truth(self) -> "Mask":
        from harness.data.truth import load_truth

        if not self.record.mask:
            raise HarnessError(f"The mask of {self.id} is not on disk. See `harness data list`.")
        return load_truth(self.index, self.record.mask)

    def read_mask(self) -> np.ndarray:
        """H × W booleans."""
        return self.read_truth().to_array()
