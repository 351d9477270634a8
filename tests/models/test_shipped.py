"""The weights and results that ship."""

import numpy as np
import pytest

import harness
from harness.analysis.loading import default_benchmarks, stored_benchmarks
from harness.core import resources
from harness.core.records import Run
from harness.data.catalog import catalog
from harness.store import folders, shipped
from harness.submission.loading import load_submission
from harness.tasks.registry import task_of
from tests.support import discs, mean_dice, need_hub_files, row_of, rows, write_masks

SHIPPED_DICE = {
    "shipped/fpn-convnext+short+size=192": 0.8867,
    "shipped/fac-net+short+size=192": 0.8818,
    "shipped/ce-net+short+size=192": 0.8764,
}
BUDGET = "12 epochs of 810 images at 192 × 192"


def test_the_shipped_classifier_gives_its_shipped_probabilities(run, real):
    [result] = harness.evaluate("ardt-densenet", "isic2017-small-diagnosis")
    found = shipped.runs("isic2017-diagnosis")
    [kept] = [each for _, each in found if each.id.endswith("ardt-densenet/seed-0")]
    for key in ("probability_melanoma", "probability_seborrheic_keratosis"):
        assert result.run.columns[key] == pytest.approx(kept.columns[key], abs=1e-3)
    assert row_of(run, "ardt-densenet")["leaked"] == 0


def test_shipped_weights_give_the_shipped_scores_and_masks_on_each_image(run, real):
    run("eval", "inception-unet", "-b", "isic2017-small")
    ours, theirs = (
        [
            float(row["dice"])
            for row in rows(run("export", name, "-b", "isic2017-small").out)
            if row["seed"] == "0"
        ]
        for name in ("inception-unet", "shipped/inception-unet")
    )
    assert ours == pytest.approx(theirs, abs=1e-3)
    cohort, kept = next(e for e in shipped.runs("isic2017-small") if "inception" in e[1].submission)
    areas = [shipped.read_mask(kept, case_id).sum() for case_id in cohort.ids]
    assert areas == (kept.columns["tp"] + kept.columns["fp"]).tolist()


def test_a_strong_baseline_runs_at_once_with_the_weights_of_the_benchmarks_suite(real):
    need_hub_files(load_submission("dino-seg").model)
    [result] = harness.evaluate("dino-seg", "kvasir-pranet", seed=0)
    [kept] = [r for _, r in shipped.runs("kvasir-pranet") if r.id.endswith("dino-seg/seed-0")]
    assert result.run.columns["dice"] == pytest.approx(kept.columns["dice"], abs=1e-3)
    rows = {row.submission: row for row in harness.board("kvasir-pranet")}
    assert rows["dino-seg"].leaked == 0


@pytest.mark.parametrize("name", shipped.benchmarks())
def test_a_boards_runs_share_their_truth_metrics_and_recipe(name):
    found = shipped.runs(name)
    assert len(found) == len(list((resources.SHIPPED_RUNS / name).glob("*/seed-*")))
    assert len({run.fingerprint for _, run in found}) == 1
    for cohort, run in found:
        metrics = task_of(cohort).metrics
        assert run.metric_versions == {key: metrics[key].version for key in run.metric_versions}
        assert run.title
        assert "latency_ms" not in run.provenance
        assert name != "ph2" or "diagnosis" not in cohort.groups
    trainings = [run.provenance["training"] for _, run in found if "training" in run.provenance]
    trainings = [each for each in trainings if each["recipe"].startswith("board-")]
    for key in ("recipe_values", "input_size", "images"):
        assert all(each[key] == trainings[0][key] for each in trainings)


@pytest.mark.parametrize("name", ["kvasir-pranet", "cvc-clinicdb", "cvc-colondb", "cvc-300", "ph2"])
def test_the_runs_have_the_pinned_fingerprint(name):
    pinned = catalog().benchmarks[name].fingerprints.get("test")
    pinned = pinned or catalog().datasets[name].splits["test"].fingerprint
    assert {run.fingerprint for _, run in shipped.runs(name)} == {pinned}


def test_what_ships_stays_small():
    sizes = [path.stat().st_size for path in resources.SUBMISSIONS.rglob("*") if path.is_file()]
    assert (max(sizes) < 5e6, sum(sizes) < 40e6) == (True, True)


def test_an_empty_workspace_shows_every_shipped_board(run):
    assert {row["benchmark"] for row in run("board", "--json").json} == {*shipped.benchmarks()}
    said = " ".join(run("board").out.split())
    assert "scored on a 256 × 192 copy of ISIC 2017, not on the official masks" in said
    assert "shipped/dsnet: the authors' own masks" in said


def test_shipped_masks_are_scored_once_on_the_truth_that_is_here(run, toy, tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "SHIPPED_RUNS", tmp_path / "shipped")
    cohort, folder = harness.board("toy").cohort, tmp_path / "shipped/small/net/seed-0"
    predicted = discs(shift=2)
    folders.write_run(folder, cohort, Run("", "net", "small", "test", 0, "", "", "other truth", ""))
    (folder / shipped.MASKS).write_bytes(shipped.pack_masks([predicted[i] for i in cohort.ids]))
    (tmp_path / "shipped/small/about.toml").write_text('stands_in_for = "toy"')
    first, second = (run("board", "-b", "toy", "--json") for _ in range(2))
    assert first.json[0]["metrics"]["dice"]["value"] == pytest.approx(mean_dice(toy, predicted))
    assert ("shipped/net on toy" in first.err, second.err, second.json) == (True, "", first.json)


def test_two_single_runs_are_also_tested_with_the_shipped_seed_noise(run, real):
    run("eval", real / "kvasir-pranet.zip", real / "kvasir-pranet-retrained.zip")
    verdict = run("compare", "kvasir-pranet", "kvasir-pranet-retrained", "--json").json
    spreads = [
        r["metrics"]["dice"]["sd_seeds"] for r in run("board", "--json").json if r["seeds"] > 2
    ]
    noise = verdict["seed_noise"]
    assert noise["sd"] == pytest.approx(np.mean([sd**2 for sd in spreads if sd]) ** 0.5)
    assert noise["ci"][0] < verdict["ci"][0] < verdict["ci"][1] < noise["ci"][1]
    assert "as a claim about the methods" in verdict["notes"][0]


def test_the_shipped_board_needs_no_data_and_is_as_documented(run):
    rows = run("board", "-b", "kvasir-pranet", "--json").json
    means = {row["submission"]: row["metrics"]["dice"]["value"] for row in rows}
    assert {name: means[name] for name in SHIPPED_DICE} == pytest.approx(SHIPPED_DICE, abs=5e-5)
    assert all("shipped" in row["marks"] and row["rank"] for row in rows)
    assert BUDGET in " ".join(run("board", "-b", "kvasir-pranet").out.split())


def test_a_newcomer_is_compared_with_shipped_runs_and_reports_beside_them(run, real, tmp_path):
    run("eval", real / "kvasir-pranet.zip", "--trained-on", "kvasir-pranet/train", "--with", "all")
    name, dice = next(iter(SHIPPED_DICE.items()))
    verdict = run("compare", "kvasir-pranet", name, "--json").json
    assert verdict["difference"] == pytest.approx(0.89928 - dice, abs=1e-4)
    run("report", "-o", tmp_path / "report", "--column", "s_measure", "--shipped")
    assert all(name in (tmp_path / "report/table.csv").read_text() for name in SHIPPED_DICE)
    assert BUDGET in (tmp_path / "report/methods.md").read_text()
    run("verify", tmp_path / "report")


def test_shipped_runs_leave_the_default_benchmark_to_the_users_own(run, real, toy, tmp_path):
    assert default_benchmarks() == ["isic2017-small", "kvasir-pranet"]
    run("eval", write_masks(tmp_path / "mine", toy), "-b", "toy")
    assert [row["submission"] for row in run("board", "--json").json] == ["mine"]
    assert [row.submission for row in harness.board()] == ["mine"]
    assert stored_benchmarks() == ["toy", *shipped.benchmarks()]
