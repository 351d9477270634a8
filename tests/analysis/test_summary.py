import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from harness.metrics.summary import Summary, summarise
from tests.analysis.builders import classifier, classifiers, results, scores, segmenter


def summary(entry, key=None) -> Summary:
    made = results(entry)
    return summarise(made.cohort, entry.runs, made.metric(key))


def test_one_run():
    (dice,) = scores(1, 0.8)
    assert summary(segmenter("a", dice)).to_json() == {
        "value": pytest.approx(dice.mean()),
        "sd": pytest.approx(dice.std(ddof=1)),
        "sd_seeds": None,
        "ci": pytest.approx(list(stats.ttest_1samp(dice, 0).confidence_interval())),
        "approximate": False,
    }


def test_seeds_have_their_own_sd_and_widen_the_interval():
    dice = scores(1, 0.8) + np.array([[-0.02], [0], [0.02]])
    one, three = summary(segmenter("a", dice[1])), summary(segmenter("a", dice))
    assert (three.value, three.sd, three.sd_seeds) == pytest.approx((one.value, one.sd, 0.02))
    assert np.ptp(three.ci) > 5 * np.ptp(one.ci)


def test_small_samples():
    few = summary(segmenter("a", [1, 1, 1, 0.5]))
    assert (few.ci[1], few.approximate) == (1, True)
    alone = summary(segmenter("a", [0.7]))
    assert (alone.value, alone.sd, alone.ci) == (0.7, None, None)


def test_an_aucs_interval_is_delongs_on_the_logit_scale():
    entry = classifiers(600).entries[0]
    y, p = entry.matrix("label_x")[0] == 1, entry.matrix("probability_x")[0]
    above, auc = p[y][:, None] > p[~y], roc_auc_score(y, p)
    se = np.sqrt(above.mean(1).var(ddof=1) / y.sum() + above.mean(0).var(ddof=1) / (~y).sum())
    half = stats.t.ppf(0.975, 599) * se / (auc * (1 - auc))
    ours = summary(entry)
    assert ours.value == pytest.approx(auc)
    ends = special.logit(auc) + np.array([-half, half])
    assert ours.ci == pytest.approx(special.expit(ends), abs=1e-4)


def test_a_perfect_classifier_is_not_given_a_certain_interval():
    y = np.arange(60) < 20
    entry = classifier("a", {"x": y}, {"x": y * 0.8 + 0.1})
    assert [(s.value, s.ci) for s in (summary(entry), summary(entry, "ap"))] == [(1, None)] * 2
    assert summary(entry, "sensitivity").ci == pytest.approx((0.025 ** (1 / 20), 1))
