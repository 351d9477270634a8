"""The training loop. Each step depends on the seed and its own number alone, so a run that was
interrupted ends with the same weights as one that was not."""

import math
import random
import time
from functools import partial
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from harness.core.log import note, progress
from harness.core.parallel import ordered_map
from harness.training.examples import Examples
from harness.training.learner import Diverged, Learner
from harness.training.optimiser import learning_rate, restore_optimiser
from harness.training.plan import Plan
from harness.training.progress import Progress, ProgressFile


def seed_everything(seed: int, step: int) -> None:
    number = int(np.random.SeedSequence([seed, step]).generate_state(1)[0])
    random.seed(number)
    np.random.seed(number)
    torch.manual_seed(number)


def fit(
    plan: Plan,
    learner: Learner,
    train: Examples,
    val: Examples,
    state: Progress,
    file: ProgressFile,
) -> None:
    """Takes `state` from wherever it stands to the end of the recipe."""
    recipe = plan.recipe
    per_epoch = recipe.epoch_length(len(train))
    if state.step:
        learner.network.load_state_dict(state.weights)
        restore_optimiser(learner.optimiser, state.moments)
    started = time.monotonic() - state.seconds

    unread: list[Tensor] = []

    def read_losses() -> None:
        """This waits for the device, so it is done seldom."""
        state.losses += torch.stack(unread).tolist() if unread else []
        unread.clear()
        if lost := [loss for loss in state.losses if not math.isfinite(loss)]:
            raise Diverged(f"the loss became {lost[0]}")

    def keep() -> None:
        read_losses()
        state.weights, state.moments = learner.weights(), learner.optimiser.state_dict()["state"]
        state.seconds = time.monotonic() - started

    while not _finished(plan, state):
        epoch = len(state.curve) + 1
        steps = range(state.step, epoch * per_epoch)
        # Threads augment the next batches while the device works on this one.
        batches = ordered_map(partial(train.drawn, recipe, plan.seed), steps)
        for batch in progress(batches, len(steps), f"Epoch {epoch}/{recipe.epochs}"):
            seed_everything(plan.seed, state.step + 1)
            unread.append(learner.step(batch, learning_rate(recipe, state.step, per_epoch)))
            state.step += 1
            if file.due:
                keep()
                file.save(state)
        read_losses()
        seed_everything(plan.seed, 0)
        _end_epoch(plan, learner, state, learner.validate(val.in_order(recipe.batch_size)))
    keep()


def _end_epoch(plan: Plan, learner: Learner, state: Progress, score: float | None) -> None:
    epoch, loss = len(state.curve) + 1, fmean(state.losses)
    best = state.curve[state.best_epoch - 1]["validation"] if state.best_epoch else -1
    improved = score is not None and score > best
    if improved:
        state.best_epoch = epoch
        if plan.recipe.keep == "best":
            state.best_weights = learner.weights()
    state.curve.append({"epoch": epoch, "loss": loss, "validation": score})
    state.losses = []
    shown = "undefined" if score is None else f"{score:.4f}"
    note(
        f"  loss {loss:.4f}, validation {learner.objective.metric} "
        f"{shown}{' (best)' if improved else ''}"
    )


def _finished(plan: Plan, state: Progress) -> bool:
    epochs, patience = len(state.curve), plan.recipe.patience
    stalled = bool(patience and state.best_epoch and epochs - state.best_epoch >= patience)
    return stalled or epochs >= plan.recipe.epochs
