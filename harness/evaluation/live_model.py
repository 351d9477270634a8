"""Evaluates a model that lives in the caller's process, as in a notebook."""

import copy
import inspect
import statistics
import time
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.errors import HarnessError
from harness.core.hashing import hash_bytes, hash_json
from harness.core.log import note
from harness.core.splits import folds_of
from harness.evaluation.benchmark_choice import choose_targets
from harness.evaluation.evaluate import make_planned, store_entry
from harness.evaluation.from_model import model_predictions
from harness.evaluation.options import Options
from harness.evaluation.outcomes import Evaluation
from harness.evaluation.planned_run import PlannedRun
from harness.files.text import validate
from harness.runner.child import FunctionRunner, ModelError, ModuleRunner
from harness.submission.loading import Submission
from harness.submission.manifest import Manifest
from harness.submission.training_data import refuse_ambiguous_lists, resolve_training_data


class _InProcess:
    def __init__(self, runner: ModuleRunner | FunctionRunner) -> None:
        self.runner = runner
        self.facts: Any = {}

    def outputs(
        self, images: Iterable[np.ndarray], count: int
    ) -> Generator[np.ndarray, None, None]:
        seconds = []
        for image in images:
            start = time.perf_counter()
            [output] = self.runner([image.copy()])
            seconds.append(time.perf_counter() - start)
            yield output.copy()
        self.facts |= self.runner.facts | {
            "isolated": False,
            "latency_ms": 1000 * statistics.median(seconds),
        }


def evaluate_live(
    model: Any, name: str | None, settings: dict[str, Any], options: Options
) -> list[Evaluation]:
    """`settings` are the keys of a manifest's [model] table, and `description`."""
    if not name or not options.benchmarks:
        raise HarnessError(
            "A live model needs a name and a benchmark: evaluate(model, 'kvasir', name='my-net')."
        )
    is_module = hasattr(model, "state_dict")
    top_level = {"title", "description", "authors", "url", "as_given"} & settings.keys()
    described: dict[str, Any] = {key: settings.pop(key) for key in top_level}
    table = {"entry" if is_module else "predict": "notebook.py:model", **settings}
    manifest = validate(
        Manifest, {"name": name, "model": table, **described}, "The call to evaluate"
    )
    assert manifest.model
    spec = manifest.model.model_dump(mode="json") | {"device": options.run.device}
    version = hash_json(manifest.model.model_dump(exclude_defaults=True), _code(model, is_module))
    if folds_of(options.split):
        raise HarnessError("A live model is one model. For --folds, save each fold's predictions.")
    submission = Submission(Path(), manifest)
    training, evaluations = resolve_training_data(options.trained_on, Path()), []
    try:
        # A copy, so that the caller's module keeps its device, layout and training mode.
        runner = _InProcess(
            ModuleRunner(copy.deepcopy(model), spec) if is_module else FunctionRunner(model)
        )
        targets = choose_targets(submission, options)
        for left_out in filter(None, (target.left_out for target in targets)):
            note(left_out)
        for benchmark, own in ((b, t.options) for t in targets for b in t.benchmarks):
            outputs = model_predictions(
                manifest.model, runner, benchmark, benchmark.cases(options.split, images=True)
            )
            # Live state cannot be hashed reliably, so a live model is always run.
            content = hash_json(time.time_ns())
            refuse_ambiguous_lists(training, benchmark, options.split)
            planned = PlannedRun(
                name,
                options.seed or 0,
                version,
                content,
                _weights_hash(model) if is_module else version,
                training,
                outputs,
                {"kind": manifest.model.kind},
                as_given=manifest.as_given,
            )
            made = make_planned(planned, benchmark, options)
            evaluations += store_entry([(planned, made)], manifest, benchmark, own)
    except ModelError as error:
        raise HarnessError(str(error)) from None
    return evaluations


def _code(model: Any, is_module: bool) -> str:
    try:
        source = inspect.getsource(type(model) if is_module else model)
    except (OSError, TypeError):
        source = getattr(model, "__qualname__", type(model).__qualname__)
    return hash_bytes((source + (repr(model) if is_module else "")).encode())


def _weights_hash(module: Any) -> str:
    import torch

    tensors = (value for value in module.state_dict().values() if torch.is_tensor(value))
    return hash_json([hash_bytes(each.cpu().float().numpy().tobytes()) for each in tensors])
