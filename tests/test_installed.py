"""The product as it is installed, outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def call(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_has_the_boards_and_runs_the_demo(source, tmp_path):
    if source == "git" and not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("not a git checkout")
    if source == "wheel":
        call(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT)
    target = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    venv.create(tmp_path / "env", symlinks=True)
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    call(*PIP, "install", *OFFLINE, "--target", packages, target)
    assert {path.name.partition("-")[0] for path in packages.iterdir()} == {
        "bin",
        "harness",
        "lesionbench",
    }
    # The dependencies, which take gigabytes, are borrowed from this environment.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    harness = [tmp_path / "env/bin/python", "-m", "harness"]
    assert str(packages) in call(
        harness[0], "-c", "import harness; print(harness.__file__)", cwd=tmp_path
    )
    assert "shipped/fednet" in call(*harness, "board", "-b", "polyp", cwd=tmp_path)
    if source == "git":  # pip builds the same wheel from it
        return
    assert "synthetic" in call(*harness, "demo", "--no-serve", cwd=tmp_path)
    board = {
        row["submission"]: row
        for row in json.loads(call(*harness, "board", "-b", "demo", "--json", cwd=tmp_path))
    }
    assert (board["centred-disc"]["rank"], board["tiny-unet"]["seeds"]) == (3, 3)
    assert board["otsu"]["metrics"]["dice"]["value"] > 0.9


def test_only_running_a_model_imports_torch():
    names = "cli", "evaluation.evaluate", "analysis.loading", "benchmarks.own_data"
    modules = ", ".join(f"harness.{name}" for name in names)
    code = f"import sys, {modules}; print('torch' in sys.modules)"
    assert call(sys.executable, "-c", code) == "False\n"


def test_help_imports_nothing_heavy():
    heavy = "{'numpy', 'duckdb', 'pydantic'} & set(sys.modules)"
    assert call(sys.executable, "-c", f"import sys, harness.cli; print({heavy})") == "set()\n"
