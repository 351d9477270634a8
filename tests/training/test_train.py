import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from harness.benchmarks.training_set import open_training_set
from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.core.workspace import home, lock
from harness.submission.checkpoints import RECORD, WEIGHTS
from harness.submission.loading import load_submission
from harness.training import execution, progress
from harness.training.learner import Learner
from harness.training.plan import Plan
from harness.training.train import train

NETWORK = """
import os, time, torch
from torch import nn

class build(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.Dropout(0.1))
        self.head = nn.Conv2d(8, 1, 1)

    def forward(self, x):
        x = self.body(x)
        {}
"""
CLASSIFIER = """
from torch import nn

def build(outputs=1):
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(),
                         nn.Linear(4, outputs))
"""


def weights(plan):
    return (plan.folder / WEIGHTS).read_bytes()


def test_training_learns_and_records_how(make_plan):
    plan = make_plan()
    record = train(plan)
    assert record["trained_on"] == ["squares/train"]
    assert [point["epoch"] for point in record["curve"]] == [1, 2, 3]
    assert record["curve"][-1]["loss"] < record["curve"][0]["loss"]
    assert record["validation"]["dice"] == max(p["validation"] for p in record["curve"]) > 0.8
    assert sorted(path.name for path in plan.folder.iterdir()) == [RECORD, WEIGHTS]


def test_a_seed_repeats_exactly_and_another_differs(make_plan):
    plan, other = make_plan(), make_plan(seed=1)
    train(plan)
    first = weights(plan)
    shutil.rmtree(plan.folder)
    train(plan)
    train(other)
    assert weights(plan) == first != weights(other)


def test_the_checkpoint_is_that_of_the_best_validation_epoch(make_plan, monkeypatch):
    scores, seen = iter([0.2, 0.9, 0.5, 0.4, 1.0]), []

    def validate(learner, batches):
        seen.append(learner.weights())
        return next(scores)

    monkeypatch.setattr(Learner, "validate", validate)
    plan = make_plan("epochs=5", "recipe.patience=2")
    record = train(plan)
    assert (record["kept_epoch"], record["epochs"]) == (2, 4)
    torch.testing.assert_close(load_file(plan.folder / WEIGHTS), seen[1], rtol=0, atol=0)


@pytest.mark.parametrize("shares", ["60/20/20", "80/0/20"])
@pytest.mark.parametrize("classifier", [False, True])
def test_training_never_opens_a_test_file(squares, write_model, shares, classifier):
    benchmark = squares(shares)[classifier]
    for case in benchmark.cases("test"):
        case.image_path.unlink()
        (benchmark.index.folder / case.record.mask.name).unlink()
    shutil.rmtree(home() / "cache")
    head = 'classes = ["red"]\nactivation = "sigmoid"'
    folder = write_model(CLASSIFIER, model=head) if classifier else write_model()
    assert (
        train(Plan(load_submission(folder), open_training_set(benchmark.name), "quick"))["epochs"]
        == 3
    )
    with pytest.raises(HarnessError, match="has changed or gone"):  # so a read would have shown
        benchmark.cases("test")[0].read_image()


def test_without_a_validation_split_a_tenth_of_the_patients_is_held_out(squares, write_model):
    benchmark = squares("80/0/20", patient="patient")[0]
    learnt, held = Plan(load_submission(write_model()), open_training_set(benchmark.name)).cases
    assert (len(learnt), len(held)) == (30, 2)
    assert not {c.record.patient for c in learnt} & {c.record.patient for c in held}
    assert {c.id for c in learnt + held} == set(benchmark.splits["train"])


def test_what_is_done_is_not_trained_again_unless_its_recipe_file_changed(make_plan, tmp_path):
    table = 'recipes.own = "../own.toml"'
    (tmp_path / "own.toml").write_text('base = "standard"\nepochs = 1')
    plan = make_plan(recipe="own", train=table)
    train(plan)
    written = (plan.folder / WEIGHTS).stat().st_mtime_ns
    train(make_plan(recipe="own", train=table))
    assert (plan.folder / WEIGHTS).stat().st_mtime_ns == written
    (tmp_path / "own.toml").write_text('base = "standard"\nepochs = 2')
    assert train(make_plan(recipe="own", train=table))["epochs"] == 2


def test_it_resumes_after_ctrl_c_and_kill_to_the_same_weights(make_plan):
    plan = make_plan(
        code=NETWORK.format("time.sleep(float(os.getenv('PAUSE', 0))); return self.head(x)")
    )
    command = [sys.executable, "-m", "harness", "train", plan.submission.folder, "-b", "squares"]
    command += ["--recipe", "quick", "--device", "cpu"]
    saved, steps = plan.folder / progress.FILE, [0]
    for interruption in (signal.SIGINT, signal.SIGKILL):
        process = subprocess.Popen(
            command, env=os.environ | {"PAUSE": "0.7"}, stderr=subprocess.PIPE
        )
        while not saved.exists() or torch.load(saved)["step"] == steps[-1]:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(interruption)
        assert b"Traceback" not in process.communicate()[1]
        assert plan.finished_record() is None
        steps.append(torch.load(saved)["step"])
    assert 0 < steps[1] < steps[2] < 18

    curve, resumed = train(plan, "cpu")["curve"], weights(plan)
    shutil.rmtree(plan.folder)
    assert train(plan, "cpu")["curve"] == curve
    assert weights(plan) == resumed


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
@pytest.mark.parametrize("writes", [6, 18, 19])  # the end of an epoch, the weights, the record
def test_a_full_disk_loses_nothing(make_plan, monkeypatch, capsys, writes, optimiser):
    plan = make_plan(f"recipe.optimiser={optimiser}")
    train(plan, "cpu")
    expected = weights(plan)
    shutil.rmtree(plan.folder)
    room = iter(range(writes))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(progress.ProgressFile, "due", True)
        full.setattr(os, "fsync", fsync)
        with pytest.raises(HarnessError, match=r"No space left.*repeat the command"):
            train(plan, "cpu")
    assert plan.finished_record() is None
    train(plan, "cpu")
    assert f"resuming at step {min(writes, 18)}" in capsys.readouterr().err
    assert weights(plan) == expected


def test_running_out_of_memory_once_changes_nothing(make_plan, monkeypatch):
    step, calls = Learner.step, itertools.count()

    def failing_once(*arguments):
        if next(calls) == 3:
            raise torch.OutOfMemoryError
        return step(*arguments)

    monkeypatch.setattr(Learner, "step", failing_once)
    monkeypatch.setattr("harness.training.train._MEMORY_PAUSE_S", 0)
    assert "channels-last" in train(make_plan(), "cpu")["execution"]
    assert next(calls) > 4


FLOAT32 = "float32, channels-last, fused optimiser"
REVERSED = "2 * y.detach() - y"


@pytest.mark.parametrize(
    ("line", "mode"),
    [
        ("return self.head(x.view(len(x), -1).view(x.shape))", "bfloat16, fused optimiser"),
        ("x.detach().numpy(); return self.head(x)", FLOAT32),
        # Right outputs with a wrong gradient, in one layout or in one precision.
        (
            f"y = self.head(x); return y if x.is_contiguous() else {REVERSED}",
            "bfloat16, fused optimiser",
        ),
        (f"y = self.head(x); return y if y.dtype == torch.float32 else {REVERSED}", FLOAT32),
        ("return self.head(x) * (1 if x.dtype == torch.float32 else torch.nan)", FLOAT32),
    ],
)
def test_a_model_that_an_optimisation_breaks_is_trained_without_it(
    make_plan, monkeypatch, line, mode
):
    monkeypatch.setattr(execution, "has_fast_bfloat16", lambda device: True)
    record = train(make_plan(code=NETWORK.format(line)), "cpu")
    assert record["execution"] == mode
    assert record["validation"]["dice"] > 0.8


@pytest.mark.parametrize(
    ("line", "keys"),
    [
        ("return self.head(x).sigmoid()", 'output = "probabilities"'),
        ("y = self.head(x); return torch.cat([-y, y], 1)", ""),
        ("y = self.head(x); return torch.cat([-y, y], 1).softmax(1)", 'output = "probabilities"'),
        ("return self.head(x)[:, 0]", ""),
        ("return self.head(nn.functional.avg_pool2d(x, 2))", ""),
        ("return {'aux': x, 'out': self.head(x)}", 'select = "out"'),
    ],
)
def test_every_form_of_output_trains(make_plan, line, keys):
    assert train(make_plan(code=NETWORK.format(line), model=keys))["validation"]["dice"] > 0.8


@pytest.mark.parametrize(
    ("keys", "table"),
    [
        ('classes = ["red"]\nactivation = "sigmoid"', ""),
        ('classes = ["other", "red"]\nactivation = "softmax"\nargs.outputs = 2', ""),
        (
            'classes = ["a", "b"]\nactivation = "sigmoid"\nargs.outputs = 2',
            'classes_arg = "outputs"',
        ),
    ],
)
def test_classifiers_train(make_plan, keys, table):
    plan = make_plan(code=CLASSIFIER, model=keys, train=table, benchmark="squares-diagnosis")
    assert train(plan)["validation"] == {"auc": 1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return self.head(x) / 0", "diverged.*learning_rate"),
        ("return x", r"shape \(4, 8, 16, 16\)"),
        ("return x, x", "set `select`"),
        ("return undefined", r"(?s)NameError.*model.py:\d+, in forward"),
    ],
)
def test_a_faulty_model_is_explained_and_leaves_no_checkpoint(make_plan, line, message):
    plan = make_plan(code=NETWORK.format(line))
    with pytest.raises(HarnessError, match=message):
        train(plan)
    assert plan.finished_record() is None


def test_mistakes_are_explained(make_plan):
    with pytest.raises(HarnessError, match="not a classification model"):
        make_plan(benchmark="squares-diagnosis")
    with pytest.raises(HarnessError, match=r"no training split.*--from"):
        open_training_set("ph2")
    with pytest.raises(HarnessError, match="harness data fetch kvasir"):
        train(make_plan(benchmark="kvasir"))
    head = 'classes = ["blue"]\nactivation = "sigmoid"'
    with pytest.raises(HarnessError, match="not for blue"):
        train(make_plan(code=CLASSIFIER, model=head, benchmark="squares-diagnosis"))
    plan = make_plan()
    with lock(f"train-{hash_json(plan.folder)[:16]}"), pytest.raises(HarnessError, match="Another"):
        train(plan)


def test_eval_scores_the_checkpoint_and_never_random_weights(make_plan, run):
    table = """[train.recipes.wide]
    base = "short"
    batch_size = 4
    learning_rate = 0.1
    model.size = [24, 32]"""
    plan = make_plan(recipe="wide", train=table)
    words = [plan.submission.folder, "-b", "squares", "--recipe", "wide"]
    assert "harness train" in run("eval", *words, status=2).err

    assert "Score it with: harness eval" in run("train", *words).out
    assert "done already" in run("train", *words).err
    [result] = run("eval", *words, "--json").json
    assert result["submission"] == "mine+wide"
    assert result["provenance"]["input_size"] == [24, 32]
    assert result["metrics"]["dice"]["value"] > 0.8
