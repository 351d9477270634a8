"""Small networks of our own, with the obstacles that research repositories have."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
import torch
from torch.nn import functional

import harness
from harness.runner import sandbox
from tests.support import dice, discs, value, write_distinct_photographs, write_masks, write_model

NETWORK = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Conv2d(3, 1, 1)
        {}

    def forward(self, x):
        return self.mix(x)
"""
DARK = {"mix.weight": torch.full((1, 3, 1, 1), -10.0), "mix.bias": torch.tensor([16.5])}
TABLE = 'entry = "{}"\nweights = "w.pth"\nsize = [40, 56]'

isolated = pytest.mark.skipif(bool(sandbox.why_unavailable()), reason="needs isolation")


def repository(tmp_path, line="", entry="model.py:Net", keys="", weights=DARK):
    folder = write_model(tmp_path / "m", NETWORK.format(line), f"{TABLE.format(entry)}\n{keys}")
    torch.save(weights, folder / "w.pth")
    return folder


def score(run, folder, *words):
    return value(run("eval", folder, "-b", "toy", "--json", *words))


def test_a_constructor_may_want_a_gpu_and_files_that_the_weights_replace(run, toy, tmp_path):
    lines = [
        'self.mix.load_state_dict(torch.load("/authors/backbone.pth")["model"])',
        'self.mix.load_state_dict({k: v for k, v in torch.load("other.pth").items()})',
        'self.mix.load_state_dict(torch.hub.load_state_dict_from_url("file:///absent.pth"))',
        'self.cuda().to("cuda:0"), torch.ones(1).cuda()',
    ]
    outcome = run("eval", repository(tmp_path, "; ".join(lines)), "-b", "toy", "--json")
    assert value(outcome) == 1
    assert "Running m on " in outcome.err


def test_a_missing_file_that_the_weights_do_not_replace_is_refused(run, toy, tmp_path):
    line = 'torch.load("frozen.pth"); self.state_dict = lambda: {"mix.bias": self.mix.bias}'
    folder = repository(tmp_path, line, weights={"mix.bias": DARK["mix.bias"]})
    assert "frozen.pth, which `weights` does not" in run("eval", folder, "-b", "toy", status=2).err


def test_a_frozen_branch_outside_the_weights_may_not_stay_random(run, toy, tmp_path):
    line = 'self.kept = [nn.Conv2d(3, 3, 1)]; self.kept[0].load_state_dict(torch.load("prior.pth"))'
    folder = repository(tmp_path, line)
    assert score(run, folder) == 1  # as long as it is not run
    code = folder / "model.py"
    code.write_text(code.read_text().replace("self.mix(x)", "self.mix(self.kept[0](x))"))
    assert "prior.pth, which `weights` does not" in run("eval", folder, "-b", "toy", status=2).err


@pytest.mark.parametrize("entry", ["Repo/lib/wrap.py:Net", "Repo.lib.net:Net"])
def test_code_imports_as_in_its_repository(entry, run, toy, tmp_path):
    folder = repository(tmp_path, entry=entry)
    (lib := folder / "Repo/lib").mkdir(parents=True)
    (folder / "model.py").rename(lib / "net.py")
    (folder / "Repo/helpers.py").touch()
    (lib / "wrap.py").write_text("import helpers, lib.net\nfrom .net import Net")
    assert score(run, folder) == 1


@isolated
def test_a_pickled_module_is_read_only_in_isolation(run, toy, tmp_path):
    folder = repository(tmp_path)
    saving = "net = Net(); net.load_state_dict(torch.load('w.pth')); torch.save(net, 'w.pth')"
    subprocess.run([sys.executable, "-c", NETWORK.format("") + saving], cwd=folder, check=True)
    assert score(run, folder) == 1
    refusal = run("eval", folder, "-b", "toy", "--no-isolation", status=2)
    assert "read only in isolation" in refusal.err


@isolated
def test_what_the_interpreter_imports_is_there_and_truth_is_not(run, toy, tmp_path, monkeypatch):
    (package := tmp_path / "project/mine").mkdir(parents=True)
    (package / "__init__.py").write_text("LIMIT = 150")
    (package / "copy.png").write_bytes((tmp_path / "toy-masks/case1.png").read_bytes())
    (tmp_path / "project/notes.txt").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "project")
    code = f"""
        import os, mine
        assert not os.access("{package}/copy.png", os.R_OK)
        def predict(image): return image[..., 0] < mine.LIMIT
    """
    folder = write_model(tmp_path / "m", code)
    assert score(run, folder) == 1
    (package / "__init__.py").write_text("LIMIT = 100")
    assert score(run, folder) < 1


@isolated
def test_an_old_environment_and_its_editable_installs(run, toy, tmp_path):
    if not (python := os.environ.get("LESIONBENCH_OLD_PYTHON")):
        pytest.skip("LESIONBENCH_OLD_PYTHON does not name a Python 3.8 with torch 1.13")
    subprocess.run(
        [python, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "env"],
        check=True,
    )
    (tmp_path / "project").mkdir()
    (tmp_path / "project/edited.py").touch()
    (tmp_path / "env/lib/python3.8/site-packages/mine.pth").write_text(str(tmp_path / "project"))
    line = 'import edited; torch.load("absent.pth"); self.cuda()'
    folder = repository(tmp_path, line, keys=f'python = "{tmp_path}/env/bin/python"')
    [result] = run("eval", folder, "-b", "toy", "--json").json
    assert result["metrics"]["dice"]["value"] == 1
    assert result["provenance"]["libraries"]["torch"].startswith("1.13")


class Blurred(torch.nn.Module):
    """Its logits are coarse and never saturate, so that each step of the processing shows."""

    def forward(self, x):
        red = functional.avg_pool2d(2 * x[:, :1] - x[:, 2:] / 9, 4)
        return red - 1, red.square() * red / 9


def their_script(path):
    """BGR, OpenCV's resizing, the sum of two outputs, resized logits, and a stretched map."""
    native = cv2.imread(str(path))
    image = (cv2.resize(native, (64, 64))[..., ::-1] / 255 - 0.5) / 0.5
    outputs = Blurred()(torch.tensor(image).permute(2, 0, 1)[None].float())
    soft = functional.interpolate(sum(outputs), native.shape[:2], mode="bilinear").sigmoid()[0, 0]
    return ((soft - soft.min()) / (soft.max() - soft.min())).numpy()


@pytest.fixture
def clinic(run, tmp_path):
    """The benchmark `clinic`, with red lesions and a training split. Returns its test masks."""
    masks = {name: mask.repeat(2, 0).repeat(2, 1) for name, mask in discs(24).items()}
    images = write_distinct_photographs(tmp_path / "images", masks)
    words = "--images", images, "--masks", write_masks(tmp_path / "masks", masks)
    run("data", "add", "clinic", *words, "--splits", "60/0/40")
    return {case.id: masks[case.id] for case in harness.cases("clinic", "test")}


def test_the_keys_that_match_a_scripts_maps_are_found(run, clinic, tmp_path):
    maps = {name: their_script(tmp_path / f"images/{name}.png") for name in clinic}
    saved = write_masks(
        tmp_path / "saved",
        maps,
        lambda p, x: cv2.imwrite(f"{p}.png", (255 * x).round().astype("u1")),
    )
    source = Path(__file__).read_text().partition("class Blurred")[2].partition("def their")[0]
    code = f"import torch\nfrom torch.nn import functional\nclass Blurred{source}"
    folder = write_model(tmp_path / "m", code, 'entry = "model.py:Blurred"\nsize = 64\nselect = 0')
    words = "check", folder, "-b", "clinic", "--against", saved
    keys = run(*words, status=2).err.partition("with these keys under [model]:")[2]
    assert "select = [0, 1]" in keys
    write_model(folder, code, f'entry = "model.py:Blurred"\nsize = 64{keys}')
    assert "m matches" in run(*words).out
    [result] = harness.evaluate(folder, "clinic", as_given=True)
    expected = [dice(clinic[name], maps[name] > 0.5) for name in sorted(clinic)]
    assert result.run.columns["dice"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("antialias", [False, True])
def test_stretched_inputs_are_resized_as_tensors_are(antialias, clinic):
    seen = []

    class Watching(torch.nn.Module):
        def forward(self, x):
            seen.extend(x)
            return x[:, :1] * 9 - 4

    keys = {"mean": (0, 0, 0), "std": (1, 1, 1), "input_min_max": True, "channels": "bgr"}
    name = "torch-antialias" if antialias else "torch"
    harness.evaluate(
        Watching(), "clinic", size=32, interpolation=name, store=False, as_given=True, **keys
    )
    image = torch.tensor(harness.cases("clinic", "test")[0].read_image()).float().permute(2, 0, 1)
    image = (image.flip(0) - image.min()) / (image.max() - image.min())
    due = functional.interpolate(image[None], 32, mode="bilinear", antialias=antialias)[0]
    assert min((each - due).abs().max() for each in seen) < 1e-5


def test_functions_around_a_module_keep_its_facts(run, toy, tmp_path):
    folder = repository(tmp_path)
    (folder / "steps.py").write_text(
        "import numpy as np\n"
        "def before(image): return np.pad(image.transpose(2, 0, 1) / 255, [(0, 0), (0, 8), (0, "
        "8)])\ndef after(output, shape): return output[0, 0, : shape[0], : shape[1]]\n"
    )
    keys = 'entry = "model.py:Net"\nweights = "w.pth"\n'
    keys += 'preprocess = "steps.py:before"\npostprocess = "steps.py:after"'
    [result] = run(
        "eval", write_model(folder, NETWORK.format(""), keys), "-b", "toy", "--json"
    ).json
    facts = result["provenance"]
    assert (result["metrics"]["dice"]["value"], facts["parameters"]) == (1, 4)
    assert facts["gmacs"] == pytest.approx(3 * 48 * 64 / 1e9)


def test_an_input_may_be_a_share_of_the_native_size(run, toy, tmp_path):
    folder = repository(tmp_path)
    keys = 'entry = "model.py:Net"\nweights = "w.pth"\ninput_scale = 0.5'
    keys += "\nmean = [0, 0, 0]\nstd = [1, 1, 1]"
    [result] = run(
        "eval", write_model(folder, NETWORK.format(""), keys), "-b", "toy", "--json"
    ).json
    assert result["provenance"]["input_size"] == [20, 28]
    assert result["metrics"]["dice"]["value"] > 0.9


def test_a_forgotten_normalisation_stops_the_run(run, clinic, tmp_path):
    red = {
        "mix.weight": torch.tensor([5.0, 0, 0]).reshape(1, 3, 1, 1),
        "mix.bias": torch.tensor([0.3]),
    }
    folder = repository(tmp_path, weights=red)
    manifest = folder / "submission.toml"
    manifest.write_text(bare := re.sub("(mean|std) = .*", "", manifest.read_text()))
    refusal = run("eval", folder, "-b", "clinic", status=2).err
    assert "training images" in refusal
    run("eval", folder, "-b", "clinic", "--as-given")
    plain = (code := folder / "model.py").read_text()
    code.write_text(plain.replace("self.mix(x)", "self.mix((x - 0.485) / 0.229)"))
    run("eval", folder, "-b", "clinic")
    code.write_text(plain)
    manifest.write_text(bare + refusal.partition("with:")[2].partition("Look up")[0])
    assert value(run("eval", folder, "-b", "clinic", "--json")) > 0.9


def test_with_test_images_alone_the_normalisation_must_be_written_out(toy):
    with pytest.raises(harness.HarnessError, match="Give both `mean` and `std`"):
        harness.evaluate(Blurred(), "toy", size=8, select=0, store=False)


def test_the_trial_never_sees_a_test_image(clinic):
    seen = []

    class Watching(torch.nn.Module):
        def forward(self, x):
            seen.extend(x)
            return x[:, :1] * 0 - 1

    harness.evaluate(Watching(), "clinic", size=(80, 112), store=False)
    tests = [
        torch.tensor(c.read_image()).permute(2, 0, 1) / 255 for c in harness.cases("clinic", "test")
    ]
    is_test = [any(torch.allclose(each, test) for test in tests) for each in seen]
    assert len(seen) > 2 * len(tests)
    assert is_test == [False] * (len(seen) - len(tests)) + [True] * len(tests)
