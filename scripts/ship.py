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

from harness.benchmarks.benchmark import open_benchmark
from harness.benchmarks.training_set import open_training_set
from harness.core.errors import HarnessError
from harness.core.resources import SHIPPED_RUNS
from harness.core.workspace import lock, write_atomically
from harness.evaluation.evaluate import evaluate_all
from harness.evaluation.options import Options
from harness.evaluation.outcomes import Evaluation, Failure
from harness.metrics.prediction import Prediction
from harness.store import folders, shipped
from harness.store.predictions import kept_predictions
from harness.submission.checkpoints import WEIGHTS
from harness.submission.loading import load_submission
from harness.tasks.registry import task_of
from harness.training.plan import Plan

MASK_SIZES = ((192, 256), (288, 384), (480, 640))
MOST_LOSS = 0.001
"""How far storing the masks at the first of those that allows it may move their Dice."""
MAX_FILE_BYTES = 5_000_000


@dataclass(frozen=True)
class Board:
    recipe: str
    source: str
    tests: tuple[str, ...]
    seeds: int = 3


SKIN = Board("board-skin", "isic2017-small", ("isic2017-small", "ph2"))
DIAGNOSIS = Board("board-diagnosis", "isic2017-small-diagnosis", ("isic2017-small-diagnosis",))
POLYP = Board(
    "board-polyp", "polyp", ("kvasir-pranet", "cvc-clinicdb", "cvc-colondb", "cvc-300"), 1
)
SHIPPED_AS = {"isic2017-small-diagnosis": "isic2017-diagnosis"}
"""The copy's labels are the official ones."""


@dataclass(frozen=True)
class Training:
    model: str
    board: Board
    settings: list[str] = field(default_factory=list)
    weights: str = ""
    """The file in which they ship, as float16. Without `{seed}`, those of seed 0 alone do."""

    def folder(self, to: Path, test: str, seed: int) -> Path:
        return to / SHIPPED_AS.get(test, test) / self.model / f"seed-{seed}"


_NO_DROPOUT = ["dropout=false"]
TRAININGS = [
    Training("dino-seg", replace(POLYP, recipe="polyp", seeds=3), weights="polyp-{seed}"),
    Training("dino-seg", replace(SKIN, recipe="skin"), weights="skin-{seed}"),
    Training("dino-classifier", replace(DIAGNOSIS, recipe="diagnosis"), weights="isic2017-{seed}"),
    Training("ardt-densenet", DIAGNOSIS, weights="seed-0"),
    Training("densenet100", DIAGNOSIS),
    *(Training(model, board) for board in (SKIN, POLYP) for model in ("fac-net", "ce-net")),
    Training("inception-unet", SKIN, _NO_DROPOUT, weights="seed-0"),
    Training("inception-unet", POLYP, _NO_DROPOUT),
    *(Training(m, board) for m in ("csag-dccnet", "unet", "pran") for board in (SKIN, POLYP)),
    Training("unet-small", SKIN),
    Training("prau", POLYP),
]


@dataclass(frozen=True)
class Published:
    title: str
    benchmark: str
    trained_on: list[str] | None
    url: str
    source: str
    caveat: str = ""


PUBLISHED = {
    "dsnet": Published(
        "DSNet",
        "ph2",
        None,  # the repository does not say
        "https://github.com/kamruleee51/Skin-Lesion-Segmentation-Using-Proposed-DSNet",
        "the authors' own masks, from their repository at commit e814c77",
    ),
    "pranet": Published(
        "PraNet",
        "polyp",
        ["polyp/train"],
        "https://github.com/DengPingFan/PraNet",
        "the authors' own maps, from their repository at commit e28cb55",
    ),
    "fednet": Published(
        "FeDNet",
        "polyp",
        ["polyp/train"],
        "https://github.com/suyanzhou626/FeDNet-BSPC",
        "the authors' own maps, from their repository at commit 6cd8abd",
    ),
    "unet-retrained": Published(
        "U-Net (third party)",
        "polyp",
        ["polyp/train"],
        "https://github.com/zhaoyinghui521314/Polyp_Segmentation",
        "a third party's maps, from their repository at commit f12ccf7",
        "its checkpoint was chosen on the test sets",
    ),
}

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
Target = Annotated[Path, typer.Option(help="Another checkout's folder, when run from a copy.")]


@app.command()
def trained(
    models: Annotated[list[str] | None, typer.Argument()] = None,
    seed: int | None = None,
    on: Annotated[str | None, typer.Option(help="Only the trainings on this set.")] = None,
    to: Target = SHIPPED_RUNS,
) -> None:
    """Train and ship the named models or, with none named, whatever is missing."""
    for number in range(max(t.board.seeds for t in TRAININGS)) if seed is None else [seed]:
        for training in (each for each in TRAININGS if number < each.board.seeds):
            board = training.board
            records = [training.folder(to, test, number) / folders.RECORD for test in board.tests]
            wanted = training.model in models if models else not all(map(Path.exists, records))
            if wanted and on in (None, board.source):
                try:
                    with lock(f"ship-{training.model}-{board.source}-{number}").acquire(timeout=0):
                        _train_and_ship(training, number, to)
                except Timeout:
                    print(f"Another process has {training.model}, seed {number}.")


@app.command()
def published(name: str, maps: Path, to: Target = SHIPPED_RUNS) -> None:
    """Ship the per-image scores of released maps, and none of the maps."""
    about = PUBLISHED[name]
    submission = load_submission(maps, name=name, title=about.title, url=about.url)
    options = Options([about.benchmark], trained_on=about.trained_on)
    for outcome in evaluate_all([submission], options):
        if isinstance(outcome, Failure):
            print(f"Not shipped: {outcome.error}")
            continue
        [result] = outcome
        result.run.provenance["source"] = about.source
        if about.caveat:
            result.run.provenance["caveat"] = about.caveat
        _write(result, to / result.run.benchmark / name / "seed-0")


def _train_and_ship(training: Training, seed: int, to: Path) -> None:
    from harness.training.train import train

    submission, board = load_submission(training.model, training.settings), training.board
    plan = Plan(submission, open_training_set(board.source), board.recipe, seed)
    train(plan)
    if "{seed}" in training.weights or (training.weights and seed == 0):
        name = f"{training.weights.format(seed=seed)}.safetensors"
        _ship_weights(plan.folder / WEIGHTS, to.parent / training.model / name)
    options = Options(
        board.tests, seed=seed, recipe=board.recipe, source=board.source, other_seeds="keep"
    )
    for outcome in evaluate_all([submission], options):
        if isinstance(outcome, Failure):
            raise outcome.error
        [result] = outcome
        result.run.title = submission.manifest.title
        masks = _compact_masks(result) if task_of(result.cohort).keeps_files else None
        _write(result, training.folder(to, result.run.benchmark, seed), masks)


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
    cases = open_benchmark(result.run.benchmark).cases(result.run.split)
    with kept_predictions(result.run) as kept:
        for size in MASK_SIZES:
            masks, dice = [kept[case.id].mask.sampled(*size) for case in cases], []
            for case, small in zip(cases, masks, strict=True):
                again = Prediction.from_mask(small, case.shape).mask.to_array()
                truth = case.read_mask()
                dice.append(2 * (again & truth).sum() / max(again.sum() + truth.sum(), 1))
            if (loss := abs(np.mean(dice) - result.run.columns["dice"].mean())) <= MOST_LOSS:
                print(f"Storing the masks at {size} moves their Dice by {100 * loss:.3f} points.")
                return shipped.pack_masks(masks)
    raise HarnessError(f"At {size} the masks' Dice moves by {loss:.4f}. Add to MASK_SIZES.")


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
    benchmark, name = folder.parts[-3:-1]
    run = replace(run, submission=name, benchmark=benchmark, provenance=provenance, reads=[])
    folders.write_run(folder, replace(cohort, benchmark=benchmark), run)
    print(f"Wrote {folder}: {result!r}")


if __name__ == "__main__":
    try:
        app()
    except HarnessError as error:
        sys.exit(str(error))
