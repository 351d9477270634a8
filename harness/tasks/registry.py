"""The tasks, by the key under which benchmarks and runs name theirs."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from harness.core.records import Cohort
from harness.data.case import Case
from harness.data.index import Index
from harness.tasks.diagnosis import Diagnosis
from harness.tasks.multiclass import Multiclass
from harness.tasks.segmentation import Segmentation
from harness.tasks.task import Task

TASKS: dict[str, type[Task]] = {task.key: task for task in (Segmentation, Diagnosis, Multiclass)}


def task_for(key: str, classes: Sequence[str] = ()) -> Task:
    return _task(key, tuple(classes))


def task_of(cohort: Cohort) -> Task:
    return task_for(cohort.task, cohort.classes)


def tasks_on(index: Index) -> list[Task]:
    """The tasks for which a user's own data set has the truth."""
    general = (task_for(key, index.classes) for key, task in TASKS.items() if key == task.kind)
    cases = [Case(case_id, index) for case_id in index.cases]
    known = [task for task in general if all(map(task.truth, index.cases.values()))]
    return [most_fitting(task, task.truth_of(cases)) for task in known]


def most_fitting(task: Task, truth: np.ndarray) -> Task:
    alike = (task_for(key, task.classes) for key, other in TASKS.items() if other.kind == task.kind)
    return next((other for other in alike if other.suits(truth)), task)


@cache
def _task(key: str, classes: tuple[str, ...]) -> Task:
    return TASKS[key].on(classes)
