"""Small misbehaving submissions, aimed only at files and listeners that the tests set up."""

import os
import shutil
import signal
import socket
import time
import uuid
import venv
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from harness.runner import sandbox
from tests.support import spawn, value, write_masks, write_model

FINE = "\ndef predict(image): return image[..., 0] < 140\n"
# In CI a missing sandbox is a failure, and not a reason to skip.
isolating = pytest.mark.skipif(
    bool(sandbox.why_unavailable()) and not os.environ.get("CI"), reason="needs bubblewrap"
)
both_ways = pytest.mark.parametrize("mode", ["--isolation", "--no-isolation"])


@pytest.fixture
def attempt(run, toy, tmp_path):
    def evaluate(code, *words, status=2, table=""):
        folder = write_model(tmp_path / "entry", code, f'predict = "model.py:predict"\n{table}')
        return run("eval", folder, "-b", "toy", "--json", *words, status=status)

    return evaluate


@isolating
def test_the_model_cannot_see_truth_results_home_or_secrets(
    attempt, run, tmp_path, workspace, monkeypatch
):
    home = tmp_path / "home"
    for name in (
        "notes.txt",
        ".cache/huggingface/token",
        ".cache/huggingface/hub/models--a--b/weights",
        ".cache/huggingface/hub/datasets--a--b/masks",
    ):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("content")
    for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("API_TOKEN", "hunter2")
    # Ground truth that lies inside the submission's own folder is hidden too.
    run(
        "data",
        "add",
        "inner",
        "--masks",
        write_masks(tmp_path / "entry/data", {"a": np.eye(3) > 0}),
    )
    hidden = [
        str(path)
        for path in (
            workspace,
            tmp_path / "toy-masks",
            home / "notes.txt",
            tmp_path / "entry/data/a.png",
        )
    ]
    code = f"""
        import os, pathlib
        assert not any(map(os.path.exists, {hidden}))
        assert "API_TOKEN" not in os.environ
        cache = pathlib.Path.home() / ".cache/huggingface"
        assert [path.name for path in cache.rglob("*") if path.is_file()] == ["weights"]
        assert not os.access("model.py", os.W_OK)
        assert not os.access(cache / "hub/models--a--b", os.W_OK)
        def predict(image): return image[..., 0] < 140
    """
    outcome = attempt(code, status=0)
    assert outcome.json[0]["provenance"]["isolated"]
    assert value(outcome) == 1
    (tmp_path / "entry/notes.txt").write_text("a new version")
    assert "AssertionError" in attempt(code, "--no-isolation").err


@isolating
def test_the_model_has_no_network(attempt):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        code = f"import socket\nsocket.create_connection({listener.getsockname()}, 5){FINE}"
        assert "ConnectionRefusedError" in attempt(code).err
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert not attempt(code, "--no-isolation", status=0).json[0]["provenance"]["isolated"]
        listener.accept()[0].close()


@isolating
def test_a_blocked_download_is_named_with_its_fix(attempt):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/weights"
        assert (
            "encoder_weights=None"
            in attempt(f"import urllib.request\nurllib.request.urlopen('{url}', timeout=5)").err
        )


def test_the_model_is_told_no_ids(attempt):
    code = """
        import gc, os, re, sys
        def predict(image):
            known = [*gc.get_referents(*gc.get_objects()), *sys.argv, *os.environ.values()]
            assert not any(re.search("case1[0-2]", s) for s in known if isinstance(s, str))
            return image[..., 0] < 140
    """
    assert value(attempt(code, status=0)) == 1


def test_includes_and_links_cannot_reach_the_truth(attempt, tmp_path, workspace):
    assert "may not use" in attempt(FINE, table=f'include = ["{workspace}/data"]').err
    assert "may not use" in attempt(FINE, table='weights = "../toy-masks/case1.png"').err
    (tmp_path / "entry/peek").symlink_to(tmp_path / "toy-masks")
    assert "link" in attempt(FINE).err


def test_included_code_and_the_users_own_environment(attempt, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    for name in ("numpy", "numpy.libs"):
        if (source := Path(np.__file__).parents[1] / name).exists():
            shutil.copytree(source, packages / name, ignore=shutil.ignore_patterns("tests"))
    (packages / "only_here.py").write_text("LEVEL = 140")
    (tmp_path / "src").mkdir()
    (tmp_path / "src/rules.py").write_text(
        "from only_here import LEVEL\ndef predict(image): return image[..., 0] < LEVEL"
    )
    table = 'include = ["../src"]\npython = "../env/bin/python"'
    assert value(attempt("from rules import predict", table=table, status=0)) == 1


@both_ways
@pytest.mark.parametrize(
    ("body", "words", "cause"),
    [
        ("raise ValueError('my bug')", [], 'model.py", line 3'),
        ("sys.exit(0)", [], "sys.exit(0)"),
        ("os._exit(3)", [], "status 3"),
        ("ctypes.string_at(0)", [], "signal 11"),
        ("time.sleep(600)", ["--time-limit", 1.5], "time limit"),
        (
            "kept = [b'x' * 2**24 for _ in range(64)]; time.sleep(600)",
            ["--memory-limit", 0.25],
            "memory limit",
        ),
        ("while True: print('x' * 100_000)", [], "output limit"),
        ("return image[..., 0] * float('nan')", [], "NaN"),
        ("return image / 255", [], "wrong shape"),
        ("return (image[..., 0] / 255).T", [], "transposed"),
        ("return None", [], "array of numbers"),
    ],
)
def test_misbehaviour_ends_with_its_cause(body, words, cause, mode, attempt, run):
    before = {*psutil.Process().children()}  # multiprocessing keeps a helper from earlier tests
    said = attempt(
        f"import ctypes, os, sys, time\ndef predict(image):\n    {body}", mode, *words
    ).err
    assert cause in said
    assert run("board", "--json").json == []
    assert {*psutil.Process().children()} <= before


def test_printing_does_not_disturb_the_result(attempt):
    assert (
        value(attempt("def predict(image):\n    print('{}'); return image[..., 0] < 140", status=0))
        == 1
    )


def marked(marker):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] if marker in process.cmdline() else []
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@both_ways
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_child_outlives_the_command(ending, mode, toy, tmp_path):
    marker = uuid.uuid4().hex
    code = (
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import time; "
        f"time.sleep(120)', '{marker}'])"
    )
    command = spawn(
        "eval",
        write_model(tmp_path / "entry", code),
        "-b",
        "toy",
        mode,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: marked(marker))
    command.send_signal(ending)
    assert "Traceback" not in command.communicate()[1]
    wait_for(lambda: not marked(marker))


@isolating
def test_a_run_without_isolation_does_not_stand_in_for_one_with(attempt):
    attempt(FINE, "--no-isolation", status=0)
    assert attempt(FINE, "--json", status=0).json[0]["provenance"]["isolated"]
