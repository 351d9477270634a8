"""The weights and results that ship."""

import pytest

import harness
from harness.analysis.loading import default_benchmarks, shipped_runs, stored_benchmarks
from harness.data.catalog import catalog
from harness.metrics.segmentation import METRICS
from tests.support import value, write_masks

SHIPPED_DICE = {
    "shipped/fpn-convnext+short+size=192": 0.8867,
    "shipped/fac-net+short+size=192": 0.8818,
    "shipped/ce-net+short+size=192": 0.8764,
}
BUDGET = "12 epochs of 810 images at 192 × 192"


@pytest.mark.parametrize(
    ("model", "benchmark_name", "metric", "documented"),
    [
        ("inception-unet", "isic2017-small", "jaccard", 0.7540),
        ("ardt-densenet", "isic2017-small-diagnosis", "auc", 0.7895),
    ],
)
def test_shipped_weights_score_as_documented(model, benchmark_name, metric, documented, run, real):
    outcome = run("eval", model, "-b", benchmark_name, "--json")
    assert value(outcome, metric) == pytest.approx(documented, abs=5e-4)
    assert run("board", "-b", benchmark_name, "--json").json[0]["leaked"] == 0


def test_shipped_runs_have_the_pinned_fingerprint_and_todays_metrics():
    found = list(shipped_runs())
    assert sorted((run.submission, run.seed) for _, run in found) == [
        (name, seed) for name in sorted(SHIPPED_DICE) for seed in range(3)
    ]
    for sample, run in found:
        pinned = catalog().benchmarks[run.benchmark].test_fingerprint
        assert run.fingerprint == sample.fingerprint == pinned
        assert run.metric_versions == {key: METRICS[key].version for key in run.metric_versions}


def test_shipped_runs_share_one_recipe():
    trainings = [run.provenance["training"] for _, run in shipped_runs()]
    for key in ("recipe_values", "input_size", "images", "trained_on"):
        assert all(each[key] == trainings[0][key] for each in trainings)


def test_the_shipped_board_needs_no_data_and_is_as_documented(run):
    rows = run("board", "-b", "kvasir-pranet", "--json").json
    means = {row["submission"]: row["metrics"]["dice"]["value"] for row in rows}
    assert means == pytest.approx(SHIPPED_DICE, abs=5e-5)
    assert all("shipped" in row["marks"] and row["rank"] for row in rows)
    assert BUDGET in " ".join(run("board", "-b", "kvasir-pranet").out.split())


def test_a_newcomer_is_compared_with_shipped_runs_and_reports_beside_them(run, real, tmp_path):
    run("eval", real / "kvasir-pranet.zip", "--trained-on", "kvasir-pranet/train", "--with", "all")
    name, dice = next(iter(SHIPPED_DICE.items()))
    verdict = run("compare", "kvasir-pranet", name, "--json").json
    assert verdict["difference"] == pytest.approx(0.89928 - dice, abs=1e-4)
    run("report", "-o", tmp_path / "report", "--column", "s_measure")
    assert all(name in (tmp_path / "report/table.csv").read_text() for name in SHIPPED_DICE)
    assert BUDGET in (tmp_path / "report/methods.md").read_text()
    run("verify", tmp_path / "report")


def test_shipped_runs_leave_the_default_benchmark_to_the_users_own(run, real, toy, tmp_path):
    assert default_benchmarks() == ["kvasir-pranet"]
    run("eval", write_masks(tmp_path / "mine", toy), "-b", "toy")
    assert [row["submission"] for row in run("board", "--json").json] == ["mine"]
    assert [row.submission for row in harness.board()] == ["mine"]
    assert stored_benchmarks() == ["toy", "kvasir-pranet"]
