"""Networks and checkpoints in the forms that people have them."""

import argparse
import copy
from textwrap import dedent

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from sklearn.metrics import roc_auc_score
from torch import nn

import harness
from harness.runner.child.checkpoints import load_weights
from harness.runner.child.messages import Input, ModelError
from harness.runner.child.network import NetworkRunner
from harness.submission.manifest import Model
from tests.support import SHAPE, dice, rows, value, write_model


def network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Conv2d(4, 1, 1))


def prefixed(prefix, seed=1):
    return {prefix + key: tensor for key, tensor in network(seed).state_dict().items()}


@pytest.mark.parametrize(
    "checkpoint",
    [
        prefixed(""),
        prefixed("module."),
        {"model": prefixed("_orig_mod."), "epoch": 2},
        {"state_dict": prefixed("model._orig_mod.net."), "best": torch.ones(1)},
        {"model": prefixed(""), "args": argparse.Namespace(lr=1), "best": np.float64(0.9)},
        prefixed("") | {"total_ops": torch.ones(1), "0.total_params": torch.ones(1)},
        None,
    ],
)
def test_nested_and_prefixed_checkpoints_load(checkpoint, tmp_path):
    path = tmp_path / ("w.pt" if checkpoint else "w.safetensors")
    torch.save(checkpoint, path) if checkpoint else save_file(prefixed(""), path)
    load_weights(model := network(), path)
    assert all(map(torch.equal, model.parameters(), network(1).parameters()))


@pytest.mark.parametrize(
    ("checkpoint", "cause"),
    [
        (
            {key: tensor for key, tensor in prefixed("").items() if key != "2.bias"},
            "1 keys are missing",
        ),
        (prefixed("") | {"3.weight": torch.ones(1)}, "1 unexpected"),
        (prefixed("") | {"2.bias": torch.ones(5)}, "size mismatch"),
        (prefixed("model.") | prefixed("ema.", 2), "weights_prefix"),
        (network(), "Save the weights alone"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(checkpoint, cause, tmp_path):
    torch.save(checkpoint, tmp_path / "w.pt")
    with pytest.raises(ModelError, match=cause):
        load_weights(network(), tmp_path / "w.pt")


class Dark(nn.Module):
    """Finds the toy lesions, and returns its answer in some form."""

    def __init__(self, form=lambda logits: logits):
        super().__init__()
        self.form, self.mix = form, nn.Conv2d(3, 2, 1)
        nn.init.constant_(self.mix.weight, -10), nn.init.constant_(self.mix.bias, 16.5)

    def forward(self, images):
        return self.form(self.mix(images)[:, :1])


def live(model, **settings):
    [result] = harness.evaluate(
        model, "toy", name="live", **{"size": SHAPE, "mean": (0, 0, 0), "std": (1, 1, 1)} | settings
    )
    return result


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        (lambda y: y, {}),
        (lambda y: y[:, 0], {}),
        (lambda y: y.sigmoid(), {"output": "probabilities"}),
        (lambda y: torch.cat([-y, y], 1), {}),
        (lambda y: torch.cat([-y, y], 1).softmax(1), {"output": "probabilities"}),
        (lambda y: (-y, y), {"select": 1}),
        (lambda y: {"aux": -y, "out": y}, {"select": "out"}),
        (lambda y: ((-y, y), -y), {"select": "0.1"}),
        (lambda y: (y + 50, -y, y - 50), {"select": [0, -1]}),
        (lambda y: y.flip(-1), {"postprocess": lambda y, shape: y.flip(-1).reshape(shape)}),
        (lambda y: y, {"flips": ["horizontal", "vertical"]}),
        (lambda y: y + 9, {"threshold": 0.999877}),
        (lambda y: y.sigmoid() / 3, {"output": "probabilities", "output_min_max": True}),
        (lambda y: y, {"resize": "letterbox", "size": (56, 56)}),
    ],
)
def test_every_form_of_output_gives_the_same_mask(form, settings, toy):
    assert live(Dark(form), **settings).metrics["dice"].value == 1


@pytest.mark.parametrize(
    ("form", "settings", "cause"),
    [
        (lambda y: y.sigmoid(), {}, "look like probabilities"),
        (lambda y: y, {"output": "probabilities"}, "look like logits"),
        (lambda y: y * torch.nan, {}, "NaN"),
        (lambda y: y.expand(-1, 3, -1, -1), {}, "wrong shape"),
        (lambda y: y.flatten(1), {}, "wrong shape"),
        (lambda y: (y, y), {}, "select"),
    ],
)
def test_bad_outputs_are_named(form, settings, cause, toy):
    with pytest.raises(harness.HarnessError, match=cause):
        live(Dark(form), **settings)


def test_a_live_module_is_left_as_it_was_and_described(toy):
    model = Dark()
    provenance = live(model).run.provenance
    assert model.training
    assert (provenance["parameters"], provenance["isolated"]) == (8, False)
    assert provenance["gmacs"] == pytest.approx(6 * 40 * 56 / 1e9)


def test_counting_a_networks_arithmetic_does_not_import_the_compiler(toy, tmp_path):
    code = """
        import sys, torch
        class Net(torch.nn.Conv2d):
            def __init__(self):
                super().__init__(3, 1, 1)
            def forward(self, x):
                assert "torch._dynamo" not in sys.modules
                return super().forward(x)
    """
    folder = write_model(
        tmp_path / "m", dedent(code), 'entry = "model.py:Net"\nsize = 8\nweights = "w.pt"'
    )
    weights = {"weight": torch.full((1, 3, 1, 1), -3.0), "bias": torch.tensor([5.0])}
    torch.save(weights, folder / "w.pt")
    [result] = harness.evaluate(folder, "toy")
    assert result.run.provenance["gmacs"] == pytest.approx(3 * 8 * 8 / 1e9)


def test_a_live_module_keeps_its_tensors_and_its_hooks_work(toy):
    model, features = network(), {}
    model[0].register_forward_hook(lambda _, __, output: features.update(first=output))
    model[1].eval()
    before = [(each.data_ptr(), each.stride()) for each in model.state_dict().values()]

    class Hooked(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.features = model, features

        def forward(self, x):
            self.body(x)
            return self.body[1:](self.features["first"])

    hooked, plain = (live(each, as_given=True).run.columns["mae"] for each in (Hooked(), model))
    assert hooked == pytest.approx(plain)
    assert [(each.data_ptr(), each.stride()) for each in model.state_dict().values()] == before
    assert [layer.training for layer in model] == [True, False, True]


@pytest.mark.parametrize("around", [torch.enable_grad, torch.inference_mode])
def test_training_goes_on_after_a_live_evaluation(around, toy):
    models = network(), network()
    models[1].load_state_dict(models[0].state_dict())
    batch = torch.rand(2, 3, 8, 8)
    for model in models:
        optimiser = torch.optim.Adam(model.parameters())
        for _ in range(2):
            model(batch).square().sum().backward()
            if model is models[0]:
                with around():
                    live(model, as_given=True)
            optimiser.step()
    assert all(map(torch.equal, *(model.state_dict().values() for model in models)))


def test_a_live_module_is_not_given_weights_and_select_picks_no_channel(toy):
    with pytest.raises(harness.HarnessError, match="leave out `weights`"):
        live(network(), weights="best.pth")
    with pytest.raises(harness.HarnessError, match="does not choose a channel"):
        live(nn.Conv2d(3, 2, 1), select=0)


def test_padding_that_postprocess_has_cut_off_is_not_cut_again(toy):
    keys = {"size": (56, 56), "resize": "letterbox"}
    cut = live(Dark(), postprocess=lambda output, shape: output[..., 8:48, :], **keys)
    assert cut.run.columns["dice"].tolist() == live(Dark(), **keys).run.columns["dice"].tolist()


def runner(model):
    spec = Model(entry="m.py:m", size=(8, 8)).model_dump()
    return NetworkRunner(copy.deepcopy(model), spec, torch.device("cpu"))


IMAGES = [Input(x, (8, 8)) for x in np.random.default_rng(0).integers(0, 256, (8, 8, 8, 3), "u1")]


def plainly(model):
    with torch.no_grad():
        return [
            model.eval()(torch.from_numpy(i).permute(2, 0, 1).contiguous()[None] / 255).numpy()
            for i, _ in IMAGES
        ]


def test_a_model_that_channels_last_breaks_still_runs():
    class Viewing(nn.Sequential):
        def forward(self, x):
            return self[0](x).view(len(x), -1)[:, :64].view(-1, 1, 8, 8)

    model = Viewing(network()[0])
    batched = runner(model)
    assert np.allclose(np.concatenate(batched(IMAGES), None), np.ravel(plainly(model)), atol=1e-6)
    assert (batched.channels_last, batched.batch_size) == (False, 4)


def test_a_model_whose_train_returns_nothing_runs():
    class Frozen(nn.Sequential):
        def train(self, mode=True):
            super().train(False)

    assert np.allclose(runner(Frozen(*network()))(IMAGES)[0], plainly(network())[0], atol=1e-5)


@pytest.mark.parametrize("of_the_batch", [lambda x: x[-1:].mean(), torch.max, torch.min])
def test_a_model_that_mixes_a_batch_gets_one_image_at_a_time(of_the_batch):
    class Mixing(nn.Sequential):
        def forward(self, x):
            return super().forward(x - of_the_batch(x))

    model = Mixing(*network())
    assert np.allclose(runner(model)(IMAGES), plainly(model), atol=1e-5)


def test_the_batch_shrinks_when_the_device_runs_out_of_memory():
    class Hungry(nn.Sequential):
        def forward(self, x):
            if len(x) > 2:
                raise torch.OutOfMemoryError
            return super().forward(x)

    batched = runner(Hungry(*network()))
    batched(IMAGES[:1])
    batched.batch_size = 8
    assert np.allclose(batched(IMAGES), np.concatenate(plainly(network())), atol=1e-5)
    assert batched.batch_size == 2


def test_random_weights_are_never_scored(run, toy, tmp_path):
    folder = write_model(
        tmp_path / "m",
        "from torch import nn\ndef build(): return nn.Conv2d(3, 1, 1)",
        'entry = "model.py:build"\nsize = 8',
    )
    assert "harness train" in run("eval", folder, "-b", "toy", status=2).err


def test_a_predict_function_gets_native_rgb_and_each_seeds_weights(run, toy, tmp_path):
    code = "def predict(image, weights): return image[..., 0] < int(weights.read_text())"
    folder = write_model(
        tmp_path / "m", code, 'predict = "model.py:predict"\nweights = ["a.bin", "b.bin"]'
    )
    (folder / "a.bin").write_text("100"), (folder / "b.bin").write_text("180")
    run("eval", folder, "-b", "toy")
    for row in rows(run("export", "m").out):
        red = np.array(Image.open(tmp_path / f"toy-images/{row['id']}.png"))[..., 0]
        assert float(row["dice"]) == pytest.approx(
            dice(toy[row["id"]], red < [100, 180][int(row["seed"])])
        )


@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
def test_a_classifiers_outputs_follow_its_declared_classes(activation, run, toy, tmp_path):
    (tmp_path / "labels.csv").write_text(
        "id,melanoma\n" + "".join(f"case{i},{i % 2}\n" for i in range(1, 13))
    )
    run(
        "data",
        "add",
        "dx",
        "--images",
        tmp_path / "toy-images",
        "--labels",
        tmp_path / "labels.csv",
    )
    code = """
        from torch import nn
        class Corner(nn.Module):
            def forward(self, x): return 9 * x[:, :, 0, 0] - 7
    """
    table = f"""
        entry = "model.py:Corner"
        size = [40, 56]
        classes = ["nevus", "other", "Melanoma"]
        activation = "{activation}"
    """
    outcome = run("eval", write_model(tmp_path / "m", code, table), "-b", "dx", "--json")
    logits = (
        torch.tensor(
            [
                Image.open(tmp_path / f"toy-images/case{i}.png").getpixel((0, 0))
                for i in range(1, 13)
            ]
        )
        / 255
        * 9
        - 7
    )
    probabilities = (logits.softmax(1) if activation == "softmax" else logits.sigmoid())[:, 2]
    assert value(outcome, "auc") == pytest.approx(
        roc_auc_score(np.arange(1, 13) % 2, probabilities)
    )
    assert "segmentation benchmark" in run("eval", tmp_path / "m", "-b", "toy", status=2).err
