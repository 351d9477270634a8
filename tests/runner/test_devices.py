"""Devices and their settings. A script stands in for the driver's tool."""

import time

import pytest
import torch

import harness
from harness.jobs import local
from harness.runner.child.leniency import replaced
from harness.runner.child.messages import Input
from harness.runner.process import ModelProcess
from harness.runner.settings import RunSettings, memory_bytes
from harness.submission.loading import load_submission
from tests.support import SHAPE, disc, write_model

CODE = "from torch import nn\nclass Net(nn.Module):\n def forward(self, x): return 5 - 9 * x[:, :1]"

without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    rows = "GPU-a, Big, 470.1, 80000\nGPU-b, Small, 470.1, 24000"
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{rows}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@without_gpu
def test_a_gpu_that_torch_cannot_use_is_not_passed_over(gpus, run, toy, tmp_path, monkeypatch):
    words = (
        "eval",
        write_model(tmp_path / "m", CODE, 'entry = "model.py:Net"\nsize = 8'),
        "-b",
        "toy",
    )
    assert "has a GPU (Big, driver 470.1), but torch" in run(*words, status=2).err
    assert "--device cpu" in run("train", "tiny-unet", "-b", "demo", status=2).err
    assert "Running m on cpu" in run(*words, "--device", "cpu").err
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "Running m on cpu" in run(*words, "--force").err


@without_gpu
def test_the_doctor_names_the_remedy(gpus, run):
    findings = {each["subject"]: each for each in run("doctor", "--json", status=1).json}
    assert [name for name, each in findings.items() if each["is_fault"]] == ["Device"]
    assert ("needs driver" if torch.version.cuda else "for CUDA") in findings["Device"]["remedy"]


def test_the_doctors_check_of_a_device_passes_on_the_cpu(run, workspace):
    out = run("doctor", "--device", "cpu").out
    assert out.count("a cosine of 1.0000") == 3
    assert "within 0e+00 of the CPU's" in out
    assert not (workspace / "checkpoints").exists()


@pytest.mark.parametrize(
    ("device", "visible", "per_gpu", "places"),
    [
        ("auto", None, None, ["GPU-a", "GPU-b", "GPU-a", "GPU-b", "GPU-a", "GPU-a"]),
        ("auto", None, 1, ["GPU-a", "GPU-b"]),
        ("cuda", "1", None, ["1", "1"]),
        ("auto", "", 2, []),
        ("cuda:1", None, 2, []),
    ],
)
def test_a_gpu_takes_as_many_jobs_as_fit(device, visible, per_gpu, places, gpus, monkeypatch):
    monkeypatch.setattr(local, "CORES", 16)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local.gpu_places(device, per_gpu) == places


def test_a_live_module_runs_exactly_and_leaves_the_callers_settings(toy):
    backends, seen = torch.backends, set()

    def settings():
        return backends.cudnn.benchmark, backends.cuda.matmul.fp32_precision

    class Watching(torch.nn.Module):
        def forward(self, x):
            seen.add(settings())
            return 5 - 9 * x[:, :1]

    with (
        replaced(backends.cudnn, "benchmark", True),
        replaced(backends.cuda.matmul, "fp32_precision", "tf32"),
    ):
        harness.evaluate(Watching(), "toy", size=SHAPE, mean=(0, 0, 0), std=(1, 1, 1), store=False)
        assert (seen, settings()) == ({(False, "ieee")}, (True, "tf32"))


@pytest.mark.parametrize("shares_gpu", [False, True])
def test_latency_leaves_out_waiting_for_the_scorer(shares_gpu, tmp_path):
    code = "import numpy\ndef predict(image): return numpy.zeros((1000, 1000), 'f4')"
    submission = load_submission(write_model(tmp_path / "m", code))
    process = ModelProcess(submission, None, RunSettings(isolate=False, shares_gpu=shares_gpu))
    images = [Input(disc(0)[..., None].repeat(3, 2).astype("u1"), SHAPE)] * 5
    for _ in process.outputs(images, len(images), submission.model):
        time.sleep(0.3)
    process.close()
    assert "latency_ms" not in process.facts if shares_gpu else process.facts["latency_ms"] < 150


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_the_memory_limit_follows_the_control_group(line, file, tmp_path):
    texts = {
        "proc/self/cgroup": line,
        f"sys/fs/cgroup/{file}": "1000\n",
        "sys/fs/cgroup/memory.max": "max",
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_bytes(tmp_path) == 1000
