"""A network gives the same scores in each format that it can be saved in."""

import numpy as np
import pytest
import segmentation_models_pytorch as smp
import torch
from torch import nn

import harness
from harness.runner import sandbox
from tests.support import SHAPE

pytestmark = [
    pytest.mark.skipif(bool(sandbox.why_unavailable()), reason="needs isolation"),
    pytest.mark.filterwarnings("ignore"),  # torch deprecates formats that people still have
]
PLAIN = {"mean": (0, 0, 0), "std": (1, 1, 1)}
EXAMPLE = (torch.rand(1, 3, *SHAPE),)


def network():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Dropout(), nn.Conv2d(4, 1, 1)
    nn.init.normal_(layers[0].weight, -0.1, 0.02), nn.init.constant_(layers[0].bias, 1.5)
    nn.init.constant_(layers[3].weight, 1)
    return nn.Sequential(*layers)


SAVERS = {
    "net.onnx": lambda net, path: torch.onnx.export(net, EXAMPLE, path, dynamo=False),
    "net.pt2": lambda net, path: torch.export.save(torch.export.export(net, EXAMPLE), path),
    "traced.pt": lambda net, path: torch.jit.trace(net, EXAMPLE, check_trace=False).save(path),
    "scripted.pt": lambda net, path: torch.jit.script(net).save(path),
    "pickled.pth": torch.save,
}


def scaffolded(run, path, more):
    """The manifest that `new --from` writes, with the lines that the file cannot tell."""
    run("new", folder := path.parent / "m", "--from", path)
    manifest = folder / "submission.toml"
    text = manifest.read_text().replace("\nweights =", "\nfile =")
    lines = [f"{key} = {list(value)}\n" for key, value in more.items() if f"\n{key} =" not in text]
    manifest.write_text(text + "".join(lines))
    return folder


def agree(saved, live):
    assert saved.run.provenance["isolated"]
    assert live.run.columns["mae"].std() > 0
    for key in ("dice", "mae"):
        assert np.abs(saved.run.columns[key] - live.run.columns[key]).max() < 1e-4


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_agrees_with_its_module(name, run, toy, tmp_path):
    SAVERS[name](net := network().eval(), tmp_path / name)
    told = name.startswith("net.")
    folder = scaffolded(run, tmp_path / name, PLAIN if told else PLAIN | {"size": SHAPE})
    [saved] = harness.evaluate(folder, "toy")
    agree(saved, *harness.evaluate(net, "toy", size=SHAPE, store=False, **PLAIN))
    assert saved.metrics["dice"].value > 0.7


@pytest.mark.parametrize("name", ["net.pt2", "traced.pt"])
def test_a_graph_that_was_saved_in_training_mode_is_refused(name, run, toy, tmp_path):
    SAVERS[name](network(), tmp_path / name)
    folder = scaffolded(run, tmp_path / name, PLAIN | {"size": SHAPE})
    assert "saved in training mode" in run("eval", folder, "-b", "toy", status=2).err


def test_training_mode_is_found_in_onnx_and_in_a_live_graph(run, toy, tmp_path):
    (net := network())[2].eval()
    mode = torch.onnx.TrainingMode.PRESERVE
    options = {"dynamo": False, "training": mode, "do_constant_folding": False}
    torch.onnx.export(net, EXAMPLE, path := tmp_path / "net.onnx", **options)
    assert "training mode" in run("eval", scaffolded(run, path, PLAIN), "-b", "toy", status=2).err
    traced = torch.jit.trace(net, EXAMPLE, check_trace=False)
    with pytest.raises(harness.HarnessError, match="training mode"):
        harness.evaluate(traced, "toy", size=SHAPE, store=False, **PLAIN)


def test_choosing_among_whole_networks_runs_each(run, tmp_path):
    for shift in (0, 1):
        (net := network().eval())[3].bias.data += shift
        SAVERS["net.onnx"](net, tmp_path / f"{shift}.onnx")
    folder = scaffolded(run, tmp_path / "0.onnx", PLAIN)
    (manifest := folder / "submission.toml").write_text("as_given = true\n" + manifest.read_text())
    ranked = run("choose", folder, *tmp_path.glob("*.onnx"), "-b", "demo", "--json").json
    assert len({row["mean"] for row in ranked}) == 2


def test_onnx_weights_beside_the_file_count_as_its_own(run, toy, tmp_path):
    import onnx

    path, scores = tmp_path / "net.onnx", []
    for shift in (0, 1):
        (net := network().eval())[3].bias.data += shift
        SAVERS[path.name](net, path)
        path.with_name("net.onnx.data").unlink(missing_ok=True)
        onnx.save(
            onnx.load(path),
            path,
            save_as_external_data=True,
            location="net.onnx.data",
            size_threshold=0,
        )
        folder = tmp_path / "m" if shift else scaffolded(run, path, PLAIN)
        scores += [each.metrics["mae"].value for each in harness.evaluate(folder, "toy")]
    assert scores[0] != scores[1]


def segformer():
    import transformers

    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4}
    config = transformers.SegformerConfig(num_labels=1, decoder_hidden_size=8, **sizes)
    return transformers.SegformerForSemanticSegmentation(config)


@pytest.mark.parametrize(
    "build", [segformer, lambda: smp.Linknet("mobilenet_v2", encoder_weights=None)]
)
def test_a_saved_folder_agrees_with_its_module(build, run, toy, tmp_path):
    torch.manual_seed(0)
    (net := build().eval()).save_pretrained(tmp_path / "saved")
    keys = PLAIN | {"size": (64, 64)}
    [saved] = harness.evaluate(scaffolded(run, tmp_path / "saved", keys), "toy", as_given=True)
    agree(saved, *harness.evaluate(net, "toy", store=False, as_given=True, **keys))


def test_weights_alone_need_an_entry(run, toy, tmp_path):
    torch.save(network().state_dict(), tmp_path / "w.pt")
    folder = scaffolded(run, tmp_path / "w.pt", PLAIN | {"size": SHAPE})
    assert '# entry = "' in (folder / "submission.toml").read_text()
    assert "holds no whole network" in run("eval", folder, "-b", "toy", status=2).err
