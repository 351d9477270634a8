"""One loader for each kind of model that a manifest can describe."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from .function import FunctionRunner
from .importing import build_model, import_code, import_target
from .messages import ModelError, Spec, Untrained

if TYPE_CHECKING:
    import torch

    from .network import NetworkRunner

_for_this_process = ExitStack()


def load_function(spec: Spec, weights: Path | None) -> FunctionRunner:
    predict = import_target(spec["predict"], spec)
    return FunctionRunner((lambda image: predict(image, weights)) if weights else predict, spec)


def load_module(spec: Spec, weights: Path | None) -> NetworkRunner:
    from .checkpoints import load_weights
    from .leniency import forbid_unloaded_layers
    from .untrained import has_random_weights

    device = _set_up(spec)
    if not weights:
        if has_random_weights(model := build_model(spec), spec):
            raise Untrained("The model has random weights.")
        return _runner(model, spec, device)
    absent: list[str] = []
    model = build_model(spec, absent)
    if absent:
        forbid_unloaded_layers(model, absent[0])
    # A script that pickled a whole module named its classes as those of `__main__`.
    code = import_code(spec["entry"].rpartition(":")[0], {**spec, "import_once": True})
    script = vars(sys.modules["__main__"])
    script.update({**vars(code), **script})
    load_weights(model, weights, spec["weights_prefix"], spec["isolated"])
    return _runner(model, spec, device)


def load_file(spec: Spec, path: Path) -> NetworkRunner:
    import torch

    from .model_files import Graph, OnnxNetwork, read_network

    device = _set_up(spec, expects_gpu=path.suffix.lower() != ".onnx")
    if not isinstance(model := read_network(path, spec, device), OnnxNetwork):
        return _runner(model, spec, device)
    if spec["precision"] != "float32":
        raise ModelError("An ONNX file runs in the precision of its export, so remove `precision`.")
    runner = _runner(Graph(model, path.name), spec, torch.device("cpu"))
    runner.facts.update(device=model.device_name, parameters=None)
    return runner


def _set_up(spec: Spec, expects_gpu: bool = True) -> torch.device:
    import torch

    from .devices import choose_device
    from .leniency import cuda_optional

    torch.manual_seed(0)
    device = choose_device(spec["device"], spec["gpu"] if expects_gpu else None)
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
    else:  # some networks call `.cuda()` in every forward pass
        _for_this_process.enter_context(cuda_optional(device.type))
    return device


def _runner(model: torch.nn.Module, spec: Spec, device: torch.device) -> NetworkRunner:
    from .network import NetworkRunner

    once = {**spec, "import_once": True}
    around = [spec[key] and import_target(spec[key], once) for key in ("preprocess", "postprocess")]
    return NetworkRunner(model, spec, device, *around)


LOADERS: dict[str, Callable[..., Any]] = {
    "module": load_module,
    "function": load_function,
    "file": load_file,
}
