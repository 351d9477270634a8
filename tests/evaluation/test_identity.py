"""Seeds, versions and tries, and what the store keeps of them."""

from dataclasses import replace

import duckdb
import numpy as np
import pytest

import harness
from harness.metrics.segmentation import METRICS
from harness.submission.identity import content_of
from harness.submission.loading import load_submission
from tests.support import discs, mean_dice, rows, value, write_masks, write_model


@pytest.fixture
def submit(run, toy, tmp_path):
    def evaluate(shift, *words, name="entry", status=0):
        folder = write_masks(tmp_path / f"shift{shift}", discs(shift=shift))
        return run("eval", folder, "--name", name, *words, status=status)

    return evaluate


def standing(run):
    [row] = run("board", "--json").json
    return row["seeds"], row["tries"], pytest.approx(row["metrics"]["dice"]["value"])


def test_new_predictions_supersede_only_their_seed(submit, run, toy):
    one, two, three = (mean_dice(toy, discs(shift=shift)) for shift in (1, 2, 3))
    submit(1), submit(2, "--seed", 1)
    assert standing(run) == (2, 1, (one + two) / 2)
    submit(3, "--seed", 1)
    assert standing(run) == (2, 2, (one + three) / 2)
    assert "unchanged" in submit(2, "--seed", 1).err
    assert standing(run) == (2, 2, (one + two) / 2)
    assert [r["current"] for r in run("show", "entry", "--json").json["runs"]] == [
        True,
        False,
        True,
    ]


def test_a_new_version_supersedes_every_seed(submit, run, toy):
    submit(1), submit(2, "--seed", 1)
    submit(3, "--lesion-value", 255)
    assert standing(run) == (1, 2, mean_dice(toy, discs(shift=3)))


def test_identical_predictions_are_not_replicates(submit, run, tmp_path):
    submit(1)
    resaved = write_masks(tmp_path / "npy", discs(shift=1), lambda path, mask: np.save(path, mask))
    assert "identical" in run("eval", resaved, "--name", "entry", "--seed", 1, status=2).err
    assert standing(run)[0] == 1


def test_a_list_gives_seeds_and_descriptions_are_not_tries(run, toy, tmp_path):
    for shift in (1, 2, 3):
        write_masks(tmp_path / f"entry/{shift}", discs(shift=shift))
    for order, text in (('"1", "2", "3"', "first"), ('"1", "2", "3"', "second")):
        (tmp_path / "entry/submission.toml").write_text(
            f'name = "e"\ndescription = "{text}"\npredictions = [{order}]'
        )
        assert [result["seed"] for result in run("eval", tmp_path / "entry", "--json").json] == [
            0,
            1,
            2,
        ]
    assert standing(run)[:2] == (3, 1)
    assert "second" in run("show", "e").out
    assert len(rows(run("export", "e").out)) == 36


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


def test_rescoring_needs_no_model_and_follows_a_metrics_version(run, toy, tmp_path, monkeypatch):
    folder = write_model(
        tmp_path / "m", "def predict(image): return 1 - image[::2, ::2].mean(2) / 255"
    )
    before = run("eval", folder, "-b", "toy", "--json").json[0]["metrics"]
    (folder / "model.py").unlink()
    monkeypatch.setitem(METRICS, "dice", replace(METRICS["dice"], version=2))
    assert "harness rescore" in run("board", "--json").err
    assert run("rescore", "--json").json[0]["metrics"] == before
    assert standing(run)[:2] == (1, 1)


def test_remove(submit, run, workspace):
    submit(1), submit(2, name="other")
    run("remove", "entry")
    assert [row["submission"] for row in run("board", "--json").json] == ["other"]
    assert len(list((workspace / "runs").iterdir())) == 1
    assert "Unknown entry" in run("show", "entry", status=2).err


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


def test_a_leak_outlives_a_call_that_declares_nothing(submit, run, tmp_path):
    write_masks(tmp_path / "e/masks", discs(shift=1))
    (tmp_path / "e/submission.toml").write_text('name = "entry"\npredictions = "masks"')
    run("eval", tmp_path / "e", "--trained-on", "toy/test")
    run("eval", tmp_path / "e")
    assert run("board", "--json").json[0]["leaked"] == 12
    assert "was declared as trained on toy/test" in submit(2).err


def test_earlier_runs_that_count_are_named(submit, run):
    submit(1, "--seed", 1), submit(2, "--seed", 2)
    assert "earlier runs, of seeds 1, 2" in submit(3).err
    submit(4, "--lesion-value", 255)
    assert "Seed 2 of an earlier version" in run("remove", "entry", "--seed", 0).err


def test_any_weights_file_of_a_model_is_part_of_its_content(tmp_path):
    table = 'entry = "model.py:build"\nweights = "w.pt"\nsize = [8, 8]'
    folder, contents = write_model(tmp_path / "m", "", table), set()
    (folder / "w.pt").write_text("weights")
    for text in "ab":
        (folder / "calibration.npz").write_text(text)
        contents.add(content_of(load_submission(folder), folder / "w.pt"))
    assert len(contents) == 2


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
