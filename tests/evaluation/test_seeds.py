"""Which runs are an entry's seeds, and how its tries are counted."""

import numpy as np
import pytest
from PIL import Image

from tests.support import discs, mean_dice, rows, write_masks, write_table


@pytest.fixture
def dice(toy):
    return lambda *shifts: np.mean([mean_dice(toy, discs(shift=shift)) for shift in shifts])


def test_new_predictions_for_one_seed_never_mix_silently(submit, standing, dice):
    submit(1), submit(2, "--seed", 1)
    said = submit(3, "--seed", 1, status=2).err
    assert "new predictions for seed 1 on toy, and earlier ones for seed 0" in said
    assert standing() == (2, 1, dice(1, 2))
    submit(3, "--seed", 1, "--other-seeds", "keep")
    assert standing() == (2, 2, dice(1, 3))
    assert "unchanged" in submit(2, "--seed", 1, "--other-seeds", "keep").err
    assert standing() == (2, 2, dice(1, 2))
    assert "no longer includes seed 1" in submit(4, "--other-seeds", "drop").err
    assert standing() == (1, 2, dice(4))


def test_an_option_on_one_seed_leaves_the_others(submit, standing, dice):
    submit(1), submit(2, "--seed", 1, "--lesion-value", 255), submit(3, "--seed", 2)
    assert standing() == (3, 1, dice(1, 2, 3))


def test_a_manifests_list_of_seeds_is_the_whole_list(run, standing, dice, tmp_path):
    for shift in (1, 2, 3):
        write_masks(tmp_path / f"e/{shift}", discs(shift=shift))
    for folders in ('"1", "2", "3"', '"1", "2"'):
        (tmp_path / "e/submission.toml").write_text(f'name = "e"\npredictions = [{folders}]')
        outcome = run("eval", tmp_path / "e")
    assert "no longer includes seed 2" in outcome.err
    assert standing() == (2, 1, dice(1, 2))


def save_jpeg(path, mask):
    Image.fromarray(mask).convert("L").save(f"{path}.jpg", quality=75)


@pytest.mark.parametrize("save", [np.save, save_jpeg])
def test_one_run_saved_twice_is_not_two_seeds(save, submit, run, standing, tmp_path):
    submit(1)
    again = write_masks(tmp_path / "again", discs(shift=1), save)
    said = run("eval", again, "--name", "entry", "--seed", 1, status=2).err
    assert "identical predictions under seeds 0 and 1" in said
    assert standing()[0] == 1


def test_runs_with_equal_counts_but_other_pixels_are_two_seeds(submit, standing):
    submit(1), submit(-1, "--seed", 1)
    assert standing()[0] == 2


def test_rounded_probabilities_are_not_a_second_seed(run, tmp_path):
    labels = write_table(tmp_path / "labels.csv", "id,m", (f"c{i},{i % 2}" for i in range(20)))
    run("data", "add", "c", "--labels", labels)
    first, second = np.random.default_rng(0).uniform(0, 0.7, (2, 20)) + np.arange(20) % 2 * 0.3
    for seed, values, status in ((0, first, 0), (1, first.round(2), 2), (1, second, 0)):
        table = write_table(tmp_path / "p.csv", "id,m", map("c{},{}".format, range(20), values))
        run("eval", table, "--seed", seed, status=status)


def test_a_list_gives_seeds_and_descriptions_are_not_tries(standing, run, toy, tmp_path):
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
    assert standing()[:2] == (3, 1)
    assert "second" in run("show", "e").out
    assert len(rows(run("export", "e").out)) == 36


def test_remove_deletes_the_runs_and_keeps_the_count_of_tries(submit, run, standing, workspace):
    submit(1), submit(2)
    run("remove", "entry")
    assert not list(workspace.glob("runs/*/run.json"))
    assert "Unknown entry" in run("show", "entry", status=2).err
    submit(3)
    assert standing()[:2] == (1, 3)
    submit(1)
    assert standing()[:2] == (1, 3)


def test_removing_a_seed_brings_no_superseded_run_back(submit, run):
    submit(1, "--seed", 1), submit(2, "--other-seeds", "drop")
    run("remove", "entry", "--seed", 0)
    assert run("board", "-b", "toy", "--json").json == []


def test_a_pack_carries_the_seeds_and_tries_as_they_stand(
    submit, run, standing, dice, tmp_path, monkeypatch
):
    submit(4)
    run("remove", "entry")
    submit(1, "--seed", 1), submit(2, "--other-seeds", "drop")
    run("runs", "pack", "entry", "-o", tmp_path / "pack.zip")
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "elsewhere"))
    run("runs", "import", tmp_path / "pack.zip")
    assert standing() == (1, 2, dice(2))


def test_seeds_do_not_mix_after_the_truth_was_corrected(submit, run, tmp_path):
    submit(1), submit(2, "--seed", 1)
    corrected = write_masks(tmp_path / "corrected", discs() | {"case1": discs(shift=1)["case1"]})
    run("data", "add", "toy", "--masks", corrected, "--replace")
    assert "--other-seeds" in submit(3, status=2).err
    submit(1)
