"""Kills, full disks, damage and concurrency leave the workspace whole."""

import resource
import subprocess
import sys

import duckdb
import pytest

import harness
from harness.store import connection
from tests.support import discs, mean_dice, spawn, value, write_masks, write_photographs


def scores(run):
    return {
        row["submission"]: row["metrics"]["dice"]["value"] for row in run("board", "--json").json
    }


# Forks each victim from a process that has done its imports, so that kills land in the work.
KILLER = """
import os, random, signal, sys, time
import harness.evaluation.evaluate, harness.evaluation.live_model, harness.tasks.mask_reading
import harness.tasks.mask_scoring, harness.benchmarks.own_data, pandas, scipy.spatial, rich.progress
from pathlib import Path

def attempt(work, seconds):
    start = time.monotonic()
    if not (child := os.fork()):
        work()
        os._exit(0)
    while time.monotonic() - start < seconds:
        if (ended := os.waitpid(child, os.WNOHANG))[0]:
            assert ended[1] == 0
            return time.monotonic() - start
        time.sleep(0.001)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)

random.seed(0)
"""


def test_fifty_kills_lose_no_acknowledged_run_and_rank_no_partial_one(run, toy, tmp_path):
    for shift in (1, 2, 3):
        write_masks(tmp_path / f"shift{shift}", discs(shift=shift))
    script = """
def evaluation(n):
    return lambda: harness.evaluate(f"shift{1 + n % 3}", "toy", name=f"e{n}")

kills, n, usual = 0, 0, attempt(evaluation(999), 60)
while kills < 50:
    if seconds := attempt(evaluation(n), random.uniform(0, 1.3 * usual)):
        print(f"e{n}", flush=True)
        usual = (usual + seconds) / 2
    kills += not seconds
    n += bool(seconds) or random.random() < 0.5  # half of the killed are tried again
"""
    killer = subprocess.run(
        [sys.executable, "-c", KILLER + script], cwd=tmp_path, capture_output=True, text=True
    )
    assert killer.returncode == 0, killer.stderr[-3000:]
    board = scores(run)
    assert set(killer.stdout.split()) <= set(board)
    for name, score in board.items():
        assert score == pytest.approx(mean_dice(toy, discs(shift=1 + int(name[1:]) % 3)))
    for n in range(10):
        run("eval", tmp_path / f"shift{1 + n % 3}", "--name", f"e{n}")
    assert {f"e{n}" for n in range(10)} <= set(scores(run))


def test_a_killed_import_shows_nothing_and_finishes_when_repeated(run, tmp_path):
    truth = discs(60)
    write_masks(tmp_path / "masks", truth), write_photographs(tmp_path / "images", truth)
    script = """
def add():
    harness.benchmarks.own_data.add_dataset("own", images=Path("images"), masks=Path("masks"))

seconds = 0.01
while not attempt(add, seconds := seconds * 1.2):
    if index := harness.data.index.load_index("own"):
        assert sum(index.is_intact(case.image) for case in index.cases.values()) == 60
"""
    subprocess.run(
        [sys.executable, "-c", KILLER + script], cwd=tmp_path, check=True, capture_output=True
    )
    assert all((case.read_mask() == truth[case.id]).all() for case in harness.cases("own", "test"))


def test_eight_evals_at_once_all_land(run, toy, tmp_path):
    commands = [
        spawn("eval", write_masks(tmp_path / f"e{shift}", discs(shift=shift)))
        for shift in range(1, 9)
    ]
    for command in commands:
        said = command.communicate()[1]
        assert command.returncode == 0, said
    assert scores(run) == pytest.approx(
        {f"e{shift}": mean_dice(toy, discs(shift=shift)) for shift in range(1, 9)}
    )


@pytest.mark.parametrize("room_bytes", [100, 3000])
def test_a_full_disk_is_named_and_loses_nothing(room_bytes, run, toy, tmp_path):
    run("eval", write_masks(tmp_path / "first", discs(shift=1)))
    second = write_masks(tmp_path / "second", discs(shift=2))
    command = spawn(
        "eval",
        second,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes,) * 2),
    )
    said = command.communicate()[1]
    assert (command.returncode, "disk is full" in said, "Traceback" in said) == (2, True, False), (
        said
    )
    assert "first" in scores(run)
    run("eval", second)
    assert scores(run)["second"] == pytest.approx(mean_dice(toy, discs(shift=2)))


def test_damaged_caches_and_run_folders_are_rebuilt(run, toy, tmp_path, workspace):
    folder = write_masks(tmp_path / "entry", discs(shift=1))
    expected = value(run("eval", folder, "--json"))
    first, second, *rest = sorted((workspace / "cache/truth").iterdir())
    first.write_bytes(second.read_bytes())
    for path in [*rest, *workspace.glob("runs/*/scores.npz")]:
        path.write_bytes(path.read_bytes()[:-9])
    assert value(run("eval", folder, "--json")) == expected


def test_changed_truth_is_never_scored_from_the_cache(run, toy, tmp_path, workspace):
    folder = write_masks(tmp_path / "entry", discs(shift=1))
    run("eval", folder)
    [stored] = workspace.glob("data/toy/masks/case3.*")
    stored.write_bytes((folder / "case3.png").read_bytes())
    assert stored.name in run("eval", folder, status=2).err
    run("data", "add", "toy", *(f"--{k}={tmp_path}/toy-{k}" for k in ("images", "masks")))
    assert value(run("eval", folder, "--json")) == pytest.approx(mean_dice(toy, discs(shift=1)))


def test_a_newer_database_is_refused_untouched(run, toy, tmp_path, workspace):
    folder, path = write_masks(tmp_path / "entry", discs(shift=1)), workspace / "results.duckdb"
    run("eval", folder)
    with duckdb.connect(path) as database:
        database.execute("UPDATE meta SET schema_version = 99")
    before = path.read_bytes()
    for words in (["eval", folder], ["board"], ["remove", "entry"], ["rescore"]):
        assert "newer" in run(*words, status=2).err
    assert path.read_bytes() == before


def test_an_outsiders_connection_is_named_and_the_work_is_kept(
    run, toy, tmp_path, workspace, monkeypatch
):
    run("eval", write_masks(tmp_path / "first", discs(shift=1)))
    monkeypatch.setattr(connection, "PATIENCE_S", 0.2)
    script = (
        f"import duckdb; c = duckdb.connect('{workspace}/results.duckdb', read_only=True); "
        "print(flush=True); input()"
    )
    second = write_masks(tmp_path / "second", discs(shift=2))
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as notebook:
        notebook.stdout.readline()
        assert "notebook" in run("eval", second, status=2).err
        notebook.communicate(b"\n")
    assert "unchanged" in run("eval", second).err
