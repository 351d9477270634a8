"""Evaluates a model that lives in the caller's process, as in a notebook."""

import inspect
import statistics
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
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
from harness.evaluation.normalisation import check_normalisation
from harness.evaluation.options import Options
from harness.evaluation.outcomes import Evaluation
from harness.evaluation.planned_run import PlannedRun
from harness.files.text import validate
from harness.runner.child.function import FunctionRunner
from harness.runner.child.messages import Input, ModelError
from harness.runner.gpus import expected_gpu
from harness.submission.loading import Submission
from harness.submission.manifest import Manifest, Model
from harness.submission.training_data import refuse_ambiguous_lists, resolve_training_data

_FOR_LOADING = {"entry", "file", "predict", "args", "weights", "weights_prefix", "include",
                "python", "hub"}  # fmt: skip


class _InProcess:
    def __init__(self, model: Any, settings: Model, device: str, around: dict[str, Any]) -> None:
        self.facts: Any = {}
        self.runner: Any = FunctionRunner(model, {})
        if settings.entry:
            import torch

            from harness.runner.child.devices import choose_device
            from harness.runner.child.model_files import Graph
            from harness.runner.child.network import NetworkRunner

            chosen = choose_device(device, expected_gpu(device))
            if isinstance(model, torch.jit.ScriptModule):
                model = Graph(model, "The module")
            self.runner = NetworkRunner(model, settings.model_dump(), chosen, **around)
            note(f"Running on {self.runner.facts['device']}, in this process.")

    def outputs(
        self, images: Iterable[Input], count: int, model: Model
    ) -> Generator[np.ndarray, None, None]:
        self.runner.spec, seconds = model.model_dump(), []
        copies = (image._replace(pixels=image.pixels.copy()) for image in images)
        while batch := list(islice(copies, self.runner.batch_size)):
            start = time.perf_counter()
            outputs = self.runner(batch)
            seconds.append((time.perf_counter() - start) / len(batch))
            yield from outputs
        self.facts |= {key: value for key, value in self.runner.facts.items() if key != "outputs"}
        self.facts |= {"isolated": False, "latency_ms": 1000 * statistics.median(seconds)}


def evaluate_live(
    model: Any, name: str | None, settings: dict[str, Any], options: Options
) -> list[Evaluation]:
    """`settings` are the keys of a manifest's [model] table, and `description`."""
    if not name or not options.benchmarks:
        raise HarnessError(
            "A live model needs a name and a benchmark: evaluate(model, 'kvasir', name='my-net')."
        )
    if unused := sorted(_FOR_LOADING & settings.keys()):
        raise HarnessError(
            f"A live model is scored as it is, so leave out `{unused[0]}`. Load it yourself first."
        )
    if not hasattr(model, "state_dict"):
        return _evaluate(model, False, name, settings, options)
    with _borrowed(model):
        return _evaluate(model, True, name, settings, options)


@contextmanager
def _borrowed(module: Any) -> Iterator[None]:
    """Gives it back with its device, layout and mode. A copy's hooks would serve the original."""
    modes = {layer: layer.training for layer in module.modules()}
    module.eval()  # first, since some layers merge their weights in this
    tensors = [(t, t.data) for p in module.parameters() for t in (p, p.grad) if t is not None]
    buffers = [(layer, *each) for layer in modes for each in layer.named_buffers(recurse=False)]
    try:
        yield
    finally:
        for tensor, data in tensors:
            tensor.data = data
        for layer, key, buffer in buffers:
            setattr(layer, key, buffer)
        module.train(modes[module])
        for layer, mode in modes.items():
            layer.training = mode


def _evaluate(
    model: Any, is_module: bool, name: str, settings: dict[str, Any], options: Options
) -> list[Evaluation]:
    top_level = {"title", "description", "authors", "url", "as_given"} & settings.keys()
    described: dict[str, Any] = {key: settings.pop(key) for key in top_level}
    around: dict[str, Any] = {
        key: settings[key] for key in ("preprocess", "postprocess") if key in settings
    }
    if not all(map(callable, around.values())):
        raise HarnessError("For a live model, `preprocess` and `postprocess` are functions.")
    table = {"entry" if is_module else "predict": "notebook.py:model", **settings}
    table |= {key: f"notebook.py:{key}" for key in around}
    manifest = validate(
        Manifest, {"name": name, "model": table, **described}, "The call to evaluate"
    )
    assert manifest.model
    code = [_code(model, is_module), *(_code(each, False) for each in around.values())]
    version = hash_json(manifest.model.model_dump(exclude_defaults=True), *code)
    artefact = _weights_hash(model) if is_module else version
    if folds_of(options.split):
        raise HarnessError("A live model is one model. For --folds, save each fold's predictions.")
    submission = Submission(Path(), manifest)
    training, evaluations = resolve_training_data(options.trained_on, Path()), []
    try:
        runner = _InProcess(model, manifest.model, options.run.device, around)
        targets = choose_targets(submission, options)
        for left_out in filter(None, (target.left_out for target in targets)):
            note(left_out)
        for benchmark, own in ((b, t.options) for t in targets for b in t.benchmarks):
            cases = benchmark.cases(options.split, images=True)
            outputs = model_predictions(manifest.model, runner, benchmark, cases)
            # Early in a training any normalisation may win, so a stated one is not put in doubt.
            if not (manifest.model.states_normalisation or manifest.as_given):
                items = training.items or ()
                check_normalisation(
                    manifest.model, runner, benchmark, options.split, items, version + artefact
                )
            # Live state cannot be hashed reliably, so a live model is always run.
            content = hash_json(time.time_ns())
            refuse_ambiguous_lists(training, benchmark, options.split)
            planned = PlannedRun(
                name,
                options.seed or 0,
                version,
                content,
                artefact,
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
