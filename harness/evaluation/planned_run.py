"""One run, as it is known before it is made, and how those of several folds become one."""

import operator
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import reduce

from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.core.records import Provenance
from harness.core.splits import fold_of_item
from harness.submission.training_data import TrainingData
from harness.tasks.task import Predictions, PredictionSource


@dataclass(frozen=True)
class PlannedRun:
    """One run, before it is known whether it was made already."""

    name: str
    seed: int
    version: str
    content: str
    artefact: str
    training: TrainingData
    source: PredictionSource
    provenance: Provenance
    reads: list[str] = field(default_factory=list)
    reusable: bool = False
    """Whether a stored run may stand in for this one, if its `reads` still hold."""
    isolated: bool = False
    """Whether it would run in isolation, so that a run made without cannot stand in for it."""
    as_given: bool = False
    """Store it even if it looks misread."""
    release: Callable[[], None] = lambda: None
    """Frees the model, once it has been run on every test set."""


def stitched(folds: Sequence[PlannedRun]) -> PlannedRun:
    """One run over all cases, from the run of each fold's model on that fold."""
    first, facts = folds[0], Provenance()
    training = reduce(operator.or_, (each.training for each in folds))
    by_fold = any(fold_of_item(item)[0] for item in training.items or ())
    is_a_model = first.provenance["kind"] != "predictions"
    if by_fold and is_a_model and len({each.artefact for each in folds}) < len(folds):
        raise HarnessError(
            f"{first.name} has the same weights for two folds, so it cannot have been trained on "
            "the other folds alone. List each fold's own under `weights`."
        )

    def predictions() -> Predictions:
        for each in folds:
            with closing(each.source.predictions()) as own:
                yield from own
            each.release()
            facts.update(each.source.facts)

    return replace(
        first,
        content=hash_json([each.content for each in folds]),
        artefact=hash_json([each.artefact for each in folds]),
        training=training,
        source=PredictionSource(predictions, facts=facts),
        reads=sorted({digest for each in folds for digest in each.reads}),
    )
