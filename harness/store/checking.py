"""Checks runs that come from outside the workspace, in a pack or in a report."""

from typing import Annotated, Any, get_type_hints

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError, create_model

from harness.core.errors import listed
from harness.core.records import Cohort, Provenance, Run
from harness.core.splits import FOLD, folds_of
from harness.files.text import Strict
from harness.tasks.registry import TASKS, task_of

Count = Annotated[int, Field(ge=0, lt=2**63)]


class KnownLeak(Strict):
    count: Count
    ids: list[str] | None
    message: str = ""


_PROVENANCE = TypeAdapter(Provenance)
_FIELDS: dict[str, Any] = {name: (kind, ...) for name, kind in get_type_hints(Run).items()}
_FIELDS["seed"] = Count, ...
_FIELDS["provenance"] = dict[str, Any], ...  # checked apart, so that it keeps all its keys
_ADDED = {
    "trained_images": {},
    "artefact": "",
    "images": "",
    "reads": [],
    "title": "",
}  # in format 2
for _name, _empty in _ADDED.items():
    _FIELDS[_name] = _FIELDS[_name][0], _empty
del _FIELDS["columns"]
RunRecord: Any = create_model("RunRecord", __base__=Strict, **_FIELDS)
"""The schema of `Run.record()`."""


def check_shapes(cohort: Cohort, run: Run) -> None:
    """Raises ValueError unless the run has all that boards read, for just these cases."""
    if cohort.task not in TASKS:
        raise ValueError(f"its task, {cohort.task}, is unknown")
    n, task = len(cohort.ids), task_of(cohort)
    _PROVENANCE.validate_python(run.provenance, strict=True)
    if "leak" in run.provenance:
        KnownLeak.model_validate(run.provenance["leak"])
    described = [cohort.ids, *cohort.groups.values(), cohort.patients or cohort.ids]
    if not n or len(set(cohort.ids)) < n or any(len(values) != n for values in described):
        raise ValueError("its list of images is empty, repeats one or has gaps")
    same_classes = bool(task.columns()) and [*task.classes] == cohort.classes
    if cohort.ranked_by not in task.metrics or not same_classes:
        raise ValueError("its task, classes and ranking metric do not fit together")
    folds = {str(fold.number) for fold in folds_of(cohort.split)}
    if folds and {*cohort.groups.get(FOLD, ())} != folds:
        raise ValueError("it does not say which fold each image is in")
    if not {*cohort.columns} <= task.metrics.keys():
        raise ValueError("it has a column that is no metric")
    same_place = (run.benchmark, run.split) == (cohort.benchmark, cohort.split)
    if run.error is not None or not same_place or not cohort.has_truth_of(run):
        raise ValueError(f"{run.submission} was not scored on these images")
    if not all(0 < version < 2**31 for version in run.metric_versions.values()):
        raise ValueError(f"{run.submission} has a metric without a version")
    ranges = task.columns(run.metric_versions)
    if lacking := [name for name in ranges if name not in run.columns]:
        raise ValueError(f"{run.submission} lacks {listed(lacking)}")
    for name, column in run.columns.items():
        if column.shape != (n,) or not np.isfinite(column).all():
            raise ValueError(f"{name} of {run.submission} is not one number for each image")
    for name, allowed in ranges.items():
        column = run.columns[name]
        wrong = (column < allowed.low - 1e-9) | (column > allowed.high + 1e-9)
        if (wrong := wrong | (allowed.whole & (column % 1 != 0))).any():
            at = wrong.argmax()
            raise ValueError(f"{name} of {run.submission} on {cohort.ids[at]} is {column[at]}")


def contradictions(cohort: Cohort, run: Run, truth: np.ndarray) -> list[str]:
    """Scores that do not follow from each other, or that imply another truth."""
    task = task_of(cohort)
    others = np.flatnonzero((task.truth_in(run.columns) != truth).any(axis=0)).tolist()
    found = [(at, "its counts or labels imply another ground truth") for at in others]
    return [
        f"{run.submission}, seed {run.seed}, image {cohort.ids[at]}: {reason}"
        for at, reason in [*found, *task.contradictions(run)]
    ]


def first_problem(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
