"""A folder of packs as a leaderboard."""

import shutil
from dataclasses import replace

import pytest

from harness.packs import import_runs
from harness.store.pack_file import read_pack
from scripts import browser
from tests.support import discs, write_masks


@pytest.fixture
def board(run, toy, tmp_path):
    """A new repository, and a function that puts an entry's pack in it."""
    run("runs", "init", folder := tmp_path / "board")

    def submit(name, shift, *words, packing=("--no-predictions",)):
        run("eval", write_masks(tmp_path / name, discs(shift=shift)), "-b", "toy", *words)
        run("runs", "pack", name, *packing, "-o", folder / f"packs/{name}.zip")
        return folder

    return submit


def test_the_check_names_what_keeps_each_pack_out(board, run):
    folder = board("sound", 1, "--trained-on", "none")
    assert "1 pack checked, 0 refused" in run("runs", "check", folder).out
    assert "harness runs check ." in (folder / ".github/workflows/check.yml").read_text()
    board("silent", 2)
    board("leaky", 3, "--trained-on", "toy/test")
    board("heavy", 4, "--trained-on", "none", packing=())
    (folder / "packs/torn.zip").write_bytes((folder / "packs/sound.zip").read_bytes()[:200])
    out = run("runs", "check", folder, status=1).out
    assert "5 packs checked, 4 refused" in out
    for cause in ("undeclared", "leaky is leaked", "--no-predictions", "torn.zip"):
        assert cause in out


def test_import_takes_a_folder_and_goes_on_past_a_bad_pack(board, run, tmp_path, monkeypatch):
    board("first", 1)
    (board("second", 2) / "packs/a.zip").write_text("no zip")
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "other"))
    assert "a.zip" in run("runs", "import", tmp_path / "board", status=2).err
    assert [row["submission"] for row in run("board", "--json").json] == ["first", "second"]


def test_a_pack_on_other_truth_does_not_displace_the_shipped_entries(
    run, toy, tmp_path, monkeypatch
):
    run("eval", write_masks(tmp_path / "odd", discs(shift=1)), "-b", "toy")
    run("runs", "pack", "odd", "--no-predictions", "-o", path := tmp_path / "odd.zip")
    [each] = read_pack(path)
    moved = {part: replace(getattr(each, part), benchmark="ph2") for part in ("cohort", "run")}
    import_runs([replace(each, **moved)], path, merge=True)
    names = [row["submission"] for row in run("board", "-b", "ph2", "--json").json]
    assert "shipped/dsnet" in names
    assert "odd" not in names


@pytest.mark.skipif(not browser.CHROMIUM, reason="Chromium is not on the PATH")
def test_a_folder_is_served_read_only_and_followed(board, tmp_path, workspace):
    folder = board("first", 1, "--title", "The first")
    shutil.move(board("second", 2) / "packs/second.zip", tmp_path)
    before = sorted(folder.rglob("*"))
    with (
        browser.served(tmp_path / "unused", "--results", str(folder)) as server,
        browser.chromium() as chromium,
    ):
        visitor = browser.Visitor(chromium, server.url)
        visitor.open("/leaderboard?benchmark=toy")
        assert visitor.texts(".board .words a") == ["The first"]
        assert "Submitted" in visitor.texts(".board small")[0]
        assert sorted(folder.rglob("*")) == before
        shutil.move(tmp_path / "second.zip", folder / "packs")
        visitor.page.get_by_role("link", name="second").wait_for()
    assert not (tmp_path / "unused").exists()
