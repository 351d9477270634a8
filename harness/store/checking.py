"""Checks runs that come from outside the workspace, in a pack or in a report."""

import math
from types import SimpleNamespace
from typing import Annotated, Any, cast, get_type_hints

import numpy as np
from pydantic import BaseModel, Field, ValidationError, create_model

from harness.core.errors import listed
from harness.core.limits import MAX_PIXELS
from harness.core.records import Cohort, Run
from harness.files.text import Strict
from harness.metrics.registry import metrics_of
from harness.metrics.segmentation import METRICS

COUNTS = ("tp", "fp", "fn", "tn")
_FROM_COUNTS = ("dice", "jaccard", "threshold_jaccard", "sensitivity", "specificity", "accuracy",
                "precision", "fpr", "fnr", "mcc", "rand", "adjusted_rand")  # fmt: skip

Count = Annotated[int, Field(ge=0, lt=2**63)]


class KnownLeak(Strict):
    count: Count
    ids: list[str] | None
    message: str = ""


class _Training(BaseModel):
    curve: list[dict[str, float | None]] | None = None


class _Provenance(BaseModel, strict=True):
    """The keys that are computed with; the rest are only shown."""

    parameters: Count | None = None
    latency_ms: float | None = None
    citation: str = ""
    tries: Count = 0
    doubt: str = ""
    leak: KnownLeak | None = None
    libraries: dict[str, str] = {}
    training: _Training = _Training()


_FIELDS: dict[str, Any] = {name: (kind, ...) for name, kind in get_type_hints(Run).items()}
_FIELDS["seed"] = Count, ...
for _name, _empty in {"trained_images": {}, "artefact": "", "images": "", "reads": []}.items():
    _FIELDS[_name] = _FIELDS[_name][0], _empty  # format 1 lacks these
del _FIELDS["columns"]
RunRecord: Any = create_model("RunRecord", __base__=Strict, **_FIELDS)
"""The schema of `Run.record()`."""


def check_shapes(cohort: Cohort, run: Run) -> None:
    """Raises ValueError unless the run has all that boards read, for just these cases."""
    n, declared = len(cohort.ids), metrics_of(cohort.task, cohort.classes)
    _Provenance.model_validate(run.provenance)
    described = [cohort.ids, *cohort.groups.values(), cohort.patients or cohort.ids]
    if not n or len(set(cohort.ids)) < n or any(len(values) != n for values in described):
        raise ValueError("its list of images is empty, repeats one or has gaps")
    if cohort.ranked_by not in declared or (cohort.task == "classification") != bool(
        cohort.classes
    ):
        raise ValueError("its task, classes and ranking metric do not fit together")
    scored_on = (run.benchmark, run.split, run.fingerprint)
    if run.error is not None or scored_on != (cohort.benchmark, cohort.split, cohort.fingerprint):
        raise ValueError(f"{run.submission} was not scored on these images")
    if not all(0 < version < 2**31 for version in run.metric_versions.values()):
        raise ValueError(f"{run.submission} has a metric without a version")
    if lacking := [name for name in score_names(cohort, run) if name not in run.columns]:
        raise ValueError(f"{run.submission} lacks {listed(lacking)}")
    for name, column in run.columns.items():
        if column.shape != (n,) or not np.isfinite(column).all():
            raise ValueError(f"{name} of {run.submission} is not one number for each image")
        whole = name in COUNTS or name.startswith("label_")
        low, high = (0, MAX_PIXELS) if name in COUNTS else (-math.inf, math.inf)
        if name.startswith(("label_", "probability_")):
            low, high = 0, 1
        elif name in declared:
            low, high = declared[name].bounds
        slack = 0 if whole else 1 if name.startswith("e_") else 1e-9  # E-measure can pass 1
        wrong = (column < low - slack) | (column > high + slack) | (whole & (column % 1 != 0))
        if wrong.any():
            at = wrong.argmax()
            raise ValueError(f"{name} of {run.submission} on {cohort.ids[at]} is {column[at]}")
    if cohort.task == "segmentation" and not truth_of(cohort, run)[1].all():
        raise ValueError(f"{run.submission} has an image without pixels")


def score_names(cohort: Cohort, run: Run) -> list[str]:
    if cohort.task == "segmentation":
        return [*COUNTS, *run.metric_versions]
    return [f"{kind}_{name}" for name in cohort.classes for kind in ("label", "probability")]


def truth_of(cohort: Cohort, run: Run) -> np.ndarray:
    """What the scores say of the ground truth: each case's labels, or lesion and image size."""
    if cohort.task == "classification":
        return np.stack([run.columns[f"label_{name}"] for name in cohort.classes])
    tp, fp, fn, tn = (run.columns[name] for name in COUNTS)
    return np.stack([tp + fn, tp + fp + fn + tn])


def contradictions(cohort: Cohort, run: Run, truth: np.ndarray) -> list[str]:
    """Scores that do not follow from their pixel counts, and counts that imply another truth."""
    who = f"{run.submission}, seed {run.seed}"
    found = [
        f"{who}, image {cohort.ids[at]}: its counts or labels imply another ground truth"
        for at in np.flatnonzero((truth_of(cohort, run) != truth).any(axis=0))
    ]
    if cohort.task == "classification":
        return found
    keys = [key for key in _FROM_COUNTS if run.metric_versions.get(key) == METRICS[key].version]
    for at, case_id in enumerate(cohort.ids):
        tp, fp, fn, tn = counts = [int(run.columns[name][at]) for name in COUNTS]
        pair = SimpleNamespace(tp=tp, fp=fp, fn=fn, tn=tn, pixels=sum(counts), equal=fp == fn == 0)
        for key in keys:
            given, due = run.columns[key][at], METRICS[key].compute(cast(Any, pair))
            if abs(given - due) > 1e-9:
                found.append(f"{who}, image {case_id}: {key} is {given}; its counts give {due}")
    return found


def first_problem(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
