"""The tasks, by the key under which benchmarks and runs name theirs."""

from collections.abc import Sequence
from functools import cache

from harness.core.records import Cohort
from harness.data.index import Index
from harness.tasks.diagnosis import Diagnosis
from harness.tasks.segmentation import Segmentation
from harness.tasks.task import Task

TASKS: dict[str, type[Task]] = {task.key: task for task in (Segmentation, Diagnosis)}


def task_for(key: str, classes: Sequence[str] = ()) -> Task:
    return _task(key, tuple(classes))


def task_of(cohort: Cohort) -> Task:
    return task_for(cohort.task, cohort.classes)


def tasks_on(index: Index) -> list[Task]:
    """The tasks for which a user's own data set has the truth."""
    tasks = (task_for(key, index.classes) for key in TASKS)
    return [task for task in tasks if all(map(task.truth, index.cases.values()))]


@cache
def _task(key: str, classes: tuple[str, ...]) -> Task:
    return TASKS[key].on(classes)
