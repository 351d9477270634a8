"""Checks training and evaluation on a CUDA machine, with synthetic data in a scratch workspace.

    python scripts/check_cuda.py [MODEL]... [--device cuda] [--steps 200] [--set KEY=VALUE]...

For every reference model: it trains on the device; it is scored in isolation; its per-image scores
there agree with the CPU's; and `eval` outruns a plain loop, as does the training of the five
reconstructions. `--device cpu` tries the script itself, and reports the speed without judging it.
The exit status is 1 if a check fails.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from monai.metrics import (
    compute_average_surface_distance,
    compute_dice,
    compute_hausdorff_distance,
)
from PIL import Image
from torch.nn import functional

from harness.benchmarks.training_set import open_training_set
from harness.core.errors import HarnessError
from harness.core.records import Run
from harness.evaluation.evaluate import evaluate_all
from harness.evaluation.options import Options
from harness.evaluation.outcomes import Failure
from harness.runner.child.checkpoints import load_weights
from harness.runner.child.importing import build_model
from harness.runner.settings import RunSettings
from harness.store import folders
from harness.submission.checkpoints import WEIGHTS
from harness.submission.loading import load_submission
from harness.training.plan import Plan
from harness.training.reference import reference_models
from harness.training.train import train
from scripts.speed import training

TOLERANCE = 1e-3
SPEED_UP, TRAINING_SPEED_UP = 3, 4


def check(
    name: str, device: str, steps: int, settings: Sequence[str]
) -> Iterator[tuple[bool, str]]:
    brief = ["epochs=2", f"recipe.steps_per_epoch={steps // 2}", *settings]
    if "pretrained" in (load_submission(name).manifest.train or {}).get("args", {}):
        brief.append("pretrained=false")  # so that the check needs no network
    submission = load_submission(name, brief)
    plan = Plan(
        submission, open_training_set("demo-diagnosis" if submission.model.classes else "demo")
    )
    record = train(plan, device)
    first, last = (point["loss"] for point in record["curve"])
    yield last < first, f"the loss goes from {first:.3f} to {last:.3f} in {record['execution']}"

    column = f"probability_{plan.model.classes[0]}" if plan.model.classes else "dice"
    on_cpu, _ = _evaluate(plan, "cpu")
    on_device, seconds = _evaluate(plan, device)
    facts = on_device.provenance
    yield facts["isolated"] is True, f"isolated on {facts['device']}: {facts['isolated']}"
    gap = np.abs(on_device.columns[column] - on_cpu.columns[column]).max()
    yield gap <= TOLERANCE, f"per-image {column} is within {gap:.1e} of the CPU's"

    start = time.perf_counter()
    plain = _plain_loop(plan, device)
    ratio = (time.perf_counter() - start) / seconds
    gap = np.abs(on_device.columns[column] - plain).max()
    yield gap <= TOLERANCE, f"per-image {column} is within {gap:.1e} of the plain loop's"
    yield ratio >= SPEED_UP or device == "cpu", f"eval is {ratio:.1f} times as fast as that loop"
    if name in training.MODELS:
        line = training.compared(name, device)
        ratio = line.peer_s / line.ours_s
        finding = f"training is {ratio:.1f} times as fast as a plain loop"
        yield ratio >= TRAINING_SPEED_UP or device == "cpu", finding


def _evaluate(plan: Plan, device: str) -> tuple[Run, float]:
    """The run, and the seconds it took. Its folder is removed, so that the next is not skipped."""
    options = Options([plan.data.name], recipe=plan.recipe_name, run=RunSettings(device))
    start = time.perf_counter()
    [outcome] = evaluate_all([plan.submission], options)
    seconds = time.perf_counter() - start
    if isinstance(outcome, Failure):
        raise outcome.error
    shutil.rmtree(folders.run_folder(outcome[0].run.id))
    return outcome[0].run, seconds


@torch.no_grad()
def _plain_loop(plan: Plan, device: str, batch_size: int = 16) -> np.ndarray:
    """What a researcher would write: each image's Dice, or its first class's probability."""
    torch.backends.cudnn.allow_tf32 = False
    model, cases = plan.model, plan.data.benchmarks[0].cases("test")
    assert model.size
    spec = {"entry": model.entry, "args": model.args, "folders": plan.submission.code_folders}
    network = build_model(spec)
    load_weights(network, plan.folder / WEIGHTS)
    network.to(device).eval()
    scores = []
    for start in range(0, len(cases), batch_size):
        batch = cases[start : start + batch_size]
        pictures = [Image.fromarray(case.read_image()) for case in batch]
        pixels = np.array([p.resize(model.size[::-1], Image.Resampling.BILINEAR) for p in pictures])
        images = torch.tensor((pixels / 255 - model.mean) / model.std).float().permute(0, 3, 1, 2)
        for case, logits in zip(batch, network(images.contiguous().to(device)).cpu(), strict=True):
            if model.classes:
                scores.append(logits[0].sigmoid().item())
                continue
            lesion = logits.softmax(0)[1:] if len(logits) == 2 else logits.sigmoid()
            truth = torch.tensor(case.read_mask())[None, None]
            mask = functional.interpolate(lesion[None], truth.shape[2:], mode="bilinear") > 0.5
            compute_hausdorff_distance(mask, truth, include_background=True, percentile=95)
            compute_average_surface_distance(mask, truth, include_background=True, symmetric=True)
            scores.append(compute_dice(mask, truth).item())
    return np.array(scores)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(reference_models()))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    if options.device.startswith("cuda") and not torch.cuda.is_available():
        parser.error("there is no CUDA device here; --device cpu tries the script without one")
    failures = 0
    with tempfile.TemporaryDirectory() as os.environ["HARNESS_HOME"]:
        for name in options.models:
            try:
                findings = list(check(name, options.device, options.steps, options.set))
            except HarnessError as error:
                findings = [(False, str(error))]
            for passed, finding in findings:
                print(f"{'ok    ' if passed else 'FAILED'} {name}: {finding}", flush=True)
                failures += not passed
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
