"""Batches of images with their targets, read from the cache that evaluation uses too."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from harness.core.cache import cached
from harness.core.log import progress
from harness.core.parallel import ordered_map
from harness.data.case import Case
from harness.runner.inputs import fit, model_input
from harness.submission.manifest import Model
from harness.training.augment import augment
from harness.training.recipe import Recipe

Batch = tuple[np.ndarray, np.ndarray]
"""N × H × W × 3 values from 0 to 255; and N × H × W masks or N × classes labels, of 0 and 1."""


class Examples:
    """Holds no images itself, so memory does not grow with the data set."""

    def __init__(
        self, cases: Sequence[Case], model: Model, labels: np.ndarray | None = None
    ) -> None:
        """The targets are these labels, or else the cases' masks."""
        self.cases, self.model, self.labels = cases, model, labels

    def __len__(self) -> int:
        return len(self.cases)

    def prepare(self, description: str) -> None:
        """Fills the cache, on all cores."""
        for _ in progress(ordered_map(self._read, range(len(self))), len(self), description):
            pass

    def in_order(self, batch_size: int) -> Iterator[Batch]:
        for start in range(0, len(self), batch_size):
            numbers = range(start, min(start + batch_size, len(self)))
            yield self._stack(numbers, [self._read(number) for number in numbers])

    def first(self, count: int) -> Batch:
        return next(self.in_order(count))

    def drawn(self, recipe: Recipe, seed: int, step: int) -> Batch:
        """That step's augmented batch, out of one shuffled pass over the cases after another."""
        places = range(step * recipe.batch_size, (step + 1) * recipe.batch_size)
        size = len(self)
        numbers = [_shuffled(size, seed, place // size)[place % size] for place in places]
        random = np.random.default_rng([seed, step, 1])
        return self._stack(numbers, [augment(*self._read(n), recipe, random) for n in numbers])

    def _read(self, number: int) -> tuple[np.ndarray, np.ndarray | None]:
        case = self.cases[number]
        return model_input(case, self.model), self._mask(case) if self.labels is None else None

    def _mask(self, case: Case) -> np.ndarray:
        assert case.record.mask and self.model.size
        nearest = self.model.model_copy(update={"interpolation": "nearest"})
        key = (case.record.mask.truth, nearest.size, nearest.resize)
        data = cached("masks", key, lambda: fit(case.read_mask().astype("u1"), nearest).tobytes())
        return np.frombuffer(data, np.uint8).reshape(self.model.size)

    def _stack(self, numbers: Sequence[int], pairs: list) -> Batch:
        images, masks = zip(*pairs, strict=True)
        return np.stack(images), np.stack(masks) if self.labels is None else self.labels[numbers]


@lru_cache(maxsize=2)
def _shuffled(size: int, seed: int, number: int) -> list[int]:
    return np.random.default_rng([seed, number, 2]).permutation(size).tolist()
