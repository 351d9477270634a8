"""Training speed of the five reconstructions, against a plain float32 loop.

Both sides take the `standard` recipe's steps from the same weights on the same synthetic batches,
each in a fresh process. The plain loop is handed its batches ready-made, which favours it.
"""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import torch
from torch.nn import functional

from harness.benchmarks.training_set import open_training_set
from harness.submission.loading import load_submission
from harness.training import execution
from harness.training.examples import Examples
from harness.training.fit import seed_everything
from harness.training.learner import Learner
from harness.training.plan import Plan
from harness.training.train import build_network, objective_for
from scripts.speed.timing import Line, overall

MODELS = ("fac-net", "csag-dccnet", "inception-unet", "pran", "ardt-densenet")
_LOOP = "a plain float32 loop"
_RATE = 1e-4
_STEPS_ON_A_CPU, _STEPS_ON_A_GPU = 5, 40

Step = Callable[[int], float]


def measure() -> Iterator[Line]:
    lines = []
    for model in MODELS:
        lines.append(compared(model, "cpu"))
        yield lines[-1]
    yield overall("Training, geometric mean", lines, 2.5)


def compared(model: str, device: str) -> Line:
    results = []
    for side in (_plain, _harness):
        # The harness changes the allocator's settings, which must not help the plain loop.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(_time, side, model, device).result())
    (plain_s, plain_loss), (ours_s, our_loss) = results
    if abs(our_loss - plain_loss) > 0.03 * plain_loss:
        raise SystemExit(f"{model}: the first losses are {plain_loss} and {our_loss}.")
    return Line(f"Training {model}, per image", _LOOP, ours_s, plain_s, 1.5)


def _time(
    side: Callable[[Plan, Examples, torch.device, int], Step], model: str, device: str
) -> tuple[float, float]:
    """Seconds an image in the median step after two to warm up, and the first step's loss."""
    submission = load_submission(model, ["pretrained=false"] if model == "fac-net" else [])
    data = open_training_set("demo-diagnosis" if submission.model.classes else "demo")
    plan = Plan(submission, data)
    examples = objective_for(plan).examples(plan.cases[0])
    examples.prepare(f"{model}, {side.__name__[1:]}")
    steps = _STEPS_ON_A_CPU if device == "cpu" else _STEPS_ON_A_GPU
    step = side(plan, examples, torch.device(device), steps)
    losses, seconds = [], []
    for number in range(steps):
        start = time.perf_counter()
        seed_everything(0, number)
        losses.append(step(number))
        seconds.append(time.perf_counter() - start)
    return median(seconds[2:]) / plan.recipe.batch_size, losses[0]


def _harness(plan: Plan, examples: Examples, device: torch.device, steps: int) -> Step:
    execution.prepare(device)
    mode = execution.modes(device, mixed_precision=True)[0]
    network, objective = build_network(plan), objective_for(plan)
    learner = Learner(network, objective, plan.recipe, device, mode, plan.table.deep_supervision)
    return lambda number: learner.step(examples.drawn(plan.recipe, 0, number), _RATE).item()


def _plain(plan: Plan, examples: Examples, device: torch.device, steps: int) -> Step:
    network = build_network(plan).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=1e-4)
    mean, std = torch.tensor(plan.model.mean), torch.tensor(plan.model.std)
    batches = []
    for number in range(steps):
        pixels, targets = map(torch.from_numpy, examples.drawn(plan.recipe, 0, number))
        images = ((pixels / 255 - mean) / std).permute(0, 3, 1, 2).contiguous()
        batches.append((images, targets.float()))

    def loss_of(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        if examples.labels is not None:
            share = torch.tensor(examples.labels.mean(0), device=device).float()
            weights = 0.5 * (targets / share + (1 - targets) / (1 - share))
            return functional.binary_cross_entropy_with_logits(logits, targets, weights)
        lesion = logits.softmax(1)[:, 1] if logits.shape[1] == 2 else logits[:, 0].sigmoid()
        dice = (2 * (lesion * targets).sum((1, 2)) + 1) / ((lesion + targets).sum((1, 2)) + 1)
        return functional.binary_cross_entropy(lesion, targets) + 1 - dice.mean()

    def step(number: int) -> float:
        images, targets = (each.to(device) for each in batches[number])
        output = network(images)
        outputs = output if isinstance(output, tuple) else [output]
        loss = torch.stack([loss_of(each, targets) for each in outputs]).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.item()

    return step
