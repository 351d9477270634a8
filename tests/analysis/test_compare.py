import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from harness.analysis.compare import compare
from harness.analysis.entries import Leak
from harness.analysis.pair_test import pair_test
from harness.core.errors import HarnessError
from harness.tasks.conventions import conventions
from tests.analysis.builders import classifier, classifiers, ids, results, scores, segmenter


def pair(gain, n=200, seeds=(1, 1), **fields):
    a, b = scores(1, 0.8 + gain, n, seeds[0]), scores(2, 0.8, n, seeds[1])
    return results(segmenter("a", a), segmenter("b", b), **fields)


def with_leak(made, leak):
    return replace(made, entries=[replace(made.entries[0], leak=leak), made.entries[1]])


def test_a_verdict_on_single_runs_is_the_paired_t_test():
    made = pair(0.008)
    a, b = (entry.matrix("dice")[0] for entry in made.entries)
    verdict, expected = compare(made, "a", "b"), stats.ttest_rel(a, b)
    shown = verdict.to_json()
    assert shown["difference"] == pytest.approx(0.008)
    assert shown["ci"] == pytest.approx(list(expected.confidence_interval()))
    assert shown["p"] == pytest.approx(expected.pvalue)
    assert shown["wilcoxon_p"] == pytest.approx(stats.wilcoxon(a, b).pvalue)
    assert (shown["wins"], shown["ties"], shown["losses"]) == ((a > b).sum(), 0, (a < b).sum())
    assert (shown["metric"], shown["seeds"], shown["verdict"]) == ("dice", [1, 1], "better")
    assert str(verdict).startswith("a is better than b on toy: Dice +0.80 points (95 % interval +")
    assert compare(made, "b", "a").verdict == "worse"


def test_the_verdict_follows_the_metrics_direction():
    verdict = compare(pair(0.02), "a", "b", "hd95")
    assert (verdict.verdict, verdict.difference) == ("better", pytest.approx(-0.01))
    assert verdict.wins > verdict.losses
    assert "approximate" in verdict.sentence


@pytest.mark.parametrize(
    ("seeds", "scope"),
    [((1, 1), "weights"), ((2, 1), "weights"), ((1, 3), "method"), ((2, 2), "method")],
)
def test_scope(seeds, scope):
    verdict = compare(pair(0.02, seeds=seeds), "a", "b")
    assert verdict.scope == scope
    assert ("Training noise was not measured" in verdict.sentence) == (scope == "weights")


def test_a_gain_smaller_than_training_noise_is_inconclusive():
    luck = np.array([[0.03], [0], [-0.03]])
    a, b = scores(1, 0.81, seeds=3) + luck, scores(2, 0.8, seeds=3) + luck
    verdict = compare(results(segmenter("a", a), segmenter("b", b)), "a", "b")
    assert stats.ttest_rel(a.mean(0), b.mean(0)).pvalue < 0.001
    assert verdict.verdict == "inconclusive"
    assert "does not show that they are equal" in verdict.sentence


def test_repeating_a_patients_image_adds_no_evidence():
    once = pair(0.01, n=20)
    repeated = [segmenter(e.name, np.tile(e.matrix("dice"), 10)) for e in once.entries]
    verdict = compare(results(*repeated, patients=ids(20) * 10), "a", "b")
    assert verdict.p == pytest.approx(compare(once, "a", "b").p)


def test_one_dominant_patient_allows_no_test():
    verdict = compare(pair(0.05, patients=["p"] * 190 + ids(10)), "a", "b")
    assert (verdict.verdict, verdict.p) == ("inconclusive", None)
    assert "one patient has most of the images" in verdict.sentence


@pytest.mark.parametrize(
    ("gain", "n", "margin", "outcome", "words"),
    [
        (0, 200, 0.01, "equivalent", "within ±1.00 points"),
        (0, 200, 0.001, "inconclusive", "cannot tell"),
        (0.01, 200, 0.03, "better", "but within the margin"),
        (0, 99, 0.05, "inconclusive", "cannot show equivalence"),
    ],
)
def test_margin(gain, n, margin, outcome, words):
    verdict = compare(pair(gain, n), "a", "b", margin=margin)
    assert verdict.verdict == outcome
    assert words in verdict.sentence


@pytest.mark.parametrize("margin", [0, -0.01, 1, float("nan")])
def test_a_senseless_margin_is_refused(margin):
    with pytest.raises(HarnessError, match=r"0\.01 is one point"):
        compare(pair(0), "a", "b", margin=margin)


def test_subgroups_are_adjusted_over_those_that_can_be_tested():
    made = pair(0.006, groups={"size": ["big"] * 100 + ["mid"] * 98 + ["tiny"] * 2})
    a, b = (entry.matrix("dice")[0] for entry in made.entries)
    raw = [stats.ttest_rel(a[part], b[part]).pvalue for part in (slice(100), slice(100, 198))]
    big, mid, tiny = compare(made, "a", "b", by="size").subgroups
    assert [big.p_adjusted, mid.p_adjusted] == pytest.approx(multipletests(raw, method="holm")[1])
    assert (tiny.subgroup, tiny.n, tiny.p, tiny.verdict) == ("tiny", 2, None, "inconclusive")
    assert tiny.difference == pytest.approx((a - b)[198:].mean())
    with pytest.raises(HarnessError, match="Choose from: size"):
        compare(made, "a", "b", by="diagnosis")


def test_secondary_metrics_follow_the_adjusted_p():
    rows = compare(pair(0.0062), "a", "b").secondary
    assert [row.metric.key for row in rows] == ["jaccard", "hd95"]
    assert all(row.p < 0.05 < row.p_adjusted and row.verdict == "inconclusive" for row in rows)


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ([0.9], [0.1], "only 1 image"),
        ([0.9] * 9, [0.1] * 9, "only 9 images"),
        (scores(1, 0.8), scores(1, 0.8), "identical on every image"),
        ([0.9] * 5 + [0.5] * 200, [0.1] * 5 + [0.5] * 200, "differ on only 5 images"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_too_little_data_gets_a_plain_statement(a, b, words):
    verdict = compare(results(segmenter("a", a), segmenter("b", b)), "a", "b", margin=0.5)
    assert (verdict.verdict, verdict.ci) == ("inconclusive", None)
    assert verdict.difference == pytest.approx(np.mean(a) - np.mean(b))
    assert "too few to test" in verdict.sentence
    assert words in verdict.sentence
    json.dumps(verdict.to_json(), allow_nan=False)


@pytest.mark.parametrize("gain", [0.05, -0.05])
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_leaked_entry_is_compared_only_on_what_it_has_not_seen(gain, order):
    made = with_leak(pair(gain), Leak(50, ids(50)))
    verdict = compare(made, *order, margin=0.5)
    assert (verdict.verdict, verdict.p, verdict.secondary) == ("inconclusive", None, [])
    first, second = (made.entry(name).matrix("dice")[0, 50:] for name in order)
    assert verdict.unseen.difference == pytest.approx((first - second).mean())
    assert verdict.unseen.p == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert "150 unseen images" in verdict.sentence


def test_two_leaks_leave_what_neither_has_seen():
    a = segmenter("a", scores(1, 0.8), Leak(50, ids(50)))
    b = segmenter("b", scores(2, 0.8), Leak(30, ids(70)[40:]))
    assert compare(results(a, b), "a", "b").unseen.n == 130


@pytest.mark.parametrize(
    ("leak", "words"),
    [(Leak(50, None, "Import it."), "not known"), (Leak(200, ids(200)), "No unseen image")],
)
def test_a_leak_without_a_known_remainder(leak, words):
    verdict = compare(with_leak(pair(0.05), leak), "a", "b")
    assert (verdict.verdict, verdict.unseen) == ("inconclusive", None)
    assert verdict.leaked == (leak.count, 0)
    assert words in verdict.sentence


def test_undeclared_training_data_and_synthetic_benchmarks_are_said():
    verdict = compare(with_leak(pair(0.05, synthetic=True), None), "a", "b")
    assert verdict.verdict == "better"
    assert "training data of a is undeclared" in verdict.sentence
    assert "toy (synthetic)" in verdict.sentence


def test_a_pair_that_only_the_board_cannot_separate_says_both():
    made = pair(0.008)
    crowd = [segmenter(f"c{i}", scores(10 + i, 0.8)) for i in range(20)]
    assert compare(made, "a", "b").notes == []
    verdict = compare(results(*made.entries, *crowd), "a", "b")
    assert verdict.verdict == "better"
    assert "significant alone but not on the board" in verdict.notes[0]


def test_conventions_and_a_winner_that_depends_on_them():
    area = np.array([10.0, 1000])
    a, b = segmenter("a", [0.9, 0.7], area=area), segmenter("b", [0.5, 0.8], area=area)
    assert conventions(a.runs) == pytest.approx(
        {
            "per_image": 0.8,
            "pooled": 709 / 1010,
            "resized_256": 0.8,
            "two_class": (0.8 + (8.9 + 8.7) / 18) / 2,
        }
    )
    assert conventions(a.runs, "jaccard")["pooled"] == pytest.approx(709 / 1311)
    (note,) = compare(results(a, b), "a", "b").notes
    assert "a has the higher Dice" in note
    assert "b has with pixels pooled" in note


def test_empty_masks_are_counted():
    made = pair(0)
    columns = made.entries[1].runs[0].columns
    columns["tp"][:3] = columns["fp"][:3] = 0
    assert compare(made, "a", "b", "hd95").empty_masks == (0, 3)


def test_a_missing_or_outdated_metric_says_what_to_run():
    made = pair(0)
    with pytest.raises(HarnessError, match="a has no mae"):
        compare(made, "a", "b", "mae")
    made.entries[1].runs[0].metric_versions["dice"] = 0
    with pytest.raises(HarnessError, match=r"b was scored by another version.*harness rescore"):
        compare(made, "a", "b")


@pytest.mark.parametrize("key", ["accuracy", "sensitivity", "specificity"])
def test_single_classifier_runs_get_mcnemar(key):
    made = classifiers(skills=(1.5, 1))
    y = made.entries[0].matrix("label_x")[0] == 1
    among = {"accuracy": y | ~y, "sensitivity": y, "specificity": ~y}[key]
    a, b = (((e.matrix("probability_x")[0] > 0.5) == y)[among] for e in made.entries)
    verdict = compare(made, "a", "b", key)
    assert verdict.difference == pytest.approx(a.mean() - b.mean())
    assert verdict.p == pytest.approx(mcnemar([[0, (a > b).sum()], [(a < b).sum(), 0]]).pvalue)


def test_average_precision_agrees_with_scipys_paired_bootstrap():
    made = classifiers()
    y = made.entries[0].matrix("label_x")[0]
    a, b = (entry.matrix("probability_x")[0] for entry in made.entries)

    def gap(y, a, b):
        return average_precision_score(y, a) - average_precision_score(y, b)

    theirs = stats.bootstrap(
        (y, a, b), gap, paired=True, n_resamples=400, method="percentile", random_state=1
    )
    verdict = compare(made, "a", "b", "ap")
    assert verdict.difference == pytest.approx(gap(y, a, b))
    assert verdict.se == pytest.approx(theirs.standard_error, rel=0.12)
    assert verdict.to_json() == compare(made, "a", "b", "ap").to_json()


@pytest.mark.parametrize("patients", [None, [f"p{i // 3}" for i in range(120)]])
@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.filterwarnings("error")
def test_every_classification_metric_tests_the_difference_of_its_values(seeds, patients):
    made = classifiers(120, seeds, classes=("x", "y"), patients=patients)
    for key, metric in made.metrics.items():
        if not key.endswith("_y"):
            a, b = (np.mean([metric.value(run.columns) for run in e.runs]) for e in made.entries)
            test = pair_test(made.cohort, *made.entries, metric)
            assert test.difference == pytest.approx(a - b), key
            assert (test.p < 0.05) == (test.ci[0] > 0 or test.ci[1] < 0), key


@pytest.mark.parametrize(("positives", "words"), [(0, "one class only"), (1, "only 1 case")])
@pytest.mark.filterwarnings("error")
def test_a_class_that_is_missing_or_nearly_so(positives, words):
    rng, y = np.random.default_rng(0), {"x": np.arange(50) < positives}
    made = results(*(classifier(name, y, {"x": rng.random(50)}) for name in "ab"))
    assert words in compare(made, "a", "b").sentence
    for key in made.metrics:
        verdict = compare(made, "a", "b", key)
        assert verdict.verdict == "inconclusive"
        json.dumps(verdict.to_json(), allow_nan=False)


def test_a_rare_class_cannot_show_equivalence():
    made = classifiers(n=120, skills=(2.0, 2.0))
    assert compare(made, "a", "b", margin=0.5).verdict == "equivalent"
    for entry in made.entries:
        entry.runs[0].columns["label_x"] = (np.arange(120) < 8).astype(float)
    assert compare(made, "a", "b", margin=0.9).verdict != "equivalent"


def test_sensitivity_needs_no_negative_case():
    labels, rng = {"x": np.ones(60, bool)}, np.random.default_rng(0)
    made = results(*(classifier(name, labels, {"x": rng.random(60)}) for name in "ab"))
    assert compare(made, "a", "b", "sensitivity_x").test == "exact McNemar test"
