"""Work for another process, which writes its checkpoint and run folders but not the database."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harness.benchmarks.training_set import open_training_set
from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.core.splits import Fold
from harness.evaluation.benchmark_choice import choose_targets
from harness.evaluation.evaluate import score_only
from harness.evaluation.options import Options
from harness.evaluation.plan import plan as planned_runs
from harness.evaluation.runs import is_made
from harness.runner.process import LoadedModels
from harness.submission.identity import version_of
from harness.submission.loading import Submission

if TYPE_CHECKING:
    from harness.training.plan import Plan


@dataclass(frozen=True)
class Training:
    benchmark: str
    recipe: str
    seed: int
    device: str = "auto"
    folds: tuple[Fold, ...] = ()
    """For a cross-validation, which is a training for each."""


@dataclass(frozen=True)
class Job:
    submission: Submission
    evaluations: tuple[Options, ...]
    training: Training | None = None
    """To be done before the evaluations."""

    def __str__(self) -> str:
        if not (training := self.training):
            return self.submission.entry_name()
        name = self.submission.entry_name(training.recipe)
        return f"{name} on {training.benchmark}, seed {training.seed}"

    def __call__(self) -> str | None:
        """Does the work, and returns what went wrong, if anything did."""
        try:
            if self.training:
                from harness.training.train import train

                for plan in self.plans():
                    train(plan, self.training.device)
            for options in self.evaluations:
                score_only(self.submission, options)
        except (HarnessError, OSError) as error:
            return str(error)
        return None

    def sharing_its_gpu(self) -> "Job":
        shared = (
            replace(each, run=replace(each.run, shares_gpu=True)) for each in self.evaluations
        )
        return replace(self, evaluations=tuple(shared))

    def key(self) -> str:
        """The same whenever the same command is repeated."""
        submission = self.submission
        identity = (submission.folder, submission.entry_name(), version_of(submission))
        return hash_json(*identity, self.evaluations, self.training)[:20]

    def plans(self) -> "list[Plan]":
        """The trainings that are still to be done."""
        if not (training := self.training):
            return []
        from harness.training.plan import Plan  # `eval` alone starts faster without it

        sets = [open_training_set(training.benchmark, fold) for fold in training.folds or (None,)]
        plans = [Plan(self.submission, data, training.recipe, training.seed) for data in sets]
        return [plan for plan in plans if not plan.finished_record()]

    def is_done(self) -> bool:
        return not self.plans() and all(map(self._is_scored, self.evaluations))

    def _is_scored(self, options: Options) -> bool:
        for target in choose_targets(self.submission, options):
            for benchmark in target.benchmarks:
                cohort = benchmark.cohort(options.split)
                entries = planned_runs(self.submission, benchmark, target.options, LoadedModels())
                if not all(is_made(run, cohort) for entry in entries for run in entry):
                    return False
        return True


Finished = tuple[Job, str | None]
"""A job, with what went wrong in it."""
