"""`eval` and `rescore` as a whole, and what the store keeps."""

from dataclasses import replace

import duckdb
import pytest

import harness
from harness.metrics.segmentation import METRICS
from tests.support import discs, mean_dice, value, write_masks, write_model


def test_two_submissions_of_one_name_are_refused(run, toy, tmp_path):
    folders = [write_masks(tmp_path / parent / "masks", discs(shift=1)) for parent in "ab"]
    third = write_masks(tmp_path / "third", discs(shift=2))
    assert f"{folders[1]} has the same name" in run("eval", *folders, third, status=2).err
    assert [row["submission"] for row in run("board", "--json").json] == ["third"]


def test_a_bad_submission_stops_nothing_and_loses_nothing(submit, run, toy, tmp_path):
    submit(1)
    broken = write_masks(tmp_path / "entry", discs(11))
    outcome = run(
        "eval",
        broken,
        tmp_path / "absent",
        write_masks(tmp_path / "good", discs(shift=2)),
        "-b",
        "toy",
        "--json",
        status=2,
    )
    assert "1 scored, 2 failed" in outcome.err
    assert [result["submission"] for result in outcome.json] == ["good"]
    board = {
        row["submission"]: row["metrics"]["dice"]["value"] for row in run("board", "--json").json
    }
    assert board["entry"] == pytest.approx(mean_dice(toy, discs(shift=1)))
    assert "missing: case12" in run("show", "entry").out


def test_the_benchmark_is_chosen_only_when_one_matches(run, toy, tmp_path):
    folder = write_masks(tmp_path / "entry", discs(shift=1))
    assert "toy: 11 of 12" in run("eval", write_masks(tmp_path / "short", discs(11)), status=2).err
    run("data", "add", "twin", "--masks", tmp_path / "toy-masks")
    assert "several" in run("eval", folder, status=2).err


def test_validation_runs_stay_off_the_test_board(run, tmp_path):
    run(
        "data",
        "add",
        "own",
        "--masks",
        write_masks(tmp_path / "m", discs(20)),
        "--splits",
        "20/40/40",
    )
    run("eval", write_masks(tmp_path / "entry", discs(20, 1)), "--split", "val")
    assert run("board", "--json").json == []
    assert len(run("board", "--split", "val", "--json").json) == 1


def test_rescoring_needs_no_model_and_follows_a_metrics_version(
    standing, run, toy, tmp_path, monkeypatch
):
    folder = write_model(
        tmp_path / "m", "def predict(image): return 1 - image[::2, ::2].mean(2) / 255"
    )
    before = run("eval", folder, "-b", "toy", "--json").json[0]["metrics"]
    (folder / "model.py").unlink()
    monkeypatch.setitem(METRICS, "dice", replace(METRICS["dice"], version=2))
    assert "harness rescore" in run("board", "--json").err
    assert run("rescore", "--json").json[0]["metrics"] == before
    assert standing()[:2] == (1, 1)


def test_the_documented_views(submit, toy, workspace):
    submit(2), submit(1)
    with duckdb.connect(workspace / "results.duckdb", read_only=True) as database:
        [(mean,)] = database.sql("SELECT value FROM results WHERE metric = 'dice'").fetchall()
        counts = dict(
            database.sql("SELECT image_id, value FROM image_scores WHERE metric = 'tp'").fetchall()
        )
    assert mean == pytest.approx(mean_dice(toy, discs(shift=1)))
    assert counts == {name: (toy[name] & mask).sum() for name, mask in discs(shift=1).items()}


def test_the_python_api_agrees_with_the_command(submit, run, tmp_path):
    expected = value(submit(1, "--json"))
    [result] = harness.evaluate(tmp_path / "shift1", "toy", name="api")
    assert result.metrics["dice"].value == expected
    assert (
        harness.compare("api", "entry").to_json() == run("compare", "api", "entry", "--json").json
    )
    with pytest.raises(harness.HarnessError, match="does not exist"):
        harness.evaluate(tmp_path / "absent")


def test_damaged_predictions_are_made_again(submit, run, workspace):
    before = value(submit(1, "--json"))
    [kept] = workspace.glob("runs/*/predictions.zip")
    data = kept.read_bytes()
    kept.write_bytes(data[:60] + b"damaged!" + data[68:])
    assert "unchanged" not in submit(1).err
    assert value(run("rescore", "--json")) == before


def test_a_link_to_the_truth_is_not_a_submission(run, toy, tmp_path):
    (tmp_path / "mine").symlink_to(tmp_path / "toy-masks")
    assert "ground truth" in run("eval", tmp_path / "mine", status=2).err


@pytest.mark.parametrize(
    "words",
    [
        ["compare", "a", "b", "-b", "toy", "-b", "other"],
        ["report", "-b", "toy", "--benchmark=other"],
        ["export", "a", "-b", "toy", "-b", "other"],
        ["eval", "a", "--seed", 0, "--seed", 1],
        ["data", "add", "c", "--masks", "a", "--masks", "b"],
    ],
)
def test_a_repeated_option_is_never_dropped(words, run):
    assert "was given 2 times" in run(*words, status=2).err


def test_a_caller_can_ask_for_quiet(toy, tmp_path, capsys):
    with harness.quiet():
        harness.evaluate(write_masks(tmp_path / "a", discs(shift=1)))
    assert capsys.readouterr().err == ""
    harness.evaluate(tmp_path / "a")
    assert "unchanged" in capsys.readouterr().err
