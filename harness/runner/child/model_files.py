"""Networks that are whole in one file or folder, and need no code of the user's."""

from __future__ import annotations

import importlib.util
import json
import zipfile
from pathlib import Path
from typing import Any, Callable

import torch
from torch import Tensor, nn

from .checkpoints import read_checkpoint
from .devices import device_name
from .importing import add_to_path
from .messages import ModelError, Spec
from .processing import named_outputs

_ONNX_TRAINING_MODE = b"\x0dtraining_mode\x18\x01"
"""A batch normalisation's attribute, as the file spells it. The runtime does not show its nodes."""


class OnnxNetwork(nn.Module):
    """Takes and gives tensors on the CPU, wherever the session runs."""

    def __init__(self, path: Path, device: torch.device) -> None:
        super().__init__()
        runtime = _needed("onnxruntime", "an ONNX file")
        if _ONNX_TRAINING_MODE in path.read_bytes():
            raise _in_training_mode(path.name)
        providers: list[Any] = ["CPUExecutionProvider"]
        if device.type == "cuda" and "CUDAExecutionProvider" in runtime.get_available_providers():
            cuda = {"device_id": device.index or 0, "use_tf32": 0}
            providers.insert(0, ("CUDAExecutionProvider", cuda))
        options = runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = runtime.InferenceSession(str(path), options, providers)
        on_gpu = "CUDAExecutionProvider" in self.session.get_providers()
        self.device_name = device_name(device) if on_gpu else "cpu"
        self.input, *others = self.session.get_inputs()
        if others or len(self.input.shape) != 4 or "float" not in self.input.type:
            raise ModelError(f"{path.name} must take one batch of images, as floats.")

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        if self.input.shape[3] == 3 != self.input.shape[1]:  # as TensorFlow exports them
            images = images.permute(0, 2, 3, 1)
        images = images.half() if "float16" in self.input.type else images
        outputs = self.session.run(None, {self.input.name: images.contiguous().numpy()})
        names = [each.name for each in self.session.get_outputs()]
        return dict(zip(names, map(torch.from_numpy, outputs)))


class Graph(nn.Module):
    """A traced or exported network. Its mode was fixed when it was saved, so that is checked."""

    def __init__(self, graph: nn.Module, name: str) -> None:
        super().__init__()
        self.graph, self.name, self.is_checked = graph, name, False

    def train(self, mode: bool = True) -> Graph:
        return self

    def forward(self, images: Tensor) -> Any:
        if not self.is_checked:
            pairs = zip(self._traces(images), self._traces(images))
            if not all(torch.allclose(a, b, rtol=1e-3, atol=1e-3) for a, b in pairs):
                raise _in_training_mode(self.name)
            self.is_checked = True
        return self.graph(images)

    def _traces(self, images: Tensor) -> list[Tensor]:
        outputs = [each for _, each in named_outputs(self.graph(images))]
        return [each.float().nan_to_num() for each in (*outputs, *self.graph.buffers())]


def _in_training_mode(name: str) -> ModelError:
    return ModelError(
        f"{name} was saved in training mode: its dropout or batch statistics change from call to "
        "call. Call `model.eval()` before saving it."
    )


def _exported(path: Path, spec: Spec, device: torch.device) -> nn.Module:
    from torch.export.passes import move_to_device_pass

    return Graph(move_to_device_pass(torch.export.load(path), device).module(), path.name)


def _saved_by_torch(path: Path, spec: Spec, device: torch.device) -> nn.Module:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                return Graph(torch.jit.load(str(path), device).eval(), path.name)
    add_to_path(spec)  # a pickle holds the names of its classes, and not their code
    if not isinstance(model := read_checkpoint(path, spec["isolated"]), nn.Module):
        raise ModelError(
            f"{path.name} holds no whole network. If it holds weights, name it under `weights`, "
            "and the code that builds the network under `entry`."
        )
    return model


def _saved_folder(path: Path, spec: Spec, device: torch.device) -> nn.Module:
    if not (path / "config.json").is_file():
        raise ModelError(f"{path.name} has no config.json, which `save_pretrained` writes.")
    config = json.loads((path / "config.json").read_bytes())
    if "_model_class" in config:
        smp = _needed("segmentation_models_pytorch", "this folder")
        return smp.from_pretrained(str(path), encoder_weights=None, strict=True)
    transformers = _needed("transformers", "this folder")
    kind = getattr(transformers, str(next(iter(config.get("architectures") or ()), "")), None)
    if kind is None:
        raise ModelError(f"{path.name} names no class of transformers under `architectures`.")
    model, found = kind.from_pretrained(str(path), output_loading_info=True)
    if lacking := sorted(found["missing_keys"]):  # transformers would leave them random
        raise ModelError(f"{path.name} lacks {len(lacking)} of its weights, such as {lacking[0]}.")
    return model.float()


def _needed(package: str, what: str) -> Any:
    if not importlib.util.find_spec(package):
        raise ModelError(f"To run {what}, install its runtime: pip install {package}")
    return importlib.import_module(package)


_BY_SUFFIX: dict[str, Callable[[Path, Spec, torch.device], nn.Module]] = {
    ".onnx": lambda path, spec, device: OnnxNetwork(path, device),
    ".pt2": _exported,
}


def read_network(path: Path, spec: Spec, device: torch.device) -> nn.Module:
    reader = (
        _saved_folder if path.is_dir() else _BY_SUFFIX.get(path.suffix.lower(), _saved_by_torch)
    )
    return reader(path, spec, device)
