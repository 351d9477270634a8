"""The database is made again from the run folders, and is read where it cannot be written."""

import json

import pytest

from tests.support import discs, read_only, write_masks


@pytest.fixture
def history(run, toy, tmp_path):
    """Current, superseded, dropped, refused, failed and removed runs. Returns a look at them."""
    folders = [write_masks(tmp_path / f"s{shift}", discs(shift=shift)) for shift in range(5)]
    run("eval", folders[1], "--name", "a", "--seed", 5)
    run("eval", folders[2], "--name", "a", "--other-seeds", "drop")
    run("eval", folders[3], "--name", "a", "--seed", 1)
    run("eval", folders[3], "--name", "a", "--seed", 2, status=2)
    run("eval", folders[4], "--name", "b")
    run("remove", "b")
    run("eval", folders[1], "--name", "b")
    run("eval", folders[1], "--name", "gone")
    run("remove", "gone")
    return lambda: [
        run(*words, "--json").json for words in (["board"], ["show", "a"], ["show", "b"])
    ]


def overwrite_the_middle(path):
    data = path.read_bytes()
    path.write_bytes(data[:12288] + bytes(byte ^ 1 for byte in data[12288:]))


DAMAGE = {
    "lost": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "rubbish": lambda path: path.write_bytes(b"rubbish" * 3000),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:20000]),
    "bad blocks": overwrite_the_middle,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_database_is_rebuilt_as_it_was(damage, history, workspace):
    before, path = history(), workspace / "results.duckdb"
    DAMAGE[damage](path)
    damaged = [path.read_bytes()] if path.exists() else []
    assert history() == before
    assert [each.read_bytes() for each in workspace.glob("results.damaged-*")] == damaged


def test_a_run_whose_folder_is_lost_too_is_named(history, run, workspace):
    run_id = history()[2]["runs"][0]["id"]
    (workspace / "runs" / run_id / "scores.npz").unlink()
    (workspace / "results.duckdb").unlink()
    outcome = run("board", "--json")
    assert "The scores of b on toy, seed 0, are damaged or gone" in outcome.err
    assert [row["submission"] for row in outcome.json] == ["a"]


@pytest.mark.parametrize("lost", [False, True])
def test_a_read_only_workspace_can_be_read(lost, history, workspace, tmp_path):
    board = history()[0]
    if lost:
        (workspace / "results.duckdb").unlink()
    assert json.loads(read_only(workspace, "board", "--json").stdout) == board
    assert read_only(workspace, "export", "a", "-o", tmp_path / "a.csv").returncode == 0
    refused = read_only(workspace, "eval", tmp_path / "s1")
    assert (refused.returncode, "is read-only" in refused.stderr) == (2, True)
