"""Runs a network as fast as it can go without changing what plain execution gives."""

from __future__ import annotations

import math
from contextlib import nullcontext, suppress
from itertools import groupby
from typing import Any, Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from .counting import flop_counter
from .devices import device_name, exact_arithmetic
from .function import as_array
from .messages import Input, ModelError, Spec
from .processing import named_outputs, normalised, one_of_batch, over_flips, select_output
from .winograd import Winograd, pays_off


class NetworkRunner:
    def __init__(
        self,
        model: nn.Module,
        spec: Spec,
        device: torch.device,
        preprocess: Callable[..., Any] | None = None,
        postprocess: Callable[..., Any] | None = None,
    ) -> None:
        self.model, self.spec, self.device = model, spec, device
        self.preprocess, self.postprocess = preprocess, postprocess
        model.to(device)
        model.eval()  # not chained: a model that overrides `train` may return nothing
        self.batch_size, self.channels_last = 1, False
        self.winograd: Winograd | None = None
        self.facts: dict[str, Any] = {
            "device": device_name(device),
            "precision": spec["precision"],
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
        }

    def __call__(self, images: Sequence[Input]) -> list[np.ndarray]:
        if "gmacs" not in self.facts:
            first = self._count_and_run(images[0])
            self._tune(images[0], first)
            return [first, *(self(images[1:]) if images[1:] else [])]
        if len(images) > (size := self.batch_size):
            return _in_batches(self, images, size)
        try:
            return self.forward(images)
        except Exception as error:
            if isinstance(error, torch.cuda.OutOfMemoryError) and len(images) > 1:
                self.batch_size = len(images) // 2
            elif self.channels_last or size > 1:
                self._set_mode(False, 1)
            else:
                raise
        return self(images)

    def forward(self, images: Sequence[Input]) -> list[np.ndarray]:
        precision = getattr(torch, self.spec["precision"])
        is_lowered = precision != torch.float32
        lower = torch.autocast(self.device.type, precision) if is_lowered else nullcontext()
        prepared = [self._preprocessed(x) if self.preprocess else x.pixels for x in images]
        outputs = []
        with torch.no_grad(), exact_arithmetic(), lower:
            for _, alike in groupby(zip(prepared, images), key=lambda pair: pair[0].shape):
                arrays, inputs = zip(*alike)
                batch = torch.from_numpy(np.stack(arrays)).to(self.device)
                ready = batch if self.preprocess else normalised(batch, self.spec)
                outputs += self._outputs(ready, inputs)
        return outputs

    def _preprocessed(self, image: Input) -> np.ndarray:
        assert self.preprocess
        array = as_array(self.preprocess(np.array(image.pixels)))
        if array.ndim < 3 or array.shape[:-3] not in ((), (1,)):
            raise ModelError(f"`preprocess` must return channels × H × W, not {array.shape}.")
        return array.reshape(array.shape[-3:])

    def _outputs(self, batch: Tensor, images: Sequence[Input]) -> list[np.ndarray]:
        self.facts.setdefault("input_size", list(batch.shape[2:]))
        if self.postprocess:
            output = self._run(batch)
            return [
                as_array(self.postprocess(one_of_batch(output, at), tuple(each.native)))
                for at, each in enumerate(images)
            ]
        chosen = self.spec["select"]
        mean = over_flips(lambda x: select_output(self._run(x), chosen).float(), batch, self.spec)
        array = as_array(mean)
        return [array] if len(images) == 1 else list(array.reshape(len(images), *array.shape[1:]))

    def _run(self, batch: Tensor) -> Any:
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        with self.winograd.in_use() if self.winograd else nullcontext():
            output = self.model(batch.contiguous(memory_format=layout))
        self.facts["outputs"] = [name for name, _ in named_outputs(output)]
        return output

    def _count_and_run(self, image: Input) -> np.ndarray:
        try:
            with flop_counter() as counter:
                [output] = self.forward([image])
            self.facts["gmacs"] = counter.get_total_flops() / 2e9 or None
            return output
        except Exception:  # some operators cannot be counted, and the run does not depend on it
            self.facts["gmacs"] = None
        return self.forward([image])[0]

    def _tune(self, image: Input, plain: np.ndarray) -> None:
        """Takes the fastest layout, batch and kind of convolution that give the plain result."""
        probes, plainly, best = [image], [plain], self._best_batch()
        is_exact_cpu = self.device.type == "cpu" and self.spec["precision"] == "float32"
        winograd = is_exact_cpu and pays_off(self.model)
        if best > 1 or winograd:
            # Its extremes and its mean differ, which exposes a model that takes them over a batch,
            # or that makes its weights from the image.
            faint = image._replace(pixels=191 - image.pixels // 2)
            try:
                probes, plainly = [image, faint], [plain, *self.forward([faint])]
            except Exception:  # its own code may need a real photograph
                best, winograd = 1, False
        modes = [
            (True, best, winograd),
            (True, best, False),
            (False, best, False),
            (True, 1, False),
        ]
        for channels_last, size, winograd in dict.fromkeys(modes):
            with suppress(Exception):
                self._set_mode(channels_last, size, winograd)
                if all(map(_agree, _in_batches(self.forward, probes, size), plainly)):
                    return
        self._set_mode(False, 1)

    def _best_batch(self) -> int:
        """By rule and not by timing, so that a run repeats exactly."""
        if self.device.type != "cpu":
            return 16
        # A large network or input fills a CPU by itself, and a batch would only take memory.
        is_small = math.prod(self.facts["input_size"]) <= 2**17
        return 4 if is_small and (self.facts["gmacs"] or math.inf) < 40 else 1

    def _set_mode(self, channels_last: bool, batch_size: int, winograd: bool = False) -> None:
        self.channels_last, self.batch_size = channels_last, batch_size
        layout = torch.channels_last if channels_last else torch.contiguous_format
        for module in self.model.modules():
            if isinstance(module, (nn.Conv2d, nn.ConvTranspose2d)):
                module.weight.data = module.weight.data.clone(memory_format=layout)
        self.winograd = Winograd(self.model) if winograd else None


def _in_batches(
    run: Callable[[Sequence[Input]], list[np.ndarray]], images: Sequence[Input], size: int
) -> list[np.ndarray]:
    return [output for at in range(0, len(images), size) for output in run(images[at : at + size])]


def _agree(tuned: np.ndarray, plain: np.ndarray) -> bool:
    tuned, plain = tuned.squeeze().astype(float), plain.squeeze()
    return tuned.shape == plain.shape and np.abs(tuned - plain).max() <= 1e-4 * np.abs(plain).max()
