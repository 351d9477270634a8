"""Carries out a plan: builds the network, trains it as fast as it allows, saves the checkpoint."""

import json
import time
import traceback
from collections import Counter
from typing import Any

import torch
from filelock import Timeout
from safetensors.torch import save
from torch import nn

from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.core.log import note
from harness.core.workspace import lock, write_atomically
from harness.runner.child.devices import choose_device
from harness.runner.child.importing import build_model
from harness.runner.child.messages import ModelError
from harness.runner.consent import check_may_train
from harness.runner.gpus import expected_gpu
from harness.runner.hub import download_hub_files
from harness.submission.checkpoints import RECORD, WEIGHTS
from harness.training import execution
from harness.training.fit import fit, seed_everything
from harness.training.gradients import check_gradient
from harness.training.learner import Diverged, Learner
from harness.training.objective import OBJECTIVES, Objective
from harness.training.plan import Plan
from harness.training.progress import Progress, ProgressFile

_MEMORY_RETRIES = 3
_MEMORY_PAUSE_S = 10


def train(plan: Plan, device: str = "auto") -> dict[str, Any]:
    """Trains whatever is left of the plan, and returns the checkpoint's record.

    The model's code runs in this process, without isolation.
    """
    try:
        with lock(f"train-{hash_json(plan.folder)[:16]}").acquire(timeout=0):
            return plan.finished_record() or _train(
                plan, choose_device(device, expected_gpu(device))
            )
    except Timeout:
        raise HarnessError(f"Another process is training {plan.folder}. Let it finish.") from None
    except ModelError as error:
        raise HarnessError(f"{plan.submission.folder}: {error}") from None
    except OSError as error:
        raise HarnessError(
            f"Training stopped: {error}. Put that right and repeat the command, which goes on from "
            "the last saved step."
        ) from None


def build_network(plan: Plan) -> nn.Module:
    """The network before training. The same seed gives the same one."""
    check_may_train(plan.submission)
    download_hub_files(plan.model)
    seed_everything(plan.seed, 0)
    spec = {"entry": plan.model.entry, "folders": plan.submission.code_folders}
    try:
        network = build_model(spec | {"args": plan.constructor_args})
    except ModelError:
        raise
    except Exception as error:
        raise _model_failed(plan, "could not be built", error) from None
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise HarnessError(f"{plan.model.entry} has no parameters to train.")
    return network


def objective_for(plan: Plan) -> Objective:
    return OBJECTIVES[plan.data.task.key](plan.model, plan.recipe, plan.cases[0])


def _train(plan: Plan, device: torch.device) -> dict[str, Any]:
    objective = objective_for(plan)
    examples, validation = map(objective.examples, plan.cases)
    _ = (
        plan.training_data,
        plan.held_out,
    )  # fixed now, since the benchmark may be changed while this runs
    examples.prepare("Preparing training images")
    validation.prepare("Preparing validation images")
    execution.prepare(device)
    # Probabilities in bfloat16 round to exactly 1, where they have no gradient.
    mixed = plan.recipe.precision == "auto" and plan.model.output == "logits"
    modes = execution.modes(device, mixed)
    file, failed = ProgressFile(plan.folder), 0
    out_of_memory: Counter[int] = Counter()
    while True:
        network, state = build_network(plan), file.load(plan.settings)
        state.mode = min(max(state.mode, failed), len(modes) - 1)
        mode = modes[state.mode]
        resumed = f", resuming at step {state.step:,}" if state.step else ""
        note(f"Training on {execution.hardware(device)} in {mode}{resumed}.")
        try:
            learner = Learner(
                network, objective, plan.recipe, device, mode, plan.table.deep_supervision
            )
            check_gradient(learner, examples.first(min(plan.recipe.batch_size, 4)))
            fit(plan, learner, examples, validation, state, file)
            break
        except (HarnessError, ModelError, OSError):
            raise
        except torch.OutOfMemoryError as error:
            # Another job may hold the memory for a moment, and a plainer mode would need more.
            out_of_memory[state.step] += 1
            if out_of_memory[state.step] > _MEMORY_RETRIES:
                raise _model_failed(plan, "failed in training", error) from None
            note("The device ran out of memory. Trying again from the last saved step.")
            time.sleep(_MEMORY_PAUSE_S)
        except Exception as error:
            failed = state.mode + 1
            if failed == len(modes):
                raise _model_failed(plan, "failed in training", error) from None
            note(f"That failed ({error!r:.100}). Trying a plainer way.")
    record = _record(plan, state, objective.metric, execution.hardware(device), str(mode))
    (plan.folder / RECORD).unlink(missing_ok=True)  # an older one must not vouch for new weights
    write_atomically(plan.folder / WEIGHTS, save(state.best_weights or state.weights))
    write_atomically(plan.folder / RECORD, json.dumps(record, indent=1, default=str).encode())
    file.clear()
    return record


def _record(plan: Plan, state: Progress, metric: str, hardware: str, mode: str) -> dict[str, Any]:
    kept = state.best_epoch if state.best_weights else len(state.curve)
    return {
        "trained_on": plan.training_data.items,
        "trained_ids": plan.training_data.ids,
        "trained_images": plan.training_data.images,
        "model": plan.replaced,
        "benchmark": plan.data.name,
        "held_out": plan.held_out,
        "recipe": plan.recipe_name,
        "epochs": len(state.curve),
        "kept_epoch": kept,
        "validation": {metric: state.curve[kept - 1]["validation"]},
        "input_size": plan.model.size,
        "images": len(plan.cases[0]),
        "seconds": round(state.seconds),
        "hardware": hardware,
        "execution": mode,
        "torch": torch.__version__,
        "constructor_args": plan.constructor_args,
        "recipe_values": plan.recipe.model_dump(exclude_defaults=True),
        "settings": plan.settings,
        "curve": state.curve,
    }


def _model_failed(plan: Plan, what: str, error: Exception) -> HarnessError:
    name = plan.submission.manifest.name
    if isinstance(error, Diverged):
        return HarnessError(f"{name} diverged: {error}. Try a lower --set learning_rate=RATE.")
    if isinstance(error, torch.OutOfMemoryError):
        return HarnessError(f"{name} ran out of memory. Try a lower --set batch_size=N.")
    own = [
        f"\n  at {frame.filename}:{frame.lineno}, in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(tuple(map(str, plan.submission.code_folders)))
    ]
    return HarnessError(f"{name} {what}: {type(error).__name__}: {error}{''.join(own[-3:])}")
