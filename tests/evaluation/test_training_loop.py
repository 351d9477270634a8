"""The Python interface, as a training loop uses it."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import harness
from harness.metrics.segmentation import METRICS
from tests.support import discs, mean_dice, write_masks, write_model


def soft(mask, step=1):
    return gaussian_filter(mask.astype(np.float32), 2)[::step, ::step]


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("kind", ["bytes", "floats", "booleans"])
def test_score_gives_the_values_of_eval(kind, step, toy, tmp_path):
    maps = {i: soft(mask, step) for i, mask in sorted(discs(shift=2).items())}
    convert = {
        "bytes": lambda x: (255 * x).astype("u1"),
        "floats": np.copy,
        "booleans": lambda x: x > 0.5,
    }
    maps = {i: convert[kind](each) for i, each in maps.items()}
    save = np.save if kind == "floats" else lambda path, x: Image.fromarray(x).save(f"{path}.png")
    [stored] = harness.evaluate(write_masks(tmp_path / "m", maps, save), "toy", metrics=["all"])
    keys = [key for key in METRICS if key in stored.metrics]
    predicted = torch.tensor(np.stack([*maps.values()]))[:, None]
    truth = np.stack([toy[i] for i in maps])
    total = sum(
        harness.score(predicted[at : at + 5], truth[at : at + 5], keys) for at in (0, 5, 10)
    )
    for key in keys:
        assert total.per_image[key] == pytest.approx(stored.run.columns[key], abs=1e-12), key
    assert total["pooled_dice"] == stored.metrics["pooled_dice"].value


def test_logits_two_channels_and_lists_need_no_workspace(workspace):
    truth, predicted = np.stack([*discs().values()]), np.stack([*discs(shift=2).values()])
    logits = torch.tensor(predicted * 8.0 - 4, requires_grad=True)
    forms = [
        harness.score(logits.bfloat16(), torch.tensor(truth).long(), activation="sigmoid"),
        harness.score(torch.stack([-logits, logits], 1), truth * 255, activation="softmax"),
        harness.score(list(predicted), list(truth[..., None].astype(float))),
    ]
    for scores in forms:
        assert scores.to_dict("val/")["val/dice"] == pytest.approx(
            mean_dice(discs(), discs(shift=2))
        )
    assert (len(forms[0].to_pandas()), list(workspace.iterdir())) == (12, [])


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda x: x * 8.0 - 4, {}, "For logits"),
        (lambda x: x * 1.0, {"activation": "sigmoid"}, "already"),
        (lambda x: x * 0.6, {"activation": "sigmoid"}, "already"),
        (lambda x: np.stack([-1.0 * x, x], 1), {"activation": "sigmoid"}, "Two channels"),
        (lambda x: x * 2, {}, "values from 0 to 2"),
        (lambda x: x * np.nan, {}, "nan"),
        (lambda x: x[1:], {}, "11 predictions for 12"),
        (lambda x: x.transpose(0, 2, 1), {}, "transposed"),
        (lambda x: x, {"metrics": "dise"}, "Did you mean"),
        (lambda x: x, {"metrics": "mae"}, "needs probabilities"),
    ],
)
def test_what_would_be_misread_is_refused(change, options, cause):
    truth = np.stack([*discs().values()])
    with pytest.raises(harness.HarnessError, match=cause):
        harness.score(change(truth), truth, **options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x / 255, "divided by 255"),
        (lambda x: np.where(np.arange(56) == 0, 255, x), "labels 0, 1, 255"),
        (lambda x: x[0, ..., None], "40 images"),
        (lambda x: np.stack([~x[0], x[0]]), "2 images"),
        (lambda x: x.reshape(12, -1), "1 image of"),
    ],
)
def test_a_truth_that_would_be_misread_is_refused(change, cause):
    truth = change(np.stack([*discs().values()]))
    with pytest.raises(harness.HarnessError, match=cause):
        harness.score(truth > 0, truth)


@pytest.mark.parametrize("probabilities", [np.linspace(0.1, 0.8, 10)[:, None], [[0.3, 0.7]]])
def test_a_classifiers_probabilities_are_not_squashed_again(probabilities):
    cases, count = np.shape(probabilities)
    options = {"classes": ["a", "b"][:count], "activation": "sigmoid"}
    with pytest.raises(harness.HarnessError, match="already"):
        harness.score(probabilities, np.zeros(cases), **options)


def test_classifiers_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=60)
    logits = rng.normal(size=(60, 3)) + np.eye(3)[labels]
    options = {"classes": ["a", "b", "c"], "activation": "softmax"}
    total = sum(
        harness.score(logits[at : at + 4], labels[at : at + 4], **options) for at in range(0, 60, 4)
    )
    assert total["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(labels, logits.argmax(1))
    )
    binary = harness.score(logits[:, 0], labels == 0, classes=["a"], activation="sigmoid")
    assert binary["auc"] == pytest.approx(roc_auc_score(labels == 0, logits[:, 0]))


def test_an_unstored_quiet_evaluation_leaves_nothing(toy, workspace, capsys):
    results = harness.evaluate(lambda image: image[..., 0] < 125, "toy", store=False, quiet=True)
    assert results.to_dict()["dice"] == 1
    assert not (workspace / "runs").exists() and not (workspace / "results.duckdb").exists()
    assert capsys.readouterr() == ("", "")


def test_every_result_is_a_data_frame_and_shows_in_a_notebook(toy, tmp_path):
    results = harness.evaluate(write_masks(tmp_path / "a", discs(shift=1)), "toy", title="<b>A</b>")
    verdict = harness.compare("shipped/fednet", "shipped/unet-retrained", "polyp")
    every = [results, results[0], harness.board("toy"), harness.board("polyp"), verdict]
    for each in [*every, harness.report(tmp_path / "report", "toy")]:
        assert len(each.to_pandas()) and "<table" in each._repr_html_()
        assert "<b>" not in each._repr_html_()
    assert all(type(value) is float for each in every for value in each.to_dict().values())
    assert every[2].to_pandas().loc[0, "dice"] == results.to_dict()["dice"]
    assert verdict.to_pandas().loc[0, "p"] == verdict.to_dict()["p"] == verdict.p


def test_choosing_a_checkpoint_spends_no_try(run, tmp_path, workspace):
    code = "def predict(image, weights): return image[..., 0] < float(weights.read_text())"
    folder = write_model(tmp_path / "net", code, top='trained_on = "demo/train"')
    paths = [tmp_path / f"epoch-{level}.pt" for level in (120, 160, 140)]
    for path in paths:
        path.write_text(path.stem[-3:])
    cases = harness.cases("demo", "val")
    due = {
        str(path): harness.score(
            [case.read_image()[..., 0] < float(path.read_text()) for case in cases],
            [case.read_mask() for case in cases],
        )["dice"]
        for path in paths
    }
    ranked = run("choose", folder, *paths, "-b", "demo", "--json").json
    assert {row["submission"]: row["mean"] for row in ranked} == pytest.approx(due)
    assert ranked[0]["submission"] == max(due, key=due.get)
    assert not (workspace / "results.duckdb").exists()
