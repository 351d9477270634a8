import numpy as np
import pytest
from sklearn import metrics as sk

from harness.metrics.classification import metrics
from harness.stats.bootstrap import Counts

METRICS = metrics(["x"])


def columns(labels, probabilities, name="x"):
    return {
        f"label_{name}": np.array(labels, float),
        f"probability_{name}": np.array(probabilities, float),
    }


def specificity_at(y, p, sensitivity):
    fpr, tpr, _ = sk.roc_curve(y, p, drop_intermediate=False)
    return 1 - fpr[np.argmax(tpr >= sensitivity)]


@pytest.mark.parametrize("seed", range(8))
def test_every_metric_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(150) < 50)
    p = np.round(rng.beta(2 + 2 * y, 3), 1 + seed % 3)  # rounding makes ties, some at 0.5
    expected = {
        "auc": sk.roc_auc_score(y, p),
        "ap": sk.average_precision_score(y, p),
        "accuracy": sk.accuracy_score(y, p > 0.5),
        "sensitivity": sk.recall_score(y, p > 0.5),
        "specificity": sk.recall_score(y, p > 0.5, pos_label=0),
        "precision": sk.precision_score(y, p > 0.5),
        "f1": sk.f1_score(y, p > 0.5),
        "brier": sk.brier_score_loss(y, p),
        **{f"specificity_at_{s}": specificity_at(y, p, s / 100) for s in (82, 89, 95)},
    }
    expected |= {f"{key}_x": value for key, value in expected.items()}
    assert {key: m.value(columns(y, p)) for key, m in METRICS.items()} == pytest.approx(expected)


def test_counts_stand_for_repeated_cases():
    rng = np.random.default_rng(0)
    y, p = np.arange(40) < 15, np.round(rng.random(40), 1)
    counts = rng.integers(0, 3, (4, 40))
    for metric in METRICS.values():
        repeated = [metric.value(columns(np.repeat(y, c), np.repeat(p, c))) for c in counts]
        assert metric.resampled(
            columns(y, p), Counts(counts.T, np.arange(len(y)))
        ) == pytest.approx(repeated)


def test_the_plain_key_is_the_mean_over_classes():
    both = columns([1, 0, 0], [0.9, 0.2, 0.1], "a") | columns([0, 1, 0], [0.9, 0.2, 0.1], "b")
    two = metrics(["a", "b"])
    assert [two[key].value(both) for key in ("auc_a", "auc_b", "auc")] == [1, 0.5, 0.75]


@pytest.mark.parametrize(
    ("label", "defined"),
    [
        (0, {"accuracy": 1, "specificity": 1, "brier": 0.125}),
        (1, {"accuracy": 0, "sensitivity": 0, "precision": 0, "f1": 0, "brier": 0.625}),
    ],
)
def test_one_class_only(label, defined):
    run = columns([label, label], [0.0, 0.5])
    values = {m.family: m.value(run) for m in METRICS.values()}
    assert {key: value for key, value in values.items() if value is not None} == defined
