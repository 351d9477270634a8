"""`eval` of the reference models, against the loop that a researcher would write."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from PIL import Image
from safetensors.torch import save_file

from harness.benchmarks.benchmark import open_benchmark
from harness.core.resources import SUBMISSIONS
from harness.data.case import Case
from harness.runner.child.importing import build_model
from harness.runner.child.messages import Input
from harness.runner.child.network import NetworkRunner
from harness.runner.inputs import model_input
from harness.runner.process import model_spec
from harness.submission.loading import load_submission
from harness.submission.manifest import Model
from harness.training.examples import Examples
from harness.training.execution import Mode
from harness.training.learner import Learner
from harness.training.objective import Segmentation
from harness.training.recipe import DEFAULT, load_recipe, train_table
from harness.training.reference import reference_models
from scripts.speed import inputs
from scripts.speed.scoring import isic_masks, kvasir_files
from scripts.speed.timing import HARNESS, PEERS, Line, check_agreement, exported, overall, timed

_LOOP = "a plain loop, MONAI metrics"


def reference(kvasir: Path, scratch: Path, names: Sequence[str], count: int) -> Iterator[Line]:
    images, masks = (
        kvasir_files(kvasir, part, scratch / part, count) for part in ("images", "masks")
    )
    labels = scratch / "labels.csv"  # made up, since only the time matters
    rows = [f"{file.stem},{i % 2}\n" for i, file in enumerate(sorted(images.iterdir()))]
    labels.write_text("".join(["id,melanoma\n", *rows]))
    timed(*HARNESS, "data", "add", "some", "--images", images, "--masks", masks, "--labels", labels)
    lines = []
    for name in names or [n for n, m in reference_models().items() if not m.manifest.trained]:
        classifier = bool(load_submission(name).model.classes)
        benchmark, truth = ("some-diagnosis", labels) if classifier else ("some", masks)
        lines.append(
            _line(f"{name}, {count} Kvasir-SEG images", name, benchmark, images, truth, scratch, 1)
        )
        yield lines[-1]
    yield overall(f"Those {len(lines)} models, geometric mean", lines, 2)


def photographs(isic: Path, scratch: Path) -> Iterator[Line]:
    """Where the source has only some of the validation images, they stand in for the rest."""
    truth = isic_masks(isic, scratch)
    real = inputs.unpack(
        isic,
        lambda file: "Validation_Data" in str(file) and file.suffix == ".jpg",
        scratch / "real",
    )
    (images := scratch / "photographs").mkdir()
    files = sorted(real.iterdir())
    for number, mask in enumerate(sorted(truth.iterdir())):
        path = images / mask.name.replace("_segmentation.png", ".jpg")
        if (real / path.name).exists():
            shutil.copy(real / path.name, path)
        else:
            Image.open(files[number % len(files)]).resize(Image.open(mask).size).save(
                path, quality=75 + number % 20
            )
    timed(*HARNESS, "data", "add", "photographs", "--images", images, "--masks", truth)
    for case in open_benchmark("photographs").cases():
        model_input(case, load_submission("fac-net").model)
    work = "fac-net, 150 native ISIC photographs, inputs cached"
    yield _line(work, "fac-net", "photographs", images, truth, scratch, target=10, steps=40)


def _line(
    work: str,
    name: str,
    benchmark: str,
    images: Path,
    truth: Path,
    scratch: Path,
    target: float,
    steps: int = 0,
) -> Line:
    words, spec, batch = seeded_model(name, benchmark, scratch, steps)
    ours = timed(*HARNESS, "eval", *words, "-b", benchmark)
    peer = timed(*PEERS, "loop", spec, images, truth, batch)
    check_agreement(
        exported(json.loads(ours.output)[0]["submission"]), json.loads(peer.output), 0, 1e-4
    )
    return Line(work, _LOOP, ours.seconds, peer.seconds, target)


def seeded_model(
    name: str, benchmark: str, scratch: Path, steps: int
) -> tuple[list[str], str, int]:
    """The words for `eval`, the same for a peer, and the plain loop's best batch size."""
    weights = scratch / "weights.safetensors"
    # At the size of the common recipe, where shipped weights were made at another.
    table = train_table(load_submission(SUBMISSIONS / name))
    settings = [f"weights={weights}", *(f"{key}={value}" for key, value in table.model.items())]
    submission = load_submission(SUBMISSIONS / name, settings)
    spec = model_spec(submission, weights, "cpu")
    _make_weights(spec, submission.model, open_benchmark(benchmark).cases()[:2], steps)
    # This also warms the file cache, for both sides.
    batch = json.loads(timed(*PEERS, "best_batch", json.dumps(spec)).output)["best"]["batch"]
    words = [str(submission.folder), "--name", "{new}", "--device", "cpu", "--json"]
    return words + [f"--set={setting}" for setting in settings], json.dumps(spec), batch


def _make_weights(spec: dict, model: Model, cases: Sequence[Case], steps: int) -> None:
    """Seeded weights with sound normalisation statistics: they run as fast as trained ones.

    A few `steps` of training turn their speckle into outlines, which are what real models give.
    """
    torch.manual_seed(0)
    network = build_model(spec)
    if steps:
        examples = Examples(cases, model)
        recipe = load_recipe(load_submission("fac-net", ["batch_size=2"]), DEFAULT)
        learner = Learner(network, Segmentation(model, recipe), recipe, torch.device("cpu"), Mode())
        for step in range(steps):
            learner.step(examples.drawn(recipe, 0, step), 1e-3)
    runner = NetworkRunner(network, spec, torch.device("cpu"))
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.reset_running_stats()
            module.train().momentum = None
    runner.forward([Input(model_input(case, model), case.shape) for case in cases])
    save_file({key: value.clone() for key, value in network.state_dict().items()}, spec["weights"])
