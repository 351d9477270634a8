from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from harness.published.gain import PLAUSIBLE, Gain


def test_with_the_true_correlation_it_is_the_paired_test():
    rng = np.random.default_rng(0)
    a = rng.uniform(0.5, 1, 80)
    b = 0.8 * a + rng.uniform(0, 0.27, 80)
    gain = Gain(a.mean() - b.mean(), (a.std(ddof=1), b.std(ddof=1)), 80)
    assert gain.p(np.corrcoef(a, b)[0, 1]) == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert gain.p(gain.needed) == pytest.approx(0.05)


@pytest.mark.parametrize("difference", [0.0003, 0.001, 0.02])
def test_the_images_needed_give_80_percent_power(difference):
    gain = Gain(difference, (0.15, 0.16), 12)

    def power(n):
        shift = gain.effect_size(PLAUSIBLE[1]) * n**0.5
        low, high = stats.t.interval(0.95, n - 1)
        return stats.nct.sf(high, n - 1, shift) + stats.nct.cdf(low, n - 1, shift)

    assert power(gain.images_needed) == pytest.approx(0.8, abs=0.004)
    assert Gain(0, (0.15, 0.16), 12).images_needed is None


def check(run, means, sds, n=600, *more, status=0):
    return run("audit", "--means", *means, "--sds", *sds, "--n", n, *more, status=status)


@pytest.mark.parametrize(
    ("b", "verdict"), [("86.00", "significant"), ("89.20", "depends"), ("89.90", "not significant")]
)
def test_verdicts_in_either_unit(run, b, verdict):
    percent = check(run, ["90.00", b], ["15.00", "16.00"], 600, "--json").json
    fractions = ["0.9000", f"0.{b.replace('.', '')}"], ["0.1500", "0.1600"]
    assert percent == check(run, *fractions, 600, "--json").json
    assert percent["verdict"] == verdict
    assert percent["difference"] == pytest.approx(0.9 - float(b) / 100)


def test_limits_of_the_answer_are_said(run):
    assert "No correlation would" in check(run, ["90.00", "89.90"], ["10.00", "20.00"]).out
    assert "whatever the correlation" in check(run, ["90.00", "80.00"], ["10.00", "10.00"]).out
    assert "rounding could change" in check(run, ["0.90", "0.89"], ["0.15", "0.15"]).out
    assert "over seeds or folds" in check(run, ["90.00", "89.00"], ["0.30", "0.20"]).out


@pytest.mark.parametrize(
    ("means", "sds", "n", "message"),
    [
        (["90", "0.89"], ["9", "9"], 600, "both as fractions"),
        (["0.90", "0.89"], ["9", "9"], 600, "unit of its mean"),
        (["90", "89"], ["0", "9"], 600, "above 0"),
        (["90", "89"], ["9", "9"], 3, "number of test images"),
    ],
)
def test_mistakes_are_named(run, means, sds, n, message):
    assert message in check(run, means, sds, n, status=2).err


def test_the_plausible_range_is_that_of_real_models(real_results):
    correlations = [
        np.corrcoef(a.matrix(key)[0], b.matrix(key)[0])[0, 1]
        for results in real_results
        for a, b in combinations(results.entries, 2)
        if a.runs[0].origin == b.runs[0].origin == "local"
        for key in ("dice", "jaccard")
    ]
    assert len(correlations) == 2 * 16
    assert (round(min(correlations), 2), round(max(correlations), 2)) == PLAUSIBLE
