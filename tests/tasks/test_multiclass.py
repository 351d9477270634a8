"""One of several classes, from importing to the report."""

import numpy as np
import pandas as pd
import pytest
from isic_challenge_scoring.metrics import balanced_multiclass_accuracy
from sklearn import metrics as sk

import harness
from harness.analysis.curves import whole_confusion
from harness.metrics import multiclass
from tests.support import discs, row_of, value, write_model, write_photographs, write_table

CLASSES = ["bcc", "bkl", "mel", "nv"]
TRUTH = np.repeat(range(4), [8, 12, 20, 40])


@pytest.fixture
def submit(run, tmp_path):
    lines = (f"c{i},{CLASSES[k]}" for i, k in enumerate(TRUTH))
    run("data", "add", "c", "--labels", write_table(tmp_path / "labels.csv", "id,dx", lines))

    def evaluate(rows, header=CLASSES, name="p", status=0):
        lines = (",".join(map(str, [f"c{i}", *row])) for i, row in enumerate(rows))
        table = write_table(tmp_path / f"{name}.csv", ",".join(["id", *header]), lines)
        return run("eval", table, "--json", status=status)

    return evaluate


def probabilities(seed):
    weights = np.random.default_rng(seed).uniform(1, 2, (len(TRUTH), 4)) + 0.4 * np.eye(4)[TRUTH]
    return weights / weights.sum(axis=1, keepdims=True)  # none reaches one half


@pytest.mark.parametrize("seed", range(3))
def test_the_metrics_equal_scikit_learns(seed, submit):
    outcome, chosen = submit(p := probabilities(seed)), probabilities(seed).argmax(axis=1)
    expected = {
        "balanced_accuracy": sk.balanced_accuracy_score(TRUTH, chosen),
        "accuracy": sk.accuracy_score(TRUTH, chosen),
        "f1": sk.f1_score(TRUTH, chosen, average="macro"),
        "precision": sk.precision_score(TRUTH, chosen, average="macro"),
        "sensitivity_mel": sk.recall_score(TRUTH, chosen, average=None)[2],
        "auc": sk.roc_auc_score(TRUTH, p, multi_class="ovr"),
    }
    assert {key: value(outcome, key) for key in expected} == pytest.approx(expected)
    [row] = harness.board()
    matrix = whole_confusion(row.entry.runs, CLASSES)
    assert np.array_equal(matrix[:, :4], sk.confusion_matrix(TRUTH, chosen))


def test_a_tie_is_wrong_as_in_isics_scorer(submit):
    p = probabilities(0).round(1)
    frames = (pd.DataFrame(each, columns=CLASSES) for each in (np.eye(4)[TRUTH], p))
    theirs = balanced_multiclass_accuracy(*frames, pd.Series(np.ones(len(p))))
    ours = value(submit(p), "balanced_accuracy")
    assert ours < sk.balanced_accuracy_score(TRUTH, p.argmax(axis=1))
    assert ours == pytest.approx(theirs)


def test_a_column_of_class_names_is_read_beside_the_truth(submit):
    chosen = probabilities(0).argmax(axis=1)
    rows = [[CLASSES[a], CLASSES[b].upper()] for a, b in zip(TRUTH, chosen, strict=True)]
    assert value(submit(rows, ["true", "predicted"]), "accuracy") == (chosen == TRUTH).mean()
    assert "could each be the prediction" in submit(rows, ["a", "b"], status=2).err
    rows[3][1] = "scc"
    assert "line 5 (c3): predicted is 'scc'" in submit(rows, ["true", "predicted"], status=2).err


def test_the_heading_says_which_column_is_the_prediction(submit):
    chosen = probabilities(0).argmax(axis=1)
    rows = [[CLASSES[a], CLASSES[b], 0.7] for a, b in zip(TRUTH, chosen, strict=True)]
    for truth in ("dx", "true_label", "top2"):
        outcome = submit(rows, [truth, "predicted_label", "pred_confidence"])
        assert value(outcome, "accuracy") == (chosen == TRUTH).mean()
    numbered = [[CLASSES[a], b] for a, b in zip(TRUTH, chosen, strict=True)]
    assert "expected one of bcc, bkl" in submit(numbered, ["dx", "pred"], status=2).err


def test_only_a_whole_copy_of_the_labels_loses_its_rank(submit, run):
    names = [[CLASSES[k]] for k in TRUTH]
    submit(names, ["prediction"], name="copy")
    submit([*names[:-5], *[["mel"]] * 5], ["prediction"], name="honest")
    assert (row_of(run, "copy")["rank"], row_of(run, "honest")["rank"]) == (None, 1)


def test_means_leave_out_a_class_that_does_not_occur():
    truth, p = TRUTH[8:], probabilities(0)[8:]
    columns = {f"label_{name}": (truth == k) * 1.0 for k, name in enumerate(CLASSES)}
    columns |= {f"probability_{name}": p[:, k] for k, name in enumerate(CLASSES)}
    declared = multiclass.metrics(CLASSES)
    f1 = sk.f1_score(truth, p.argmax(axis=1), labels=[1, 2, 3], average="macro")
    auc = np.mean([sk.roc_auc_score(truth == k, p[:, k]) for k in (1, 2, 3)])
    assert [declared[key].value(columns) for key in ("f1", "auc")] == pytest.approx([f1, auc])
    assert declared["f1"].testable([columns], None).side.value == pytest.approx(f1)


def test_one_row_without_a_class_does_not_change_the_task(run, tmp_path):
    rows = np.eye(4, dtype=int)[TRUTH]
    rows[5] = 0
    lines = (",".join(map(str, [f"c{i}", *row])) for i, row in enumerate(rows))
    labels = write_table(tmp_path / "labels.csv", ",".join(["id", *CLASSES]), lines)
    assert "except in line 7" in run("data", "add", "c", "--labels", labels, status=2).err
    named = [word for name in CLASSES for word in ("--class", name)]
    assert " auc " in run("data", "add", "c", "--labels", labels, *named).out


def test_two_single_runs_accuracies_get_the_exact_test(submit, run):
    submit(probabilities(0), name="a"), submit(probabilities(1), name="b")
    verdict = run("compare", "a", "b", "--metric", "accuracy", "--json").json
    a, b = (probabilities(seed).argmax(axis=1) == TRUTH for seed in (0, 1))
    assert (verdict["test"], verdict["wins"]) == ("exact McNemar test", (a & ~b).sum())


def test_a_model_is_trained_and_scored(run, tmp_path):
    masks = discs(36)
    images = write_photographs(tmp_path / "images", masks)
    lines = (
        f"{name},{'abc'[i % 3]},{'train' if i < 24 else 'test'}" for i, name in enumerate(masks)
    )
    labels = write_table(tmp_path / "labels.csv", "id,dx,split", lines)
    run("data", "add", "c", "--images", images, "--labels", labels)
    code = (
        "from torch import nn\ndef build(): return nn.Sequential(nn.Flatten(), nn.Linear(192, 3))"
    )
    table = 'entry = "model.py:build"\nsize = 8\nclasses = ["C", "A", "B"]\nactivation = "softmax"'
    table += "\nmean = [0.5, 0.5, 0.5]\nstd = [0.1, 0.1, 0.1]"
    words = write_model(tmp_path / "m", code, table), "-b", "c", "--recipe", "short"
    assert "validation balanced_accuracy" in run("train", *words).out
    outcome = run("eval", *words, "--json")
    assert value(outcome, "accuracy") == pytest.approx(value(outcome, "balanced_accuracy"))


REAL = {
    "isic2018-cls-resnet152": [0.588226, 0.535053, 0.494777, 0.848814],
    "isic2018-cls-hard-labels": [0.729865, 0.859788, 0.766944, 0.846458],
}


def test_real_entries_on_isic_2018(run, shared, tmp_path):
    truth = shared / "data/ISIC2018_Task3_Test_GroundTruth.csv"
    assert "MEL 171, NV 909" in run("data", "import", "isic2018-diagnosis", truth).out
    tables = [shared / f"data/predictions/{name}.csv" for name in REAL]
    run("eval", *tables, "--trained-on", "isic2018-diagnosis/train", "--trained-on", "isic2019")
    for name, expected in REAL.items():
        row = row_of(run, name)
        keys = "balanced_accuracy", "accuracy", "f1", "auc"
        assert [row["metrics"][key]["value"] for key in keys] == pytest.approx(expected, abs=1e-6)
        assert row["leaked"] == 0
    verdict = run("compare", *reversed(REAL), "--json").json
    actual, *chosen = (pd.read_csv(t, index_col=0).idxmax(axis=1) for t in [truth, *tables])
    first, second = (each[actual.index].eq(actual).astype(int) for each in chosen)
    error_of_each_recall = (second - first).groupby(actual).sem()
    # The jackknife's variance of a recall among n cases is n / (n - 1) times the textbook's.
    sizes = actual.value_counts()
    errors = error_of_each_recall * np.sqrt(sizes / (sizes - 1))
    assert verdict["se"] == pytest.approx(np.hypot.reduce(errors) / 7, rel=1e-3)
    assert verdict["difference"] == pytest.approx(0.141638, abs=1e-6)
    assert (verdict["verdict"], verdict["approximate"]) == ("better", False)
    run("report", "-o", tmp_path / "report")
    assert (tmp_path / "report/figures/confusion-2.pdf").exists()
    run("verify", tmp_path / "report")


def test_the_training_labels_and_lesions_import_in_the_publishers_form(run, shared, tmp_path):
    ham = pd.read_csv(shared / "data/HAM10000_metadata.csv").rename(columns={"image_id": "image"})
    labels = pd.get_dummies(ham.set_index("image")["dx"].str.upper(), dtype=float)
    labels.to_csv(tmp_path / "ISIC2018_Task3_Training_GroundTruth.csv")
    ham[["image", "lesion_id"]].to_csv(
        tmp_path / "ISIC2018_Task3_Training_LesionGroupings.csv", index=False
    )
    labels[:193].set_axis([f"ISIC_{34321 + i:07}" for i in range(193)]).to_csv(
        tmp_path / "ISIC2018_Task3_Validation_GroundTruth.csv", index_label="image"
    )
    run("data", "import", "isic2018-diagnosis", tmp_path)
    assert len({case.record.patient for case in harness.cases("isic2018-diagnosis")}) == 7470
    assert len(harness.cases("isic2018-diagnosis", "val")) == 193
