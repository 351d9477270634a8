"""Cross-validation, from the folds to the report."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import harness
from harness.core.splits import assign_folds
from tests.suites.test_own_suites import NETWORK, TABLE
from tests.support import dice, discs, row_of, rows, write_masks, write_model

THREE = ("-b", "toy", "--folds", 3)
OUT_OF_FOLD = ("--trained-on", "toy/other-folds")


@given(st.lists(st.integers(0, 30), min_size=12, max_size=80), st.integers(2, 5))
def test_folds_keep_patients_together_and_are_balanced(patients, count):
    units = {f"case{i}": str(patient) for i, patient in enumerate([*patients, *range(5)])}
    folds = assign_folds("x", units, count)
    assert folds == assign_folds("x", dict(reversed(units.items())), count)
    assert len({(units[i], folds[i]) for i in units}) == len(set(units.values()))
    sizes = Counter(folds.values())
    assert sorted(sizes) == list(range(1, count + 1))
    assert max(sizes.values()) - min(sizes.values()) <= max(Counter(units.values()).values())


def write_folds(folder, shift, first=1):
    predicted = discs(shift=shift)
    for number, (_, cases) in enumerate(harness.folds("toy", 3), first):
        write_masks(folder / f"fold{number}", {case.id: predicted[case.id] for case in cases})
    return folder


def test_folders_of_folds_become_one_run_that_is_ranked_apart(run, toy, tmp_path):
    fold = {row["id"]: row["fold"] for row in rows(run("data", "split", "toy", "--folds", 3).out)}
    a, b = write_folds(tmp_path / "a", 1), write_folds(tmp_path / "b", 2, first=0)
    [first, _] = run("eval", a, b, *THREE, *OUT_OF_FOLD, "--json").json
    scores = [{i: dice(toy[i], each[i]) for i in toy} for each in (discs(shift=1), discs(shift=2))]
    by_fold = [np.mean([scores[0][i] for i in toy if fold[i] == n]) for n in "123"]
    assert (first["n"], first["metrics"]["dice"]["folds"]) == (12, pytest.approx(by_fold))
    assert row_of(run, "a", *THREE)["leaked"] == 0
    assert (
        f"{100 * np.mean(by_fold):.2f} ± {100 * np.std(by_fold, ddof=1):.2f}"
        in run("board", *THREE).out
    )
    assert run("board", "-b", "toy", "--json").json == []
    verdict = harness.compare("a", "b", "toy", folds=3)
    plain = stats.sem([scores[0][i] - scores[1][i] for i in toy])
    assert verdict.se == pytest.approx(plain * (1 + 2 / 3) ** 0.5)
    run("report", *THREE, "-o", tmp_path / "report")
    assert "3-fold cross-validation" in (tmp_path / "report/methods.md").read_text()
    run("verify", tmp_path / "report")


def test_a_case_leaks_only_into_its_own_folds_model(run, toy, tmp_path):
    for number, (train, test) in enumerate(harness.folds("toy", 3), 1):
        seen = [*train, *test[: number == 2]]
        (tmp_path / f"train-{number}.txt").write_text("\n".join(case.id for case in seen))
    folder = write_folds(tmp_path / "a", 1)
    run("eval", folder, *THREE, "--trained-on", f"toy/ids:{tmp_path}/train-{{fold}}.txt")
    assert row_of(run, "a", *THREE)["leaked"] == 1
    run("eval", folder, *THREE, "--trained-on", "toy")
    assert row_of(run, "a", *THREE)["leaked"] == 12


def test_other_folds_than_ours_are_refused(run, toy, tmp_path):
    flat = write_masks(tmp_path / "flat", discs(shift=1))
    assert "for each of the 3 folds" in run("eval", flat, *THREE, status=2).err
    assert "--folds" in run("eval", flat, "-b", "toy", *OUT_OF_FOLD, status=2).err
    folder = write_folds(tmp_path / "a", 1)
    (folder / "fold1").rename(folder / "fold4")
    assert "of other folds" in run("eval", folder, *THREE, status=2).err
    for number in "123":
        write_masks(tmp_path / "whole" / number, discs(shift=1))
    assert "folds of your own" in run("eval", tmp_path / "whole", *THREE, status=2).err
    run("eval", tmp_path / "whole", *THREE, "--as-given")
    assert "too few for 20 folds" in run("data", "split", "toy", "--folds", 20, status=2).err


def test_a_list_of_predictions_is_of_seeds_even_with_as_many_folds(run, toy, tmp_path):
    seeds = [write_folds(tmp_path / f"net/seed-{shift}", shift).name for shift in (1, 2, 3)]
    (tmp_path / "net/submission.toml").write_text(f'name = "net"\npredictions = {seeds}')
    run("eval", tmp_path / "net", *THREE)
    assert row_of(run, "net", *THREE)["seeds"] == 3


def test_each_fold_is_trained_and_scored_by_its_own_checkpoint(run, toy, workspace, tmp_path):
    folder = write_model(tmp_path / "net", NETWORK, TABLE)
    assert "--folds 3" in run("eval", folder, *THREE, status=2).err
    [result] = run("reproduce", folder, *THREE, "--recipe", "quick", "--json").json
    assert result["provenance"]["training"]["images"] == 7
    assert row_of(run, "net+quick", *THREE)["leaked"] == 0
    files = sorted(workspace.glob("checkpoints/*/quick/toy+fold-*/seed-0/weights.safetensors"))
    for number, file in enumerate(files):
        (folder / f"{number}.safetensors").write_bytes(file.read_bytes())
    listed = "--set", "weights=['0.safetensors','1.safetensors','2.safetensors']"
    [again] = run("eval", folder, *THREE, *OUT_OF_FOLD, *listed, "--json").json
    assert again["metrics"] == result["metrics"]
    same = listed[1].replace("1.", "0.")
    assert "same weights" in run("eval", folder, *THREE, *OUT_OF_FOLD, "--set", same, status=2).err


def test_a_classifier_has_a_table_for_each_fold(run, tmp_path):
    (folder := tmp_path / "tables").mkdir()
    for number, (_, cases) in enumerate(harness.folds("demo-diagnosis", 2), 1):
        lines = [f"{case.id},{0.3 + 0.4 * case.labels['melanoma']}" for case in cases]
        (folder / f"fold-{number}.csv").write_text("\n".join(["id,melanoma", *lines]))
    [result] = run("eval", folder, "-b", "demo-diagnosis", "--folds", 2, "--json").json
    assert (result["n"], result["metrics"]["auc"]["folds"]) == (500, [1, 1])
