"""The parts of the reference models that hold arithmetic of their own."""

import numpy as np
import pytest
import torch
from ardt_densenet import AttentionResidual
from blocks.classifiers import NetworkPerClass
from blocks.guided_filter import CSFAG, RADIUS, RIDGE, box_mean, fit_lines
from depthwise import DepthwiseConv, speed_up
from fac_net import channel_mode
from inception_unet import Elu, HalfDropout
from pran import WideConv
from scipy.ndimage import uniform_filter
from torch import nn


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_each_window_of_the_guided_filter_is_a_ridge_regression():
    guide, target, attention = torch.rand(3, 1, 1, 12, 15, dtype=torch.float64)
    slope, offset = fit_lines(guide, target, attention)
    for row, column in np.ndindex(12, 15):
        window = (0, 0, *(slice(max(at - RADIUS, 0), at + RADIUS + 1) for at in (row, column)))
        g, f, a = (x[window].numpy().ravel() for x in (guide, target, attention))
        design, weight = np.stack([g, np.ones_like(g)]), a**2 + 1e-6
        normal = (design * weight) @ design.T + np.diag([RIDGE * len(g), 0])
        expected = np.linalg.solve(normal, (design * weight) @ f)
        found = slope[0, 0, row, column].item(), offset[0, 0, row, column].item()
        assert found == pytest.approx(expected, abs=1e-13)


def test_with_full_attention_it_is_the_ordinary_guided_filter():
    def mean(x):
        total, count = (uniform_filter(y, 2 * RADIUS + 1, mode="constant") for y in (x, x * 0 + 1))
        return total / count

    g, f = np.random.default_rng(0).random((2, 14, 11))
    a = (mean(g * f) - mean(g) * mean(f)) / (mean(g * g) - mean(g) ** 2 + RIDGE)
    expected = mean(a) * g + mean(mean(f) - a * mean(g))

    guide, target = torch.tensor(g)[None, None], torch.tensor(f)[None, None]
    slope, offset = fit_lines(guide, target, torch.ones_like(guide))
    found = box_mean(slope) * guide + box_mean(offset)
    assert found[0, 0].numpy() == pytest.approx(expected, abs=1e-6)


def test_the_guided_filter_survives_mixed_precision():
    block = CSFAG(16)
    guide = (3 + 0.1 * torch.randn(2, 16, 32, 32)).bfloat16()  # little variance, beside its mean
    coarse = torch.randn(2, 16, 16, 16).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        mixed = block(guide, coarse)
    assert (mixed - block(guide.float(), coarse.float())).abs().max() < 0.1


@pytest.mark.parametrize(
    ("values", "mode"), [([0, 1.1, 1.11, 1.12, 4], 1.11), ([2.5] * 4, 2.5), ([7, 7, 1, 1], 1)]
)
def test_histogram_mode(values, mode):
    x = torch.tensor(values, dtype=torch.float32).reshape(1, -1, 1, 1)
    assert channel_mode(x).item() == pytest.approx(mode)


def test_the_modes_gradient_reaches_the_fullest_bin_only():
    x = torch.tensor([0, 1.1, 1.11, 1.12, 4], requires_grad=True)
    channel_mode(x.reshape(1, -1, 1, 1)).backward()
    assert x.grad.tolist() == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3, 0])


def test_elu_equals_torchs():
    x = torch.linspace(-20, 20, 4001, requires_grad=True)
    ours, theirs = Elu()(x), nn.ELU()(x)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, x.detach()) for y in (ours, theirs)))


def test_dropout_drops_each_element_independently_half_of_the_time():
    kept = HalfDropout()(torch.ones(4, 16, 50, 50))
    assert kept.unique().tolist() == [0, 2]
    by_channel = kept.transpose(0, 1).flatten(1)
    assert (by_channel.mean(1) - 1).abs().max() < 0.05
    assert (torch.corrcoef(by_channel) - torch.eye(16)).abs().max() < 0.05


def test_attention_residual_takes_its_softmax_over_positions():
    block = AttentionResidual(nn.AvgPool2d(2))
    block.beta.data.fill_(1)
    # Four equal positions: the attention is 1/4 at each, whatever the number of channels.
    assert block(torch.ones(1, 3, 4, 4)).unique().tolist() == [2.25]


def test_patch_prediction_is_the_mean_probability_of_four_centred_crops():
    class MeanAsLogit(nn.Module):
        def forward(self, x):
            return torch.stack([torch.zeros(len(x)), x.mean((1, 2, 3))], dim=1)

    image = torch.zeros(1, 3, 560, 560)
    image[:, :, 224:336, 224:336] = 4  # fills the smallest crop, 1/4 of the next, then 1/9 and 1/16
    logit = NetworkPerClass(MeanAsLogit, classes=1, patches=True).eval()(image)
    expected = torch.tensor([4, 4 / 4, 4 / 9, 4 / 16]).sigmoid().mean()
    assert logit.sigmoid().item() == pytest.approx(expected.item(), abs=3e-3)


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (9, 2), (8, 8)])
def test_leaving_out_taps_changes_no_result(size):
    layer, x = WideConv(2, 3, 7), torch.randn(1, 2, *size)
    assert torch.allclose(layer(x), torch.conv2d(x, layer.weight, layer.bias, 1, 3), atol=1e-6)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (6, 6), (20, 13)])
def test_the_fast_depthwise_convolution_has_the_gradients_of_the_plain_one(shape, bfloat16):
    layer = nn.Conv2d(24, 24, 7, padding=3, groups=24)
    x, upstream = torch.randn(2, 3, 24, *shape)
    inputs = [x.requires_grad_(), layer.weight, layer.bias]
    expected = torch.autograd.grad(layer(x), inputs, upstream)
    assert isinstance(speed_up(layer), DepthwiseConv)
    with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
        output = layer(x)
    found = torch.autograd.grad(output, inputs, upstream.to(output.dtype))
    for ours, plain in zip(found, expected, strict=True):
        assert (ours - plain).abs().max() < (2e-2 if bfloat16 else 1e-5) * plain.abs().max()
