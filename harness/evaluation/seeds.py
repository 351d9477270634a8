"""Decides which runs are an entry's seeds once new ones arrive."""

from collections.abc import Sequence
from itertools import combinations

from harness.core.errors import HarnessError, listed
from harness.core.log import note
from harness.core.records import Run
from harness.evaluation.options import OtherSeeds
from harness.store import folders
from harness.store.predictions import has_predictions, kept_predictions
from harness.tasks.task import Task


def settle_seeds(
    task: Task, before: Sequence[Run], new: Sequence[Run], whole: bool, choice: OtherSeeds | None
) -> list[Run]:
    """The entry's current runs. `whole` says that the new ones are all of its seeds."""
    first, by_seed = new[0], {run.seed: run for run in new}
    others = [run for run in before if run.seed not in by_seed]
    kept = [run for run in others if _method(run) == _method(first)]
    if choice == "drop" or (whole and choice is None):
        kept = []
    replaced = [
        old.seed
        for old in before
        if (run := by_seed.get(old.seed))
        and old.predictions != run.predictions
        and (old.fingerprint == run.fingerprint or old.artefact != run.artefact)
    ]
    if replaced and kept and choice is None:
        raise HarnessError(
            f"{first.submission} has new predictions for seed {replaced[0]} on {first.benchmark}, "
            f"and earlier ones for {_seeds(kept)}. If all are runs of one method, give "
            "--other-seeds keep. If the method has changed, give --other-seeds drop. For one more "
            f"run, give --seed {max(run.seed for run in before) + 1}."
        )
    _refuse_repeats(task, new, kept)
    if dropped := [run for run in others if run.id not in {each.id for each in kept}]:
        note(f"{first.submission} on {first.benchmark} no longer includes {_seeds(dropped)}.")
    return [*kept, *new]


def _method(run: Run) -> object:
    """Runs are replicates only if they agree on this."""
    if run.provenance.get("kind") == "predictions":
        return None
    return run.version, run.provenance.get("training", {}).get("settings")


def _seeds(runs: Sequence[Run]) -> str:
    numbers = sorted(run.seed for run in runs)
    return f"seed {numbers[0]}" if len(numbers) == 1 else f"seeds {listed(numbers)}"


def _refuse_repeats(task: Task, new: Sequence[Run], kept: Sequence[Run]) -> None:
    # The database is held by the caller, so the others' scores come from their folders.
    found = (folders.read_run(folders.run_folder(run.id)) for run in kept)
    others = [each[1] if each else run for each, run in zip(found, kept, strict=True)]
    pairs = [*combinations(new, 2), *((old, run) for old in others for run in new)]
    for a, b in pairs:
        if _are_one_run(task, a, b):
            raise HarnessError(
                f"{a.submission} has identical predictions under seeds {a.seed} and {b.seed} on "
                f"{a.benchmark}, apart from how they were saved, which would pass for training "
                "with no noise. Each seed needs a training run of its own. If one is left from an "
                f"earlier call, run: harness remove {a.submission} -b {a.benchmark} --seed {a.seed}"
            )


def _are_one_run(task: Task, a: Run, b: Run) -> bool:
    if a.predictions == b.predictions:
        return True
    if a.fingerprint != b.fingerprint or not (a.columns and b.columns):
        return False
    return task.are_one_run(a, b, kept_predictions if all(map(has_predictions, (a, b))) else None)
