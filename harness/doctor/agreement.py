"""Checks that a device gives the CPU's scores and gradients, on synthetic images."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import torch

from harness.benchmarks.training_set import open_training_set
from harness.core.errors import HarnessError
from harness.core.log import note, quiet
from harness.core.workspace import scratch_workspace
from harness.doctor.finding import Finding
from harness.evaluation.evaluate import evaluate_all
from harness.evaluation.options import Options
from harness.evaluation.outcomes import Failure
from harness.runner.settings import RunSettings
from harness.submission.loading import load_submission
from harness.training import execution
from harness.training.gradients import LEAST_COSINE, WrongGradient, check_gradient, cosine, gradient
from harness.training.learner import Learner
from harness.training.plan import Plan
from harness.training.train import build_network, objective_for, train

TOLERANCE = 1e-3
_NETWORKS = ("csag-dccnet", "pran", "inception-unet")
"""Between them, these use most kinds of layer, and need no download."""
_REMEDY = "Update the driver and torch. Until this passes, give --device cpu."


def agreement(device: torch.device) -> Iterator[Finding]:
    note("Comparing its results with the CPU's, which takes about a minute.")
    checks = {"Scores": partial(_scores, device)}
    checks |= {f"Gradients of {name}": partial(_gradients, name, device) for name in _NETWORKS}
    with scratch_workspace():
        for subject, check in checks.items():
            try:
                with quiet():
                    agrees, state = check()
            except (HarnessError, RuntimeError) as error:
                agrees, state = False, str(error).rstrip(".")
            yield Finding(subject, state, "" if agrees else _REMEDY, not agrees)


def _scores(device: torch.device) -> tuple[bool, str]:
    """A small network is trained on the device, and then scored there and on the CPU."""
    submission = load_submission("tiny-unet", ["epochs=3"])
    train(Plan(submission, open_training_set("demo")), str(device))
    runs = []
    for name in ("cpu", str(device)):
        options = Options(["demo"], "val", run=RunSettings(name), store=False)
        [outcome] = evaluate_all([submission], options)
        if isinstance(outcome, Failure):
            raise outcome.error
        runs.append(outcome[0].run)
    plain, found = (run.columns["dice"] for run in runs)
    gap, manner = np.abs(plain - found).max(), "" if runs[1].provenance["isolated"] else "not "
    state = (
        f"a network that was trained there has a Dice of {found.mean():.2f}, {manner}isolated, and "
        f"within {gap:.0e} of the CPU's on each image"
    )
    return bool(gap <= TOLERANCE and found.mean() > 0.5), state


def _gradients(name: str, device: torch.device) -> tuple[bool, str]:
    plan = Plan(load_submission(name, ["size=96"]), open_training_set("demo"))
    objective, plain = objective_for(plan), execution.Mode()
    batch = objective.examples(plan.cases[0]).first(4)
    learner = Learner(build_network(plan), objective, plan.recipe, device, plain)
    found = cosine(
        *(gradient(learner, batch, each, plain) for each in (torch.device("cpu"), device))
    )
    for mode in execution.modes(device, mixed_precision=True):
        learner.mode = mode
        with suppress(WrongGradient):
            check_gradient(learner, batch)
            break
    state = f"a cosine of {found:.4f} with the CPU's; it would train in {learner.mode}"
    return found >= LEAST_COSINE, state
