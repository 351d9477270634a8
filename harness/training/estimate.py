"""How long a training will take, from a count of the network's work and two short timings."""

import time

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from harness.runner.child.devices import choose_device
from harness.runner.child.importing import build_model
from harness.runner.consent import check_may_train
from harness.training import execution
from harness.training.plan import Plan

_BATCH = 10


class Estimator:
    """Time is taken to go to arithmetic and to moving activations, each at this device's rate."""

    def __init__(self, device_name: str) -> None:
        device = choose_device(device_name)
        execution.prepare(device)
        self.hardware = execution.hardware(device)
        self._work: dict[str, tuple[int, int]] = {}
        side = 32 if device.type == "cpu" else 128
        convolution, shape = nn.Conv2d(128, 128, 3, padding=1), (128, side, side)
        self.per_flop = _seconds(convolution, shape, device) / _count(convolution, shape)[0]
        light, shape = nn.Sequential(nn.BatchNorm2d(32), nn.ReLU()), (32, 4 * side, 4 * side)
        self.per_value = _seconds(light, shape, device) / _count(light, shape)[1]

    def seconds(self, plan: Plan) -> float | None:
        """None for a network that cannot be traced without data."""
        model, recipe, (train, val) = plan.model, plan.recipe, plan.cases
        assert model.size
        check_may_train(plan.submission)
        key = f"{plan.submission.folder} {model}"
        try:
            if key not in self._work:
                spec = {"entry": model.entry, "folders": plan.submission.code_folders}
                with torch.device("meta"):  # no weights are made, and none downloaded
                    network = build_model(spec | {"args": model.args})
                self._work[key] = _count(network, (3, *model.size))
        except Exception:
            return None
        flops, values = self._work[key]
        # Validation has no backward pass, which is two thirds of the work.
        images = recipe.epoch_length(len(train)) * recipe.batch_size + len(val) / 3
        return recipe.epochs * images * (flops * self.per_flop + values * self.per_value)


def _count(network: nn.Module, shape: tuple[int, ...]) -> tuple[int, int]:
    """One image's operations, and the values that the layers put out for it."""
    sizes: list[int] = []
    for layer in network.modules():
        if not any(layer.children()):
            layer.register_forward_hook(lambda _, __, output: sizes.append(output.numel()))
    with FlopCounterMode(display=False) as counter:
        network.to("meta").float()(torch.empty(2, *shape, device="meta"))
    return counter.get_total_flops() // 2, sum(sizes) // 2


def _seconds(network: nn.Module, shape: tuple[int, ...], device: torch.device) -> float:
    """The least time for one image's forward and backward pass, out of several."""
    mode = execution.modes(device, mixed_precision=True)[0]
    dtype = torch.bfloat16 if mode.bfloat16 else torch.float32
    network.to(device)
    images = torch.randn(_BATCH, *shape, device=device, dtype=dtype)
    images = images.contiguous(memory_format=mode.memory_format).requires_grad_()
    times = []
    for _ in range(8):
        start = time.perf_counter()
        with mode.autocast(device):
            output = network(images)
        output.backward(output.detach())
        output[0, 0, 0, 0].item()  # waits for a GPU
        times.append(time.perf_counter() - start)
    return min(times) / _BATCH
