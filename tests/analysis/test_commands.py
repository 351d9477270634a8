"""`compare` and `board` from files to output: on made-up labels, and on real predictions."""

import csv
import io
import zipfile

import numpy as np
import pytest

import harness


def write_csv(path, header, *columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])
    return path


@pytest.fixture
def clinic(run, tmp_path):
    """A synthetic benchmark with a good entry and a poor one."""
    rng, ids = np.random.default_rng(0), [f"case{i}" for i in range(120)]
    sick = (np.arange(120) < 40).astype(int)
    labels = write_csv(tmp_path / "labels.csv", ["id", "sick"], ids, sick)
    run("data", "add", "clinic", "--labels", labels)
    for name, skill in (("good", 0.45), ("poor", 0.05)):
        p = skill * sick + (1 - skill) * rng.random(120)
        run("eval", write_csv(tmp_path / f"{name}.csv", ["id", "sick"], ids, p), "-b", "clinic")


def test_a_workspace_without_runs_says_what_to_run(run, toy):
    assert "harness eval" in run("board").err
    assert run("board", "--json").json == []


def test_compare(run, clinic):
    verdict = harness.compare("good", "poor")
    assert run("compare", "good", "poor", "--json").json == verdict.to_json()
    assert run("compare", "good", "poor", "--require", "better").out.startswith(str(verdict))
    refused = run("compare", "poor", "good", "--require", "better", "--json", status=1)
    assert refused.json["verdict"] == "worse"
    assert "--margin" in run("compare", "good", "poor", "--require", "equivalent", status=2).err
    assert "Did you mean 'good'" in run("compare", "goood", "poor", status=2).err


def test_board(run, clinic):
    board = harness.board()
    assert [(row.submission, row.rank) for row in board] == [("good", 1), ("poor", 2)]
    assert run("board", "--format", "json").json == board.to_json()
    auc = board[0].summaries["auc"].value
    assert (
        float(next(csv.DictReader(io.StringIO(run("board", "--format", "csv").out)))["auc"]) == auc
    )
    for output in ("table", "markdown", "latex"):
        assert f"{100 * auc:.2f}" in run("board", "-b", "clinic", "--format", output).out
    assert run("board", "--stability", "--json").json[0]["stability"] == [1, 0]
    assert [row["mean_rank"] for row in run("board", "--across", "--json").json] == [1, 2]
    assert "Unknown classification metric" in run("board", "--metric", "dice", status=2).err


def assert_dice(verdict, difference, low, high, p):
    assert [verdict["difference"], *verdict["ci"]] == pytest.approx(
        [difference, low, high], abs=6e-6
    )
    assert verdict["p"] == pytest.approx(p, rel=2e-3)


def test_real_polyp_models(run, shared):
    names = ["kvasir-pranet", "kvasir-pranet-retrained"]
    run("data", "import", "kvasir", shared / "data/kvasir-seg-copy.zip")
    run("eval", *(shared / f"data/predictions/{name}.zip" for name in names), "-b", "kvasir-pranet")
    verdict = run("compare", *names, "--json").json
    assert_dice(verdict, 0.03680, 0.00840, 0.06519, 0.01162)
    assert (verdict["verdict"], verdict["scope"]) == ("better", "weights")
    assert verdict["wilcoxon_p"] == pytest.approx(0.028, abs=5e-4)
    others = [verdict["conventions"][f"dice_{k}"][0] for k in ("per_image", "pooled", "two_class")]
    assert others == pytest.approx([0.8993, 0.8914, 0.9393], abs=5e-5)


def test_real_skin_lesion_models(run, shared):
    names = ["isic2017-dsnet", "isic2017-dsnet-ce", "isic2017-unet"]
    archive = shared / "data/isic2017-downscaled.zip"
    run("data", "import", "isic2017", archive, "--as", "small")
    run("eval", *(shared / f"data/predictions/{name}.zip" for name in names), "-b", "small")
    close, clear = (harness.compare(names[0], b, metric="dice").to_json() for b in names[1:])
    assert_dice(close, -0.00374, -0.01163, 0.00415, 0.352)
    assert_dice(clear, 0.02033, 0.01013, 0.03052, 0.0001003)
    assert [row.rank_range for row in harness.board()] == [(1, 2), (1, 2), (3, 3)]


def test_real_classifiers_from_the_label_file_alone(run, shared, tmp_path):
    with zipfile.ZipFile(shared / "data/isic2017-downscaled.zip") as archive:
        labels = archive.extract("ISIC-2017_Test_v2_Part3_GroundTruth.csv", tmp_path)
    run("data", "import", "isic2017", labels)
    run("eval", *shared.glob("data/predictions/isic2017-cls-*"), "-b", "isic2017-diagnosis")

    rows = {row["submission"]: row["metrics"] for row in run("board", "--json").json}
    keys = ["auc_melanoma", "auc_seborrheic_keratosis", "auc", "ap_melanoma"]
    for name, expected in {
        "recod": [0.873511, 0.942527, 0.908019, 0.716238],
        "mahbod-cropped": [0.886606, 0.966318, 0.926462, 0.726460],
        "course-sample": [0.525986, 0.606111, 0.566049, 0.215291],
    }.items():
        values = [rows[f"isic2017-cls-{name}"][key]["value"] for key in keys]
        assert values == pytest.approx(expected, abs=1e-6)

    def compare(key):
        return harness.compare("isic2017-cls-mahbod-cropped", "isic2017-cls-recod", metric=key)

    for key, expected in {
        "auc_melanoma": (0.013095, 0.018455, 0.478269),
        "auc_seborrheic_keratosis": (0.023791, 0.010018, 0.017876),
        "auc": (0.018443, 0.010783, 0.087721),
    }.items():
        verdict = compare(key)
        assert (verdict.difference, verdict.se, verdict.p) == pytest.approx(expected, abs=1e-6)
    for key, expected in {
        "accuracy_melanoma": (35, 43, 0.428207),
        "accuracy_seborrheic_keratosis": (40, 17, 0.003202),
    }.items():
        verdict = compare(key)
        assert (verdict.wins, verdict.losses, verdict.p) == pytest.approx(expected, abs=1e-6)
