"""Both kinds of isolation, and consent where there is neither. Models look only for test files."""

import os
import shutil
import socket

import pytest

from harness.runner import bubblewrap, landlock, sandbox
from tests.support import disc, discs, row_of, value, write_masks, write_model, write_photographs

FINE = "def predict(image): return image[..., 0] < 100\n"
COUNTS_READABLE = """
import glob, os
def readable(path):
    try:
        return bool(open(path, "rb").read())
    except OSError:
        return False
count = sum(map(readable, glob.glob({!r})))
assert not count, f"sees {{count}} files"
"""


@pytest.fixture(params=["bubblewrap", "landlock"])
def kind(request, monkeypatch):
    available = (
        landlock.version() if request.param == "landlock" else not bubblewrap.why_unavailable()
    )
    if not available and not os.environ.get("CI"):
        pytest.skip(f"needs {request.param}")
    if request.param == "landlock":
        monkeypatch.setattr(bubblewrap, "why_unavailable", lambda: "bubblewrap is not installed")
    return request.param


def check_hidden(run, folder, pattern, count=12):
    write_model(folder, COUNTS_READABLE.format(str(pattern)) + FINE)
    [result] = run("eval", folder, "-b", "toy", "--json").json
    assert result["provenance"]["isolated"]
    assert f"sees {count} files" in run("eval", folder, "-b", "toy", "--no-isolation", status=2).err


def test_the_truth_and_the_workspace_are_hidden(kind, run, toy, tmp_path, workspace):
    check_hidden(run, tmp_path / "m", tmp_path / "toy-masks/*")
    check_hidden(run, tmp_path / "m", workspace / "data/toy/masks/*")


@pytest.mark.parametrize("how", ["renamed", "linked", "copied"])
def test_truth_inside_the_submission_is_hidden_by_what_it_is(how, kind, run, tmp_path):
    masks = given = write_masks(tmp_path / "project/gt", discs())
    if how == "linked":
        (given := tmp_path / "links").mkdir()
        for path in masks.iterdir():
            (given / path.name).symlink_to(path)
    if how == "copied":
        given = shutil.copytree(masks, tmp_path / "originals")
    run(
        "data",
        "add",
        "toy",
        "--images",
        write_photographs(tmp_path / "i", discs()),
        "--masks",
        given,
    )
    folder = tmp_path / "project"
    check_hidden(run, folder.rename(tmp_path / "new") if how == "renamed" else folder, "gt/*")


def test_a_link_beside_hidden_truth_leads_nowhere(kind, run, toy, tmp_path):
    shutil.copytree(tmp_path / "toy-masks", tmp_path / "m/gt")
    (tmp_path / "m/.peek").symlink_to(tmp_path / "toy-masks")
    check_hidden(run, tmp_path / "m", ".peek/*")


def test_a_folder_for_each_case_is_hidden_in_few_pieces(kind, run, toy, tmp_path):
    for number in range(1200):
        folder = write_masks(tmp_path / f"m/cases/{number}", {f"c{number}": disc(number)})
        (folder / "notes.json").write_text("{}")
    run("data", "add", "many", "--masks", tmp_path / "m/cases")
    check_hidden(run, (tmp_path / "m").rename(tmp_path / "n"), "cases/*/*.png", 1200)


def test_it_writes_only_to_its_scratch_and_reaches_no_listener(
    kind, run, toy, tmp_path, monkeypatch
):
    monkeypatch.setenv("API_TOKEN", "made up")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"""
            import os, socket, tempfile
            assert "API_TOKEN" not in os.environ
            tempfile.TemporaryFile().write(b"allowed")
            for attempt in (
                lambda: open("model.py", "a"),
                lambda: socket.create_connection({listener.getsockname()}, 5),
            ):
                try:
                    attempt()
                except OSError:
                    continue
                raise AssertionError("not stopped")
            {FINE}
        """
        run("eval", write_model(tmp_path / "m", code), "-b", "toy")


@pytest.mark.parametrize("kind", ["landlock"], indirect=True)
def test_a_torch_module_scores_the_same_under_landlock(kind, run, toy):
    isolated = run("eval", "tiny-unet", "-b", "toy", "--as-given", "--json").json
    plain = run(
        "eval", "tiny-unet", "-b", "toy", "--as-given", "--json", "--no-isolation", "--force"
    ).json
    assert [each["provenance"]["isolated"] for each in (isolated[0], plain[0])] == [True, False]
    assert isolated[0]["metrics"] == plain[0]["metrics"]


@pytest.fixture
def exposed(monkeypatch):
    monkeypatch.setattr(sandbox, "why_unavailable", lambda: "there is none")


def test_without_isolation_a_model_needs_consent_once(exposed, run, toy, tmp_path):
    folder = write_model(tmp_path / "m", f"open({str(tmp_path / 'ran')!r}, 'w')\n{FINE}")
    assert f"harness trust {folder}" in run("eval", folder, "-b", "toy", status=2).err
    assert not (tmp_path / "ran").exists()
    once = value(run("eval", folder, "-b", "toy", "--no-isolation", "--json"))
    run("eval", folder, "-b", "toy", status=2)
    run("trust", folder)
    assert value(run("eval", folder, "-b", "toy", "--json")) == once
    assert "not isolated" in row_of(run, "m")["marks"]


def test_shipped_models_and_new_folders_need_no_consent(exposed, run, toy, tmp_path):
    run("new", tmp_path / "t", "--template", "predict")
    run("eval", "otsu", tmp_path / "t", "-b", "toy")
    assert "ran outside a sandbox" in run("compare", "otsu", "t").out


def test_required_isolation_outweighs_consent(exposed, run, toy, tmp_path, workspace):
    (workspace / "settings.toml").write_text("require_isolation = true")
    run("trust", folder := write_model(tmp_path / "m", FINE))
    assert "requires isolation" in run("eval", folder, "-b", "toy", status=2).err


@pytest.mark.parametrize("command", [["train"], ["reproduce", "--dry-run"]])
def test_training_honours_required_isolation(command, run, toy, tmp_path, workspace):
    words = "--images", tmp_path / "toy-images", "--masks", tmp_path / "toy-masks"
    run("data", "add", "c", *words, "--splits", "50/25/25")
    (workspace / "settings.toml").write_text("require_isolation = true")
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    folder = write_model(tmp_path / "m", code, 'entry = "model.py:build"\nsize = [8, 8]')
    assert "requires isolation, but training" in run(*command, folder, "-b", "c", status=2).err
    assert not (tmp_path / "ran").exists()
