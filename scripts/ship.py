"""Makes the results in submissions/shipped/: trains, scores on the test splits once, and copies.

    python scripts/ship.py trained                      # all that are missing, seed 0 first
    python scripts/ship.py trained fac-net --seed 0     # makes one again
    python scripts/ship.py published dsnet MASKS/       # scores maps that others released

It can be interrupted and repeated, and several copies of it share the trainings between them.
"""

import copy
import shutil
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from filelock import Timeout

import harness
from harness.benchmarks.benchmark import open_benchmark
from harness.benchmarks.training_set import open_training_set
from harness.core.errors import HarnessError
from harness.core.resources import SHIPPED_RUNS
from harness.core.workspace import lock, write_atomically
from harness.evaluation.evaluate import Evaluation, Failure, evaluate_all
from harness.evaluation.options import Options
from harness.metrics.prediction import Prediction
from harness.store import folders, shipped
from harness.store.predictions import kept_predictions
from harness.submission.checkpoints import WEIGHTS
from harness.submission.loading import load_submission
from harness.training.plan import Plan

SEEDS = 3
MASK_SIZE = (192, 256)
MOST_LOSS = 0.001
"""How far storing the masks at that size may move the mean Dice."""
MAX_FILE_BYTES = 5_000_000


@dataclass(frozen=True)
class Training:
    model: str
    settings: list[str] = field(default_factory=list)
    ships_weights: bool = False
    """Those of seed 0, as float16."""
    recipe: str = "board-skin"
    source: str = "isic2017-small"
    tests: tuple[str, ...] = ("isic2017-small", "ph2")


TRAININGS = [
    Training("pran"),
    Training("csag-dccnet"),
    Training("inception-unet", ["dropout=false"], ships_weights=True),
    Training("fac-net"),
    Training("ce-net"),
    Training("unet-small"),
    Training("unet"),
]


@dataclass(frozen=True)
class Published:
    benchmark: str
    trained_on: list[str] | None
    description: str
    url: str
    source: str


PUBLISHED = {
    "dsnet": Published(
        "ph2",
        None,  # the repository does not say
        "DSNet",
        "https://github.com/kamruleee51/Skin-Lesion-Segmentation-Using-Proposed-DSNet",
        "the authors' own masks, from their repository at commit e814c77",
    ),
}

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
Target = Annotated[Path, typer.Option(help="Another checkout's folder, when run from a copy.")]


@app.command()
def trained(
    models: Annotated[list[str] | None, typer.Argument()] = None,
    seed: int | None = None,
    to: Target = SHIPPED_RUNS,
) -> None:
    """Train and ship the named models or, with none named, whatever is missing."""
    for number in range(SEEDS) if seed is None else [seed]:
        for training in TRAININGS:
            targets = [to / test / training.model / f"seed-{number}" for test in training.tests]
            missing = not all((folder / folders.RECORD).exists() for folder in targets)
            if training.model in models if models else missing:
                try:
                    with lock(f"ship-{training.model}-{number}").acquire(timeout=0):
                        _train_and_ship(training, number, to)
                except Timeout:
                    print(f"Another process has {training.model}, seed {number}.")


@app.command()
def published(name: str, maps: Path, to: Target = SHIPPED_RUNS) -> None:
    """Ship the per-image scores of released maps, and none of the maps."""
    about = PUBLISHED[name]
    [result] = harness.evaluate(
        maps,
        about.benchmark,
        name=name,
        trained_on=about.trained_on,
        description=about.description,
        url=about.url,
    )
    result.run.provenance["source"] = about.source
    _write(result, to / about.benchmark / name / "seed-0")


def _train_and_ship(training: Training, seed: int, to: Path) -> None:
    from harness.training.train import train

    submission = load_submission(training.model, training.settings)
    plan = Plan(submission, open_training_set(training.source), training.recipe, seed)
    train(plan)
    if training.ships_weights and seed == 0:
        _ship_weights(plan.folder / WEIGHTS, to.parent / training.model / "seed-0.safetensors")
    options = Options(
        training.tests,
        seed=seed,
        recipe=training.recipe,
        source=training.source,
        other_seeds="keep",
    )
    for outcome in evaluate_all([submission], options):
        if isinstance(outcome, Failure):
            raise outcome.error
        [result] = outcome
        folder = to / result.run.benchmark / training.model / f"seed-{seed}"
        _write(result, folder, _compact_masks(result))


def _ship_weights(checkpoint: Path, target: Path) -> None:
    """The checkpoint is rounded too, so that the shipped scores are those of these weights."""
    from safetensors.torch import load, save

    weights = load(checkpoint.read_bytes())
    halved = {k: each.half() if each.is_floating_point() else each for k, each in weights.items()}
    data = save(halved)
    if len(data) > MAX_FILE_BYTES or not all(each.isfinite().all() for each in halved.values()):
        raise HarnessError(f"{checkpoint} does not fit in float16 and {MAX_FILE_BYTES:,} bytes.")
    write_atomically(checkpoint, data)
    write_atomically(target, data)


def _compact_masks(result: Evaluation) -> bytes:
    masks, dice = [], []
    with kept_predictions(result.run) as kept:
        for case in open_benchmark(result.run.benchmark).cases(result.run.split):
            prediction = kept[case.id]
            small = prediction.mask.sampled(*MASK_SIZE)
            again = Prediction.from_mask(small, case.shape).mask.to_array()
            truth = case.read_mask()
            masks.append(small)
            dice.append(2 * (again & truth).sum() / max(again.sum() + truth.sum(), 1))
    if (loss := abs(np.mean(dice) - result.run.columns["dice"].mean())) > MOST_LOSS:
        raise HarnessError(f"At {MASK_SIZE} the masks' Dice moves by {loss:.4f}. Raise MASK_SIZE.")
    print(f"Storing the masks moves their Dice by {100 * loss:.3f} points.")
    return shipped.pack_masks(masks)


def _write(result: Evaluation, folder: Path, masks: bytes | None = None) -> None:
    run, cohort = result.run, result.cohort
    # Timings were taken on a busy machine, and PH2's terms forbid passing on its diagnoses.
    provenance = copy.deepcopy(run.provenance)
    provenance.pop("latency_ms", None)
    provenance.pop("peak_memory_mb", None)
    if "training" in provenance:
        del provenance["training"]["seconds"]
    if cohort.benchmark == "ph2":
        cohort = replace(cohort, groups={"size": cohort.groups["size"]})
    shutil.rmtree(folder, ignore_errors=True)
    if masks:
        write_atomically(folder / shipped.MASKS, masks)
    name = folder.parent.name
    folders.write_run(
        folder, cohort, replace(run, submission=name, provenance=provenance, reads=[])
    )
    print(f"Wrote {folder}: {result!r}")


if __name__ == "__main__":
    try:
        app()
    except HarnessError as error:
        sys.exit(str(error))
