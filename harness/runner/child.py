"""The process in which a model runs. It is handed images, and returns what the model outputs.

It runs as a script, possibly in the user's own environment: it may import only NumPy and torch.
"""

from __future__ import annotations

import gc
import importlib.util
import json
import math
import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor, nn

Spec = Mapping[str, Any]
"""The manifest's [model] table, with `folders` (the submission's, then the included) added."""


class ModelError(Exception):
    """A fault whose message says it all, so that no traceback is needed."""


class Untrained(ModelError):
    pass


def import_target(target: str, spec: Spec) -> Callable[..., Any]:
    """The function or class that "model.py:build" names."""
    home, *included = map(Path, spec["folders"])
    file, _, name = target.rpartition(":")
    path = Path(os.path.normpath(home / file))
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    folders = [root, home, *included, *(folder.parent for folder in included)]
    sys.path[:0] = [str(folder) for folder in folders if str(folder) not in sys.path]
    dotted = ".".join(path.relative_to(root).with_suffix("").parts)
    found = importlib.util.spec_from_file_location(dotted, path)
    assert found and found.loader
    module = importlib.util.module_from_spec(found)
    sys.modules.setdefault(dotted, module)
    found.loader.exec_module(module)
    if not callable(getattr(module, name, None)):
        raise ModelError(f"{file} has no function or class '{name}'. Correct the manifest.")
    return getattr(module, name)


def build_model(spec: Spec) -> nn.Module:
    from torch import nn

    model = import_target(spec["entry"], spec)(**spec["args"])
    if not isinstance(model, nn.Module):
        raise ModelError(f"{spec['entry']} must return an nn.Module, not {type(model).__name__}.")
    return model


def load_weights(model: nn.Module, path: Path, prefix: str | None = None) -> None:
    """Loads every tensor of the model from a checkpoint, however that nests and prefixes them."""
    stored = dict(_tensors(_read_checkpoint(path)))
    names = {key.replace("_orig_mod.", ""): key for key in model.state_dict()}
    needed = [key for key in names if not key.endswith("num_batches_tracked")]
    if prefix is None:
        prefixes = {
            key[: -len(name)] for name in needed[:3] for key in stored if key.endswith(name)
        }
        lacking = {p: sum(p + name not in stored for name in needed) for p in sorted(prefixes)}
        if len(complete := [p for p in lacking if not lacking[p]]) > 1:
            raise ModelError(
                f"{path.name} holds several sets of weights that fit: {complete}. "
                "Choose one with `weights_prefix`."
            )
        prefix = min(lacking, key=lacking.__getitem__, default="")
    found = {key[len(prefix) :]: value for key, value in stored.items() if key.startswith(prefix)}
    missing = [name for name in needed if name not in found]
    unexpected = [key for key in found if key not in names]
    try:
        if missing or unexpected:
            raise RuntimeError(
                f"{len(missing)} keys are missing {missing[:3]} and {len(unexpected)} unexpected "
                f"{unexpected[:3]}"
            )
        model.load_state_dict({names[key]: value for key, value in found.items()}, strict=False)
    except RuntimeError as error:
        raise ModelError(
            f"{path.name} does not fit the model: {str(error)[:600]}. "
            "Build exactly the network that was trained."
        ) from None


def _read_checkpoint(path: Path) -> object:
    import torch

    try:
        if path.suffix.lower() == ".safetensors":
            from safetensors.torch import load_file

            return load_file(path)
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        cause = next((line for line in str(error).splitlines() if "Unsupported" in line), "")
        raise ModelError(
            f"{path.name} is damaged, or holds Python objects besides tensors (a whole module, an "
            f"argparse.Namespace, NumPy scalars), which could run code: {cause.strip()[:160]}\n"
            "Save the weights alone: torch.save(model.state_dict(), 'weights.pt')."
        ) from None
    except Exception as error:
        raise ModelError(f"{path.name} cannot be read as weights: {error!r:.300}") from None


def _tensors(value: object, path: str = "") -> Iterator[tuple[str, Tensor]]:
    import torch

    if isinstance(value, torch.Tensor):
        yield path[:-1].replace("_orig_mod.", ""), value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _tensors(item, f"{path}{key}.")


def select_output(output: Any, select: int | str | None) -> Any:
    """The tensor to score, out of a tuple or dict of them."""
    if not isinstance(output, (tuple, list, Mapping)):
        return output
    keys = list(output) if isinstance(output, Mapping) else list(range(len(output)))
    try:
        return output[keys[0] if select is None and len(keys) == 1 else select]  # type: ignore[index]
    except (LookupError, TypeError):
        raise ModelError(
            f"The model returns several outputs. Set `select` to one of {keys} under [model]."
        ) from None


def choose_device(name: str) -> str:
    import torch

    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        return next(kind for kind in present if present[kind])
    if not present.get(name.partition(":")[0]):
        raise ModelError(f"There is no device '{name}' here. Use --device cpu, or leave it out.")
    return name


class ModuleRunner:
    """Runs an nn.Module as fast as it can go without changing what plain execution gives."""

    def __init__(self, model: nn.Module, spec: Spec) -> None:
        import torch

        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = True, False
        self.spec, self.device = spec, torch.device(choose_device(spec["device"]))
        self.model = model
        model.to(self.device)
        model.eval()  # not chained: a model that overrides `train` may return nothing
        self.batch_size, self.fast = 1, False
        self.facts: dict[str, Any] = {
            "device": torch.cuda.get_device_name(self.device)
            if self.device.type == "cuda"
            else self.device.type,
            "precision": spec["precision"],
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "input_size": list(spec["size"]),
        }

    def __call__(self, images: list[np.ndarray]) -> list[np.ndarray]:
        import torch

        if "gmacs" not in self.facts:
            first = self._count_and_run(images[0]).copy()  # a model may reuse its output's memory
            self._tune(images[0], first.squeeze())
            return [first, *(self(images[1:]) if images[1:] else [])]
        if len(images) > (size := self.batch_size):
            return [y for i in range(0, len(images), size) for y in self(images[i : i + size])]
        try:
            return self.forward(images)
        except Exception as error:
            if isinstance(error, torch.OutOfMemoryError) and len(images) > 1:
                self.batch_size = len(images) // 2
            elif self.fast:
                self._set_fast(False)
            else:
                raise
        return self(images)

    def forward(self, images: list[np.ndarray]) -> list[np.ndarray]:
        import torch

        mean, std = (
            torch.tensor(self.spec[k], device=self.device).float() for k in ("mean", "std")
        )
        pixels = torch.from_numpy(np.stack(images)).to(self.device)
        batch = ((pixels / 255 - mean) / std).permute(0, 3, 1, 2)
        precision = getattr(torch, self.spec["precision"])
        lower = torch.autocast(self.device.type, precision, enabled=precision != torch.float32)
        with torch.no_grad(), lower:
            output = self.model(batch if self.fast else batch.contiguous())
        output = select_output(output, self.spec["select"])
        if not isinstance(output, torch.Tensor):
            raise ModelError(f"The model must return a tensor, not {type(output).__name__}.")
        array = output.detach().float().cpu().numpy()
        return [array] if len(images) == 1 else list(array.reshape(len(images), *array.shape[1:]))

    def _count_and_run(self, image: np.ndarray) -> np.ndarray:
        from torch.utils.flop_counter import FlopCounterMode

        try:
            with FlopCounterMode(display=False) as counter:
                [output] = self.forward([image])
            self.facts["gmacs"] = counter.get_total_flops() / 2e9
        except Exception:  # some operators cannot be counted, and the run does not depend on it
            self.facts["gmacs"] = None
        return output if self.facts["gmacs"] is not None else self.forward([image])[0]

    def _tune(self, image: np.ndarray, plain: np.ndarray) -> None:
        """Turns on channels-last and batches, if they give the plain result."""
        try:
            self._set_fast(True)
            # A different second image exposes a model that mixes the images of a batch.
            tuned = self.forward([image, ~image][: self.batch_size])[0].squeeze()
            same = (
                tuned.shape == plain.shape and abs(tuned - plain).max() <= 1e-4 * abs(plain).max()
            )
        except Exception:
            same = False
        if not same:
            self._set_fast(False)

    def _best_batch(self) -> int:
        """By rule and not by timing, so that a run repeats exactly."""
        if self.device.type != "cpu":
            return 16
        # A large network or input fills a CPU by itself, and a batch would only take memory.
        light = (self.facts["gmacs"] or math.inf) < 40 and math.prod(self.spec["size"]) <= 2**17
        return 4 if light else 1

    def _set_fast(self, fast: bool) -> None:
        import torch

        self.fast, self.batch_size = fast, self._best_batch() if fast else 1
        layout = torch.channels_last if fast else torch.contiguous_format
        for module in self.model.modules():
            if isinstance(module, (torch.nn.Conv2d, torch.nn.ConvTranspose2d)):
                module.weight.data = module.weight.data.clone(memory_format=layout)


class FunctionRunner:
    batch_size = 1

    def __init__(self, predict: Callable[[np.ndarray], Any]) -> None:
        self.predict = predict
        self.facts: dict[str, Any] = {}

    def __call__(self, images: list[np.ndarray]) -> list[np.ndarray]:
        return [self._as_array(self.predict(image)) for image in images]

    @staticmethod
    def _as_array(output: Any) -> np.ndarray:
        array = np.asarray(output.detach().float().cpu() if hasattr(output, "detach") else output)
        if array.dtype.kind not in "buif":
            raise ModelError(f"predict must return an array of numbers, not {output!r:.80}.")
        return array if array.dtype == bool else array.astype(np.float32)


def _has_random_weights(model: nn.Module, spec: Spec) -> bool:
    """The code may load weights itself. So build it again with every random draw halved: whatever
    seed it sets, only loaded weights come out the same."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    class HalvedDraws(TorchDispatchMode):
        def __torch_dispatch__(
            self, op: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            result = op(*args, **(kwargs or {}))
            drawn = torch.Tag.nondeterministic_seeded in op.tags and torch.is_tensor(result)
            return result.mul_(0.5) if drawn and result.is_floating_point() else result

    if next(model.parameters(), None) is None:
        return False
    # A network that is made while its module is imported must be made again too.
    own = {
        name: sys.modules.pop(name)
        for name, module in list(sys.modules.items())
        if _is_from(getattr(module, "__dict__", {}).get("__file__"), spec["folders"])
    }
    try:
        with HalvedDraws():
            again = build_model(spec)
    except Exception:  # some modules cannot be imported twice
        sys.modules.update(own)
        with HalvedDraws():
            again = build_model(spec)
    sys.modules.update(own)
    return not all(map(torch.equal, model.parameters(), again.parameters()))


def _is_from(file: str | None, folders: list[str]) -> bool:
    inside = isinstance(file, str) and file.startswith(tuple(f + os.sep for f in folders))
    return inside and "site-packages" not in str(file) and file != __file__


def load_function(spec: Spec, weights: Path | None) -> FunctionRunner:
    predict = import_target(spec["predict"], spec)
    return FunctionRunner((lambda image: predict(image, weights)) if weights else predict)


def load_module(spec: Spec, weights: Path | None) -> ModuleRunner:
    import torch

    torch.manual_seed(0)
    model = build_model(spec)
    if weights:
        load_weights(model, weights, spec["weights_prefix"])
    elif _has_random_weights(model, spec):
        raise Untrained("The model has random weights.")
    return ModuleRunner(model, spec)


LOADERS: dict[str, Callable[..., Any]] = {"module": load_module, "function": load_function}
"""By the kind of model that a manifest describes."""


def send(stream: IO[bytes], message: Mapping[str, Any], array: np.ndarray | None = None) -> None:
    """One line of JSON, then the array that it describes."""
    if array is not None:
        message = {**message, "shape": array.shape, "binary": array.dtype == bool}
    stream.write(json.dumps(message).encode() + b"\n")
    if array is not None:
        stream.write(array.tobytes())
    stream.flush()


def _images(stream: IO[bytes]) -> Iterator[np.ndarray]:
    """Those of one test set, which a message without an image ends."""
    while shape := json.loads(stream.readline()).get("shape"):
        image = np.empty(shape, np.uint8)
        stream.readinto(image.data)  # type: ignore[attr-defined]
        yield image


def _die_with_parent(lifeline: int, *pipes: int) -> None:
    """Forks a watcher that kills this process group when the parent's end of a pipe closes."""
    if os.fork() == 0:
        for descriptor in (0, 1, 2, *pipes):
            os.close(descriptor)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)


def _answer(runner: Any, images: Iterator[np.ndarray], sink: IO[bytes]) -> None:
    while batch := list(islice(images, runner.batch_size)):
        start = time.perf_counter()
        outputs = runner(batch)
        for output in outputs:
            send(sink, {"seconds": (time.perf_counter() - start) / len(batch)}, output)
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
    versions = {
        name: str(sys.modules[name].__version__)
        for name in ("torch", "timm", "torchvision")
        if name in sys.modules
    }
    send(sink, {"facts": {**runner.facts, "libraries": versions}})


def main(requests: int, replies: int, lifeline: int) -> None:
    _die_with_parent(lifeline, requests, replies)
    source, sink = os.fdopen(requests, "rb"), os.fdopen(replies, "wb")
    # Importing torch and timm makes millions of objects, and no garbage worth searching them for.
    gc.disable()
    try:
        spec = json.loads(source.readline())
        runner = LOADERS[spec["kind"]](spec, spec["weights"] and Path(spec["weights"]))
        while source.peek(1):
            _answer(runner, _images(source), sink)
    except BaseException as error:  # sys.exit too
        trace = "" if isinstance(error, ModelError) else traceback.format_exc()
        send(
            sink,
            {"error": type(error).__name__, "message": str(error)[:4000], "trace": trace[-20_000:]},
        )


if __name__ == "__main__":
    sys.path.remove(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120
    main(*map(int, sys.argv[1:]))
