"""What training minimises, and the validation score that picks the checkpoint."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from harness.core.errors import HarnessError, listed
from harness.data.case import Case
from harness.metrics import multiclass
from harness.metrics.classification import metrics
from harness.stats.bootstrap import Counts
from harness.submission.manifest import Model
from harness.tasks.class_reading import outputs_named
from harness.training.examples import Examples
from harness.training.recipe import Recipe

_PIXELS = (1, 2)


def as_logits(output: Tensor, model: Model, exclusive: bool) -> Tensor:
    """`exclusive` says that the channels' probabilities sum to one."""
    output = output.float()
    if model.output == "logits":
        return output
    # Looking would make each step wait for a GPU, so there it is left to validation.
    if not (output.requires_grad and output.is_cuda) and (output.min() < 0 or output.max() > 1):
        raise HarnessError('The model\'s values are outside 0 to 1: set output = "logits".')
    # Squeezed rather than clamped, which would leave a saturated pixel with no gradient.
    squeezed = output * (1 - 2e-7) + 1e-7
    return squeezed.log() if exclusive else squeezed.logit()


class Segmentation:
    metric = "dice"

    def __init__(self, model: Model, recipe: Recipe, cases: Sequence[Case] = ()) -> None:
        self.model, self.losses = model, recipe.losses

    def examples(self, cases: Sequence[Case]) -> Examples:
        return Examples(cases, self.model)

    def logits(self, output: Tensor, masks: Tensor) -> Tensor:
        """The lesion's logit at each pixel of the masks."""
        maps = output[:, None] if output.ndim == 3 else output
        if maps.ndim != 4 or maps.shape[1] > 2 or len(maps) != len(masks):
            raise HarnessError(
                f"For {len(masks)} images the model gave the shape {tuple(output.shape)}. A "
                "segmenter gives N × 1 × H × W, or two channels with the lesion second."
            )
        maps = as_logits(maps, self.model, exclusive=maps.shape[1] == 2)
        if maps.shape[2:] != masks.shape[1:]:
            maps = functional.interpolate(maps, masks.shape[1:], mode="bilinear")
        return maps[:, 1] - maps[:, 0] if maps.shape[1] == 2 else maps[:, 0]

    def loss(self, output: Tensor, masks: Tensor) -> Tensor:
        logits = self.logits(output, masks)
        lesion = logits.sigmoid()
        overlap, total = (lesion * masks).sum(_PIXELS), (lesion + masks).sum(_PIXELS)
        terms = {
            "cross-entropy": lambda: functional.binary_cross_entropy_with_logits(logits, masks),
            "dice": lambda: 1 - ((2 * overlap + 1) / (total + 1)).mean(),
            "batch-dice": lambda: 1 - (2 * overlap.sum() + 1) / (total.sum() + 1),
        }
        return torch.stack([terms[name]() for name in self.losses]).sum()

    def measure(self, output: Tensor, masks: Tensor) -> Tensor:
        """Each image's Dice, at the model's input size."""
        lesion = self.logits(output, masks) > 0
        total = (lesion + masks).sum(_PIXELS)
        return torch.where(total > 0, 2 * (lesion * masks).sum(_PIXELS) / total, 1)

    def score(self, measures: Tensor) -> float | None:
        return measures.mean().item()


class Classification:
    """Cross-entropy, weighted so that the classes count equally however rare they are."""

    metric = "auc"

    def __init__(self, model: Model, recipe: Recipe, cases: Sequence[Case]) -> None:
        self.model, self.softmax = model, model.activation == "softmax"
        self.shares = torch.tensor(_labels(cases, model).mean(axis=0), dtype=torch.float32)
        for name, share in zip(model.classes, self.shares.tolist(), strict=True):
            if share in (0, 1):
                raise HarnessError(
                    f"{'All' if share else 'None'} of the training cases are '{name}', so that "
                    "class cannot be learnt. Remove it from `classes`."
                )

    def examples(self, cases: Sequence[Case]) -> Examples:
        return Examples(cases, self.model, _labels(cases, self.model))

    def logits(self, output: Tensor, labels: Tensor) -> Tensor:
        if output.numel() != labels.numel() or output.shape[:1] != labels.shape[:1]:
            raise HarnessError(
                f"For {len(labels)} images the model gave the shape {tuple(output.shape)}. It must "
                f"give one value for each of `classes`: {', '.join(self.model.classes)}."
            )
        return as_logits(output.reshape(labels.shape), self.model, exclusive=self.softmax)

    def loss(self, output: Tensor, labels: Tensor) -> Tensor:
        logits = self.logits(output, labels)
        shares = self.shares = self.shares.to(labels.device)
        if self.softmax:
            return functional.cross_entropy(logits, labels, weight=1 / (len(shares) * shares))
        weights = 0.5 / torch.where(labels > 0, shares, 1 - shares)
        return functional.binary_cross_entropy_with_logits(logits, labels, weights)

    def measure(self, output: Tensor, labels: Tensor) -> Tensor:
        logits = self.logits(output, labels)
        return torch.stack([labels, logits.softmax(1) if self.softmax else logits.sigmoid()], dim=1)

    def score(self, measures: Tensor) -> float | None:
        """The mean AUC of the classes that have one: a small validation set may lack a class."""
        formula = metrics([])["auc"].formula
        once = Counts.once(len(measures))
        areas = [
            formula(labels > 0, probabilities, once)[0]
            for labels, probabilities in measures.cpu().numpy().transpose(2, 1, 0)
            if 0 < labels.sum() < len(labels)
        ]
        return float(np.mean(areas)) if areas else None


class Multiclass(Classification):
    metric = "balanced_accuracy"

    def score(self, measures: Tensor) -> float | None:
        labels, probabilities = measures.cpu().numpy().transpose(1, 2, 0)
        columns = {
            f"label_{name}": row for name, row in zip(self.model.classes, labels, strict=True)
        }
        for name, row in zip(self.model.classes, probabilities, strict=True):
            columns[f"probability_{name}"] = row
        return multiclass.metrics(self.model.classes)[self.metric].value(columns)


def _labels(cases: Sequence[Case], model: Model) -> np.ndarray:
    """In the model's order of classes. Under softmax, one further class stands for the rest."""
    known, softmax = list(cases[0].labels), model.activation == "softmax"
    ours = {model.classes[at]: name for name in known for at in outputs_named(name, model.classes)}
    others = [name for name in model.classes if name not in ours]
    if len(others) > softmax:
        raise HarnessError(
            f"The benchmark has labels for {listed(known)}, but not for {listed(others)}. Correct "
            "`classes` in [model]; only a softmax may have one further class, for the rest."
        )
    labels = np.array(
        [[case.labels.get(ours.get(name, ""), 0) for name in model.classes] for case in cases]
    )
    if others:
        labels[:, model.classes.index(others[0])] = labels.sum(axis=1) == 0
    if softmax and (wrong := np.flatnonzero(labels.sum(axis=1) != 1)).size:
        raise HarnessError(
            f"{cases[wrong[0]].id} is not in exactly one of {listed(model.classes)}, as a softmax "
            'needs. Add a class for the rest, or use activation = "sigmoid".'
        )
    return labels


Objective = Segmentation | Classification
OBJECTIVES: dict[str, type[Objective]] = {
    "segmentation": Segmentation,
    "classification": Classification,
    "multiclass": Multiclass,
}
"""By the key of the task."""
