"""Batches of images with their targets, read from the cache that evaluation uses too."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from harness.core.cache import cached
from harness.core.errors import HarnessError, listed
from harness.core.log import progress
from harness.core.parallel import ordered_map
from harness.data.case import Case
from harness.runner.inputs import fit, model_input
from harness.submission.manifest import Model
from harness.training.augment import augment
from harness.training.recipe import Recipe

Batch = tuple[np.ndarray, np.ndarray]
"""N × H × W × 3 bytes; and N × H × W masks or N × classes labels, of 0 and 1."""


class Examples:
    """Holds no images itself, so memory does not grow with the data set."""

    def __init__(self, cases: Sequence[Case], model: Model) -> None:
        self.cases, self.model = cases, model
        self.labels = _labels(cases, model) if model.classes else None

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

    def drawn(self, recipe: Recipe, seed: int, step: int) -> Batch:
        """That step's augmented batch, out of one shuffled pass over the cases after another."""
        places = range(step * recipe.batch_size, (step + 1) * recipe.batch_size)
        size = len(self)
        numbers = [_shuffled(size, seed, place // size)[place % size] for place in places]
        random = np.random.default_rng([seed, step, 1])
        return self._stack(numbers, [augment(*self._read(n), recipe, random) for n in numbers])

    def _read(self, number: int) -> tuple[np.ndarray, np.ndarray | None]:
        case = self.cases[number]
        return model_input(case, self.model), None if self.model.classes else self._mask(case)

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


def _labels(cases: Sequence[Case], model: Model) -> np.ndarray:
    """In the model's order of classes. Under softmax, one further class stands for the rest."""
    known, softmax = list(cases[0].labels), model.activation == "softmax"
    others = [name for name in model.classes if name not in known]
    if len(others) > softmax:
        raise HarnessError(
            f"The benchmark has labels for {listed(known)}, but not for {listed(others)}. Correct "
            "`classes` in [model]; only a softmax may have one further class, for the rest."
        )
    labels = np.array([[case.labels.get(name, 0) for name in model.classes] for case in cases])
    if others:
        labels[:, model.classes.index(others[0])] = labels.sum(axis=1) == 0
    if softmax and (wrong := np.flatnonzero(labels.sum(axis=1) != 1)).size:
        raise HarnessError(
            f"{cases[wrong[0]].id} is not in exactly one of {listed(model.classes)}, as a softmax "
            'needs. Add a class for the rest, or use activation = "sigmoid".'
        )
    return labels
