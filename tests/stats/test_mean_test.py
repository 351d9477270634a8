import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.power import TTestPower

from harness.stats.mean_test import Estimate, difference, mean
from harness.stats.sides import from_bootstrap, from_cases

A = np.array(
    [[0.90, 0.80, 0.70, 0.95, 0.60], [0.92, 0.83, 0.69, 0.96, 0.66], [0.88, 0.78, 0.72, 0.93, 0.59]]
)
B = np.array([[0.85, 0.79, 0.60, 0.94, 0.50], [0.89, 0.80, 0.66, 0.95, 0.57]])


def paired(a, b, patients=None):
    return difference(from_cases(a, patients), from_cases(b, patients))


def test_worked_example():
    result = paired(A, B)
    assert (result.value, result.se, result.df, result.p) == pytest.approx(
        (0.039, 0.0256125, 2.97017, 0.226095), rel=2e-6
    )


def test_single_runs_are_scipys_t_tests():
    a, b = np.random.default_rng(0).beta(5, 1, (2, 1, 80))
    for ours, theirs in (
        (paired(a, b), stats.ttest_rel(a[0], b[0])),
        (mean(from_cases(a)), stats.ttest_1samp(a[0], 0)),
    ):
        assert (ours.p, ours.df) == pytest.approx((theirs.pvalue, theirs.df))
        assert ours.interval() == pytest.approx(tuple(theirs.confidence_interval()))
        assert ours.interval(0.9) == pytest.approx(tuple(theirs.confidence_interval(0.9)))


def test_seeds_that_only_shift_scores_give_welchs_test():
    images = np.linspace(0.5, 0.9, 30)
    shifts_a, shifts_b = np.array([0.01, 0.03, 0.04]), np.array([0.0, -0.02, 0.01, 0.005])
    ours = paired(images + shifts_a[:, None], images + shifts_b[:, None])
    welch = stats.ttest_ind(shifts_a, shifts_b, equal_var=False)
    assert (ours.p, ours.df) == pytest.approx((welch.pvalue, welch.df))


def test_one_run_borrows_the_noise_of_three_but_not_of_two():
    images, shifts = np.linspace(0.5, 0.9, 30), np.array([0.01, 0.03, 0.04])
    ours = paired(images[None], images + shifts[:, None])
    pooled = stats.ttest_ind([0.0], shifts)
    assert (ours.p, ours.df) == pytest.approx((pooled.pvalue, 2))
    two = paired(images[None], images + shifts[:2, None])
    assert (two.se, two.df) == pytest.approx((0.01, 1))


def test_one_run_borrows_the_residual_too():
    many = np.random.default_rng(0).random((3, 40))
    one = np.random.default_rng(1).random((1, 40)) * 3
    residuals = many - many.mean(0) - many.mean(1, keepdims=True) + many.mean()
    r, s = (residuals**2).sum() / (2 * 39) / (3 * 40), many.mean(1).var(ddof=1) / 3
    image = (one[0] - many.mean(0)).var(ddof=1) / 40 - 4 * r
    assert paired(one, many).se == pytest.approx(np.sqrt(image + 4 * s))


def test_no_variance():
    images = np.linspace(0.5, 0.9, 12)[None]
    assert paired(images, images).p == 1
    shifted = paired(images + 0.05, images)
    assert shifted.p == 2.0**-11
    assert shifted.interval() == pytest.approx((0.05, 0.05))


def test_variance_lost_to_the_residual_falls_back_to_the_paired_t_test():
    wobble = np.tile([0.2, -0.2], 10)
    base = np.linspace(0.5, 0.52, 20)
    a, b = np.stack([base + wobble, base - wobble]), np.full((2, 20), 0.509)
    assert paired(a, b).p == pytest.approx(stats.ttest_rel(base, b[0]).pvalue)


def test_equal_patients_are_a_t_test_on_patient_means():
    a, b = np.random.default_rng(0).random((2, 1, 60))
    ours = paired(a, b, [f"p{i % 15}" for i in range(60)])
    theirs = stats.ttest_rel(a.reshape(4, 15).mean(0), b.reshape(4, 15).mean(0))
    assert (ours.p, ours.df) == pytest.approx((theirs.pvalue, 14))


def test_unequal_patients_get_the_leave_one_patient_out_error():
    sizes = np.array([1, 1, 2, 2, 3, 3, 4, 5, 9, 30])
    patients = np.repeat(np.arange(10), sizes)
    scores = np.random.default_rng(0).random(60)
    left_out = [OLS(scores[patients != g], np.ones(60 - m)).fit() for g, m in enumerate(sizes)]
    ours = mean(from_cases(scores[None], patients))
    assert ours.value == pytest.approx(scores.mean())
    assert ours.se == pytest.approx(3 * np.std([fit.params[0] for fit in left_out]))
    assert ours.df == pytest.approx(60**2 / (sizes**2).sum() - 1)


def test_a_bootstrap_of_a_mean_finds_the_same_variances():
    rng = np.random.default_rng(0)
    scores = rng.random(50) + rng.normal(0, 0.2, (3, 50))
    drawn = scores[:, rng.integers(50, size=(20_000, 50))].mean(axis=2)
    exact, resampled = from_cases(scores), from_bootstrap(scores.mean(axis=1), drawn, 50)
    assert resampled.parts[0].residual_variance == pytest.approx(
        exact.parts[0].residual_variance, rel=0.03
    )
    assert mean(resampled).se == pytest.approx(mean(exact).se, rel=0.02)


@pytest.mark.parametrize("n", [2, 3, 10, 600])
def test_the_detectable_difference_has_80_percent_power(n):
    effect = Estimate(0, 1 / np.sqrt(n), n - 1, 1).detectable()
    assert TTestPower().power(effect, n, 0.05, alternative="larger") > 0.8
    assert TTestPower().power(effect, n, 0.025, alternative="larger") == pytest.approx(0.8)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 4), st.floats(0, 0.2), st.booleans())
def test_interval_and_p_agree_whichever_side_comes_first(seed, seeds_a, seeds_b, gain, clustered):
    rng = np.random.default_rng(seed)
    a, b = rng.random((seeds_a, 40)) + gain, rng.random((seeds_b, 40))
    patients = rng.integers(15, size=40) if clustered else None
    forward, backward = paired(a, b, patients), paired(b, a, patients)
    low, high = forward.interval()
    assert (forward.p < 0.05) == (low > 0 or high < 0)
    assert (backward.p, *backward.interval()) == pytest.approx((forward.p, -high, -low))
