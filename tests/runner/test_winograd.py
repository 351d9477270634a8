"""The fast convolution gives PyTorch's own values, and is left out wherever it might not."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from harness.runner.child import winograd
from harness.runner.child.messages import Input
from harness.runner.child.network import NetworkRunner
from harness.submission.manifest import Model

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 18, 21, 3), "u1")


@pytest.fixture(autouse=True)
def avx2(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    torch.manual_seed(0)


def layers(middle):
    return nn.Conv2d(3, 128, 1), nn.ReLU(), middle, nn.ReLU(), nn.Conv2d(128, 1, 1)


def wide(**options):
    return nn.Conv2d(128, 128, 3, **{"padding": 1, **options})


def runner_of(model, **keys):
    spec = Model(entry="m.py:m", size=(18, 21), **keys).model_dump()
    return NetworkRunner(model, spec, torch.device("cpu"))


def checked_runner(model):
    """One that has been seen to give the plain outputs."""
    plain, runner = copy.deepcopy(model).eval(), runner_of(model)
    outputs = runner([Input(each, (18, 21)) for each in PIXELS])
    with torch.no_grad():
        for output, pixels in zip(outputs, PIXELS, strict=True):
            expected = plain(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255).numpy()
            assert np.abs(output - expected).max() <= 1e-5 * np.abs(expected).max()
    return runner


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_a_float64_convolution_at_any_size(seed):
    count, inputs, outputs, height, width = np.random.default_rng(seed).integers(
        1, (4, 9, 9, 150, 150)
    )
    images, weight = torch.randn(count, inputs, height, width), torch.randn(outputs, inputs, 3, 3)
    expected = nn.functional.conv2d(images.double(), weight.double(), padding=1)
    found = winograd.convolved(images, winograd.transformed(weight))
    assert found.shape == expected.shape
    assert (found - expected).abs().max() <= 5e-6 * expected.abs().max()


@pytest.mark.parametrize("options", [{}, {"bias": False}, {"padding": "same"}])
def test_a_wide_layer_takes_it_and_the_model_is_left_as_it_was(options):
    direct, model = nn.Conv2d.forward, nn.Sequential(*layers(wide(**options)))
    assert list(checked_runner(model).winograd.kernels) == [model[2]]
    assert model[2].forward.__func__ is direct


class Doubled(nn.Conv2d):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize(
    "make",
    [
        lambda: wide(stride=2),
        lambda: wide(dilation=2),
        lambda: wide(padding=0),
        lambda: wide(padding_mode="reflect"),
        lambda: nn.utils.spectral_norm(wide()),
        lambda: nn.utils.parametrizations.weight_norm(wide()),
        lambda: Doubled(128, 128, 3, padding=1),
    ],
)
def test_other_layers_stay_direct_beside_it(make):
    model = nn.Sequential(*layers(nn.Sequential(wide(), make())))
    assert list(checked_runner(model).winograd.kernels) == [model[2][0]]


def test_weights_that_are_made_from_the_image_are_not_kept():
    class Dynamic(nn.Sequential):
        def forward(self, x):
            self[2].weight.data.fill_(x.std())
            return super().forward(x)

    assert checked_runner(Dynamic(*layers(wide()))).winograd is None


@pytest.mark.parametrize(
    "change",
    [
        lambda layer: layer.weight.neg_(),
        lambda layer: layer.weight.data.neg_(),
        lambda layer: layer.weight.data[7].neg_(),
        lambda layer: layer.weight.data[:, 7].neg_(),
        lambda layer: setattr(layer.weight, "data", -layer.weight),
        lambda layer: setattr(layer, "weight", nn.Parameter(-layer.weight)),
    ],
)
def test_weights_that_change_later_are_followed(change):
    model = nn.Sequential(*layers(wide()))
    runner, images = checked_runner(model), [Input(PIXELS[0], (18, 21))]
    with torch.no_grad():
        change(model[2])
    np.testing.assert_allclose(runner(images), runner_of(model)(images), atol=1e-6)


def test_it_is_not_used_in_a_lower_precision_or_on_another_cpu(monkeypatch):
    model = nn.Sequential(*layers(wide()))
    lowered = runner_of(model, precision="bfloat16")
    lowered([Input(PIXELS[0], (18, 21))])
    assert lowered.winograd is None
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    assert checked_runner(model).winograd is None
