"""Suites and validation splits, on synthetic benchmarks."""

import numpy as np
import pytest
from scipy import stats

import harness
from harness.stats import mean_test, multiple, sides
from tests.support import dice, mean_dice, row_of, write_masks, write_model

NETWORK = """
from torch import nn

def build():
    return nn.Sequential(nn.BatchNorm2d(3, momentum=0.5), nn.Conv2d(3, 1, 1))
"""
TABLE = """
entry = "model.py:build"
size = [20, 28]
[train]
[train.recipes.quick]
base = "standard"
epochs = 20
batch_size = 3
learning_rate = 0.2
keep = "last"
"""


def predict(folder, truths, shift):
    masks = {k: {i: np.roll(m, shift, 1) for i, m in each.items()} for k, each in truths.items()}
    for name, each in masks.items():
        write_masks(folder / name, each)
    return masks


def scored(name):
    return [case.id for case in harness.cases(name, "test")]


def test_the_mean_and_its_test_by_hand(run, clinics, tmp_path):
    a, b = (predict(tmp_path / name, clinics, shift) for name, shift in {"a": 1, "b": 2}.items())
    run("eval", tmp_path / "a", tmp_path / "b")  # the folders' names tell the suite
    gaps = [
        np.array([dice(a[key][i], truth[i]) - dice(b[key][i], truth[i]) for i in scored(key)])
        for key, truth in clinics.items()
    ]
    variances = np.array([each.var(ddof=1) / len(each) for each in gaps])
    df = variances.sum() ** 2 / (variances**2 / [len(each) - 1 for each in gaps]).sum()
    verdict = harness.compare("a", "b", "both")
    assert verdict.difference == pytest.approx(np.mean([each.mean() for each in gaps]))
    assert (verdict.se, verdict.df) == pytest.approx((variances.sum() ** 0.5 / 2, df))
    assert "it is better on north and south" in verdict.sentence
    means = [
        mean_dice({i: truth[i] for i in scored(key)}, a[key]) for key, truth in clinics.items()
    ]
    assert harness.board("both")[0].mean.value == pytest.approx(np.mean(means))


def test_seed_terms_come_from_each_seeds_mean_over_the_sets():
    rng = np.random.default_rng(0)
    a, b = (
        [rng.normal(0, 0.1, (3, 1)) + rng.random(n) + rng.normal(0, 0.1, (3, n)) for n in (20, 50)]
        for _ in "ab"
    )

    def residual(x):
        left = x - x.mean(0) - x.mean(1, keepdims=True) + x.mean()
        return (left**2).sum() / (2 * (x.shape[1] - 1)) / x.size

    images = [
        ((x - y).mean(0).var(ddof=1) / x.shape[1] - residual(x) - residual(y)) / 4
        for x, y in zip(a, b, strict=True)
    ]
    seeds = [np.mean([x.mean(1) for x in side], 0).var(ddof=1) / 3 for side in (a, b)]
    terms = np.array([*images, *seeds])
    df = terms.sum() ** 2 / (terms**2 / [19, 49, 2, 2]).sum()
    first, second = (sides.mean_of([*map(sides.from_cases, side)]) for side in (a, b))
    found = mean_test.difference(first, second)
    assert (found.se, found.df) == pytest.approx((terms.sum() ** 0.5, df))
    assert found.p == pytest.approx(2 * stats.t.sf(abs(found.value) / found.se, df))
    single = [sides.mean_of([sides.from_cases(x[:1]) for x in side]) for side in (a, b)]
    assert multiple.all_pairs(single)[0, 1] == pytest.approx(mean_test.difference(*single).p)


def test_a_mean_never_mixes_versions_or_seeds(run, clinics, tmp_path):
    predict(folder := tmp_path / "net", clinics, 1)
    run("eval", folder, "-b", "both")
    predict(folder, clinics, 2)
    (folder / "south" / f"{scored('south')[0]}.png").unlink()
    run("eval", folder, "-b", "both", status=2)
    assert "versions of its folder" in row_of(run, "net", "-b", "both")["unranked"]
    predict(folder, clinics, 2)
    run("eval", folder, "-b", "both")
    assert row_of(run, "net", "-b", "both")["rank"] == 1
    predict(folder, clinics, 3)
    run("eval", folder / "north", "-b", "north", "--name", "net", "--seed", 1)
    assert "seeds differ" in row_of(run, "net", "-b", "both")["unranked"]
    assert "Removed 6 runs" in run("remove", "net", "-b", "both").out


def why_no_mean(run, name="net"):
    return row_of(run, name, "-b", "both")["unranked"]


def test_a_set_that_is_scored_alone_must_be_of_the_same_model(run, clinics, tmp_path):
    alone = {key: (tmp_path / "net" / key, "-b", key, "--name", "net") for key in clinics}
    predict(tmp_path / "net", clinics, 1)
    for words in alone.values():
        run("eval", *words)
    assert row_of(run, "net", "-b", "both")["rank"] == 1
    predict(tmp_path / "net", clinics, 2)
    run("eval", *alone["north"])
    assert "one by one" in why_no_mean(run)
    run("eval", tmp_path / "net", "-b", "both", "--trained-on", "both/train")
    run("eval", *alone["north"])
    assert row_of(run, "net", "-b", "both")["rank"] == 1
    run("eval", *alone["north"], "--trained-on", "south")
    assert "training data differs" in why_no_mean(run)
    predict(tmp_path / "net", clinics, 3)
    run("eval", *alone["north"])
    assert "versions of its folder" in why_no_mean(run)


def test_two_peoples_packs_of_one_name_are_not_one_entry(run, clinics, tmp_path):
    for shift, key in enumerate(clinics, 1):
        predict(tmp_path, clinics, shift)
        run("eval", tmp_path / key, "-b", key, "--name", "net", "--trained-on", "none")
        run("runs", "pack", "net", "--no-predictions", "-o", tmp_path / f"packs/{key}.zip")
        run("remove", "net")
    assert "1 refused" in run("runs", "check", tmp_path / "packs", status=1).out
    assert "this pack lacks" in run("runs", "import", tmp_path / "packs", status=2).err
    run("eval", tmp_path / "south", "-b", "south", "--name", "net")
    assert "only some of its sets were imported" in why_no_mean(run)


def test_patient_ids_that_two_data_sets_share_put_leakage_in_doubt(run, clinics, tmp_path):
    for key, masks in clinics.items():
        lines = [f"{case_id},MRN-{number}" for number, case_id in enumerate(masks)]
        (table := tmp_path / f"{key}.csv").write_text("\n".join(["id,patient", *lines]))
        files = "--images", tmp_path / f"{key}-images", "--masks", tmp_path / f"{key}-masks"
        run("data", "add", f"{key}-2", *files, "--metadata", table)
    assert "MRN-0" in run("data", "suite", "years", "--test", "north-2", "--test", "south-2").err
    predict(tmp_path, clinics, 1)
    said = run("eval", tmp_path / "south", "-b", "south-2", "--trained-on", "north-2").out
    assert "patients of the same IDs" in said


def test_a_suite_notices_when_its_sets_come_to_share_images(run, clinics, tmp_path):
    files = "--images", tmp_path / "north-images", "--masks", tmp_path / "north-masks"
    assert "is now over north." in run("data", "add", "south", *files, "--replace").err
    predict(tmp_path, clinics, 1)
    run("eval", tmp_path / "north", "-b", "north")
    assert harness.board("both").ranked_on == ["north"]


def test_a_leaked_set_is_left_out_of_the_verdict(run, clinics, tmp_path):
    for name, shift, seen in (("a", 1, "south"), ("b", 2, "both/train")):
        predict(tmp_path / name, clinics, shift)
        run("eval", tmp_path / name, "-b", "both", "--trained-on", seen)
    verdict = harness.compare("a", "b", "both")
    assert (verdict.over, verdict.leaked) == (["north"], (16, 0))
    assert any("leaves out south" in note for note in verdict.notes)
    assert [row.rank for row in harness.board("both")] == [1, None]


def test_a_model_is_loaded_once_for_all_sets(run, clinics, tmp_path):
    log = tmp_path / "loads"
    code = f"open({str(log)!r}, 'a').write('x')\ndef predict(image): return image[..., 0] > 120"
    folder = write_model(tmp_path / "rule", code)
    together = run("eval", folder, "-b", "both", "--no-isolation", "--json").json
    assert log.read_text() == "x"
    apart = run("eval", folder, "-b", "north", "-b", "south", "--no-isolation", "--json").json
    assert [each["metrics"] for each in together] == [each["metrics"] for each in apart]
    live = harness.evaluate(lambda image: image[..., 0] > 120, "both", name="live")
    assert [each.run.benchmark for each in live] == ["north", "south"]


def test_one_training_is_one_entry_on_all_sets_and_clean_on_validation(run, clinics, tmp_path):
    folder = write_model(tmp_path / "net", NETWORK, TABLE)
    results = run("reproduce", folder, "-b", "both", "--recipe", "quick", "--json").json
    assert [(each["submission"], each["benchmark"]) for each in results] == [
        ("net+quick", "north"),
        ("net+quick", "south"),
    ]
    assert results[0]["provenance"]["training"]["images"] == 2 * (24 - 2)
    assert "done already" in run("train", folder, "-b", "both", "--recipe", "quick").err
    assert row_of(run, "net+quick", "-b", "both")["rank"] == 1
    run("eval", folder, "-b", "north", "--split", "val")  # with the suite's checkpoint
    assert row_of(run, "net+quick", "-b", "north", "--split", "val")["leaked"] == 0


def test_the_validation_split_is_part_of_train_for_leakage(run, clinics, tmp_path):
    train, fit, val = ({c.id for c in harness.cases("north", s)} for s in ("train", "fit", "val"))
    assert (fit | val, len(val), len(fit)) == (train, 2, 22)
    predict(tmp_path, clinics, 1)
    command = ("eval", tmp_path / "north", "-b", "north", "--split", "val", "--trained-on")
    assert "is a tenth of north/train" in run(*command, "north/train").out
    run(*command, "north/fit")
    assert row_of(run, "north", "-b", "north", "--split", "val")["leaked"] == 0


def test_sets_that_share_images_are_in_no_mean(run):
    run("data", "suite", "mine", "--test", "cvc-colondb", "--test", "cvc-300", "--test", "etis")
    assert harness.board("mine").ranked_on == ["cvc-colondb", "etis"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("polyp --test ph2 --test etis", "already a benchmark or suite"),
        ("../x --test ph2 --test etis", "cannot name a suite"),
        ("x --test ph2", "two or more"),
        ("x --test ph2 --test isic2017-diagnosis", "differ in their task"),
        ("x --test ph2 --test etis --train etis", "Unknown split of etis"),
    ],
)
def test_a_suite_that_cannot_be_is_refused(words, cause, run):
    assert cause in run("data", "suite", *words.split(), status=2).err
