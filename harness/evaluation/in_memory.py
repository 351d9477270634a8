"""Scores of batches in memory, as a training loop has them. No workspace is read or written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.core.errors import HarnessError
from harness.core.result import Result, flattened
from harness.metrics.declaration import Metric
from harness.tasks.registry import most_fitting, task_for
from harness.tasks.task import Batch, Task, at_their_peaks


@dataclass(frozen=True, repr=False, eq=False)
class BatchScores(Result):
    """Add those of several batches, with `+` or `sum`, for the scores of all their images."""

    general_task: Task
    asked: tuple[str, ...]
    batches: tuple[dict[str, np.ndarray], ...]

    def __add__(self, other: "BatchScores") -> "BatchScores":
        if (self.general_task, self.asked) != (other.general_task, other.asked):
            raise HarnessError("Only batches with the same metrics and classes can be added.")
        return BatchScores(self.general_task, self.asked, self.batches + other.batches)

    def __radd__(self, start: int) -> "BatchScores":
        """`sum` starts from 0."""
        return self if start == 0 else NotImplemented

    def __len__(self) -> int:
        return len(next(iter(self.per_image.values())))

    def __getitem__(self, metric: str) -> float | None:
        """The score over all images; None where it is undefined, as AUC is with one class."""
        if (chosen := self.task.metric(metric)).per_image and chosen.key not in self.per_image:
            raise HarnessError(f"{metric} was not computed. Add it to `metrics`.")
        return chosen.value(self.per_image)

    @cached_property
    def per_image(self) -> dict[str, np.ndarray]:
        joined = {
            key: np.concatenate([each[key] for each in self.batches]) for key in self.batches[0]
        }
        return at_their_peaks(joined)

    @cached_property
    def task(self) -> Task:
        """Whether each case has one of several classes shows only in all the labels together."""
        return most_fitting(self.general_task, self.general_task.truth_in(self.per_image))

    @property
    def metrics(self) -> list[Metric]:
        task = self.task
        usual = [first := task.metric(task.ranked_by), *task.beside(first, task.on_a_board)]
        return list(map(task.metric, self.asked)) or usual

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """For a logger, as in `wandb.log(scores.to_dict("val/"))`."""
        return flattened({metric.key: self[metric.key] for metric in self.metrics}, prefix)

    def records(self) -> list[dict[str, Any]]:
        rows = zip(*(column.tolist() for column in self.per_image.values()), strict=True)
        return [dict(zip(self.per_image, row, strict=True)) for row in rows]

    def __repr__(self) -> str:
        scores = ", ".join(f"{key} {value:.4f}" for key, value in self.to_dict().items())
        return f"<Scores of {len(self):,} images: {scores}>"


def score_batch(
    prediction: Any,
    truth: Any,
    metrics: Sequence[str],
    classes: Sequence[str],
    activation: str | None,
) -> BatchScores:
    if activation not in (None, "sigmoid", "softmax"):
        raise HarnessError(f"`activation` is 'sigmoid' or 'softmax', not {activation!r}.")
    task = task_for("classification" if classes else "segmentation", classes)
    asked = tuple(key.lower() for key in metrics)
    columns = task.score_arrays(
        _batch(prediction), _batch(truth), asked or task.on_a_board, activation
    )
    scores = BatchScores(task, asked, (columns,))
    _ = scores.metrics  # so that an unknown one is refused at once
    return scores


def _batch(values: Any) -> Batch:
    return list(map(_array, values)) if isinstance(values, list | tuple) else _array(values)


def _array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):  # a tensor, perhaps on a GPU and in a type that NumPy lacks
        tensor = values.detach().cpu()
        values = (
            tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
        )
    array = np.asarray(values)
    if array.dtype.kind not in "buif":
        raise HarnessError(f"Arrays or tensors of numbers are expected, not {values!r:.60}.")
    return array.astype(np.float32) if array.dtype == np.float16 else array
