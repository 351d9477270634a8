import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.contingency_tables import mcnemar

from harness.stats import binomial, bootstrap, jackknife
from tests.support import write_table


def test_auc_pseudo_values_are_those_of_leaving_each_case_out():
    rng = np.random.default_rng(0)
    y = np.arange(40) < 12
    p = np.round(rng.random(40) + 0.3 * y, 1)
    left_out = np.array([roc_auc_score(np.delete(y, i), np.delete(p, i)) for i in range(40)])
    ours = jackknife.pseudo_values(jackknife.placements(y, p), y, ~y)
    assert ours == pytest.approx(40 * roc_auc_score(y, p) - 39 * left_out)


@pytest.mark.parametrize(("wins", "losses"), [(35, 43), (40, 17), (0, 6), (9, 0), (5, 5), (1, 7)])
def test_mcnemar(wins, losses):
    p = binomial.mcnemar_p(wins, losses)
    assert p == pytest.approx(mcnemar([[0, wins], [losses, 0]], exact=True).pvalue)
    share = stats.binomtest(wins, wins + losses).proportion_ci()
    assert binomial.clopper_pearson(wins, wins + losses) == pytest.approx(tuple(share))
    low, high = binomial.mcnemar_interval(wins, losses, 100)
    assert low <= (wins - losses) / 100 <= high
    assert (p < 0.05) == (low > 0 or high < 0)


@pytest.mark.parametrize(
    ("wins", "losses", "cases"), [(439, 0, 909), (35, 43, 600), (0, 6, 40), (7, 3, 10)]
)
def test_the_mcnemar_interval_is_the_melded_one(wins, losses, cases):
    rng, differing = np.random.default_rng(0), wins + losses

    def beta(a, b):
        return rng.beta(a, b, 400_000) if a and b else float(not b)

    def lower(wins, losses):
        lead = 2 * beta(wins, losses + 1) - 1
        few, many = beta(differing, cases - differing + 1), beta(differing + 1, cases - differing)
        return np.quantile(lead * np.where(lead > 0, few, many), 0.025)

    expected = lower(wins, losses), -lower(losses, wins)
    assert binomial.mcnemar_interval(wins, losses, cases) == pytest.approx(expected, abs=3e-3)


def test_the_mcnemar_interval_covers_a_large_difference():
    drawn = np.random.default_rng(0).multinomial(200, [0.4, 0.01, 0.59], 150)
    intervals = [binomial.mcnemar_interval(wins, losses, 200) for wins, losses, _ in drawn]
    assert np.mean([low < 0.39 < high for low, high in intervals]) >= 0.94


def case_counts(cases, patients=None):
    blocks = bootstrap.resamples(cases, patients)
    return np.vstack([np.transpose([each @ case for case in np.eye(cases)]) for each in blocks])


def test_resamples_repeat_in_blocks_of_any_size_and_keep_patients_together(monkeypatch):
    first = case_counts(7)
    together = case_counts(5, ["b", "a", "b", "c", "b"])
    monkeypatch.setattr(bootstrap, "_BLOCK_VALUES", 100)
    assert (together[:, 0] == together[:, 4]).all()
    assert (together[:, [0, 1, 3]].sum(axis=1) == 3).all()
    assert (case_counts(7) == first).all()
    assert (first.sum(axis=1) == 7).all()


@pytest.mark.parametrize("patients", [1, 3])
def test_a_class_counts_by_its_patients(patients, run, tmp_path):
    of = np.r_[np.arange(30) % patients, 30 + np.arange(450) // 3]
    lines = (f"c{i},p{patient},{int(patient < 30)}" for i, patient in enumerate(of))
    run("data", "add", "c", "--labels", write_table(tmp_path / "l.csv", "id,patient_id,m", lines))
    for skill in (1, 2):
        noise = np.random.default_rng(skill).normal(0, 1, len(of))
        values = 1 / (1 + np.exp(-skill * (of < 30) - noise))
        lines = (f"c{i},{value}" for i, value in enumerate(values))
        run("eval", write_table(tmp_path / f"skill{skill}.csv", "id,m", lines))
    verdict = run("compare", "skill2", "skill1", "--json").json
    if patients == 1:
        assert (verdict["verdict"], verdict["p"]) == ("inconclusive", None)
        assert "a class has only 1 patient" in verdict["sentence"]
    else:
        assert (verdict["df"], verdict["approximate"]) == (2, True)
        assert "so few patients of a class" in verdict["sentence"]
