"""Holds a model to the training images that it was first declared with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.benchmarks.image_sets import meaning_in_format_1
from harness.core.log import note
from harness.core.records import Cohort, Run
from harness.data.official import official_ids
from harness.store.folders import read_run, run_folder
from harness.submission.training_data import TrainingData
from harness.tasks.registry import task_of

_FEWEST_SHARED = 3


def fixed_training(
    declared: TrainingData, run: Run, cohort: Cohort, history: Sequence[Run]
) -> TrainingData:
    """`history` is every earlier run, removed ones too."""
    earlier = [old for old in history if old.origin == "local" and old.trained_on is not None]
    same = [
        old for old in earlier if _same_model(old, run) or _agree_across_splits(old, run, cohort)
    ]
    if declared.items is None:  # saying nothing must not make a known leak vanish
        last = next((old for old in reversed(same) if old.submission == run.submission), None)
        if last is None:
            return declared
        declared = TrainingData(last.trained_on, last.trained_ids, last.trained_images)
    images = dict(declared.images)
    for item in declared.items or ():
        if "ids:" in item or official_ids(item) is not None:  # a list says itself what it holds
            continue
        first = next((old for old in same if item in (old.trained_on or ())), None)
        digest = first and (first.trained_images.get(item) or meaning_in_format_1(item))
        if digest and digest != images.get(item):
            images[item] = digest
            note(
                f"{item} has changed since {run.submission} was first declared with it, so its "
                "images of that time count. If it was trained again, list its new training images "
                "with DATASET/ids:FILE."
            )
    return replace(declared, images=images)


def _same_model(old: Run, run: Run) -> bool:
    namesake = old.submission == run.submission
    if old.artefact == run.artefact or (namesake and old.predictions == run.predictions):
        return True
    # Format 1 has no hash of the weights alone, so a model is known by its name and code.
    by_code = run.provenance["kind"] != "predictions" and "training" not in run.provenance
    same_code = namesake and (old.version, old.seed) == (run.version, run.seed)
    return by_code and same_code and not old.artefact


def _agree_across_splits(old: Run, run: Run, cohort: Cohort) -> bool:
    """Whatever became of its files, a model predicts the same on images that both splits have."""
    resplit = old.benchmark == run.benchmark and old.fingerprint != run.fingerprint
    if not resplit or not (found := read_run(run_folder(old.id))):
        return False
    _, then, now = np.intersect1d(found[0].ids, cohort.ids, return_indices=True)
    names = list(task_of(cohort).columns())
    if len(now) < _FEWEST_SHARED or not found[1].columns.keys() >= {*names}:
        return False
    before = np.stack([found[1].columns[name][then] for name in names])
    after = np.stack([run.columns[name][now] for name in names])
    return bool(after.std(axis=1).any()) and np.allclose(before, after, rtol=1e-5)
