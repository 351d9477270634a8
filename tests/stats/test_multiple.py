from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from harness.stats import multiple
from harness.stats.bootstrap import competition_ranks, rank_shares
from harness.stats.sides import from_cases


def test_holm_by_hand():
    assert multiple.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert multiple.holm([0.04]).tolist() == [0.04]
    p = np.array([[1, 0.04, 0.01], [0.04, 1, 0.03], [0.01, 0.03, 1]])
    assert multiple.holm_pairs(p)[2] == pytest.approx([0.03, 0.06, 1])


def test_single_runs_get_paired_t_tests():
    scores = np.random.default_rng(0).beta(5, 1, (6, 50))
    p = multiple.all_pairs([from_cases(row[None]) for row in scores])
    for i, j in combinations(range(6), 2):
        assert p[i, j] == p[j, i] == pytest.approx(stats.ttest_rel(scores[i], scores[j]).pvalue)


def test_seed_variance_is_pooled():
    rng, n = np.random.default_rng(0), 50
    entries = [rng.random(n) + rng.normal(0, 0.05, (k, n + 1))[:, 1:] for k in (1, 2, 3, 5)]
    entries = [x + rng.normal(0, 0.03, (len(x), 1)) for x in entries]
    pooled_df = 1 + 2 + 4
    pooled = sum(((x.mean(1) - x.mean()) ** 2).sum() for x in entries) / pooled_df

    def terms(x):
        k = len(x)
        if k == 1:
            return pooled, 0
        residuals = x - x.mean(0) - x.mean(1, keepdims=True) + x.mean()
        own = x.mean(1).var(ddof=1) / k
        return max(own, pooled / k), (residuals**2).sum() / ((k - 1) * (n - 1) * k * n)

    p = multiple.all_pairs([from_cases(x) for x in entries])
    for i, j in combinations(range(4), 2):
        d = entries[i].mean(0) - entries[j].mean(0)
        seed, residual = np.add(terms(entries[i]), terms(entries[j]))
        image = max(d.var(ddof=1) / n - residual, 0)
        df = (image + seed) ** 2 / (image**2 / (n - 1) + seed**2 / pooled_df)
        assert p[i, j] == pytest.approx(2 * stats.t.sf(abs(d.mean()) / np.sqrt(image + seed), df))


def test_pairs_without_variance():
    row = np.random.default_rng(0).random((1, 12))
    p = multiple.all_pairs([from_cases(x) for x in (row, row, row + 0.1)])
    assert p[0].tolist() == [1, 1, 2.0**-11]


def test_few_differences_are_found_wherever_they_lie():
    scores = np.zeros((3, 100))
    scores[1, -5:] = scores[2, -6:] = 1
    assert multiple.differ_enough(scores)[0].tolist() == [False, False, True]


def test_ranks_and_their_ranges():
    assert competition_ranks(np.array([0.5, 0.9, 0.5, 0.1])).tolist() == [2, 1, 2, 4]
    beats = np.zeros((3, 3), bool)
    beats[0, 2] = True
    assert multiple.rank_ranges(beats).tolist() == [[1, 2], [1, 3], [2, 3]]


def test_rank_shares_resample_seeds():
    # The mean of two seeds drawn from (0, 1) passes 0.75 only when both draws are 1.
    uneven, steady = np.tile([[0.0], [1.0]], 4000), np.full((1, 4000), 0.75)
    expected = np.array([[0.25, 0.75], [0.75, 0.25]])
    assert rank_shares([uneven, steady]) == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("count", [1, 2, 7, 300])
def test_holm_equals_statsmodels(count):
    p = (np.random.default_rng(count).random(count) ** 6).round(4)  # with ties
    assert multiple.holm(p) == pytest.approx(multipletests(p, method="holm")[1], abs=1e-15)
