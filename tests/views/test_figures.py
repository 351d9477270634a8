"""Figures and overlays hold the numbers that they claim to."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from harness.analysis import cases
from harness.analysis.board import board
from harness.analysis.compare import compare
from harness.analysis.curves import class_curve, confusion, pixel_curve
from harness.analysis.entries import Leak
from harness.analysis.ranking import cliques
from harness.analysis.stability import rank_stability
from harness.metrics.mask import Mask
from harness.views import overlays
from harness.views.figures import boards, curves, entries, pairs
from harness.views.headlines import who_leads
from tests.analysis.builders import classifier, results, scores, segmenter


@pytest.fixture(scope="module")
def field():
    """a and b are level, c is behind, and d is leaked."""
    return results(
        segmenter("a", scores(1, 0.801), provenance={"parameters": 100}),
        segmenter("b", scores(2, 0.8), provenance={"parameters": 1000}),
        segmenter("c", scores(3, 0.7), provenance={"parameters": 10}),
        segmenter("d", scores(4, 0.9), leak=Leak(1, ["case0"])),
    )


def test_the_interval_plot_shows_the_board(field):
    ranked = board(field)
    *standings, links = boards.interval_plot(ranked, links=True).data
    names = ["Best", "Not significantly worse", "Significantly worse", "Leaked, not ranked"]
    assert [(trace.name, *trace.y) for trace in standings] == list(
        zip(names, range(4), strict=True)
    )
    for trace, row in zip(standings, ranked, strict=True):
        ends = trace.x[0] - trace.error_x.arrayminus[0], trace.x[0] + trace.error_x.array[0]
        assert np.divide(ends, 100) == pytest.approx(row.summaries["dice"].ci)
    assert links.y == (-0.2, 1.2, None)
    dice = f"{100 * scores(1, 0.801).mean():.2f}"
    assert who_leads(ranked) == f"a leads: its Dice is {dice} %. Not significantly worse: b."


@pytest.mark.parametrize(("metric", "gap"), [("dice", "+10.10"), ("hd95", "-5.05")])
def test_the_matrix_respects_the_direction(field, metric, gap):
    cells = boards.pairs_matrix(board(field, metric)).data[0]
    np.testing.assert_array_equal(cells.z, [[np.nan, 0, 1], [0, np.nan, 1], [-1, -1, np.nan]])
    assert cells.text[0][2] == gap


def test_ranks_that_do_not_fit_share_the_last_column(field):
    drawn = boards.stability_plot(rank_stability(board(field)), most=2)
    assert drawn.layout.xaxis.ticktext == ("1", "2+")
    assert drawn.data[0].z.sum(axis=1) == pytest.approx([1, 1])


def test_the_cost_plot_marks_what_nothing_cheaper_beats(field):
    figure = boards.cost_plot(board(field), "parameters")
    unbeaten = [figure.layout.yaxis.ticktext[place] for place in figure.data[0].y]
    assert [label.partition(": ")[2] for label in unbeaten] == ["10", "100"]


@pytest.mark.parametrize("key", ["dice", "hd95"])
def test_paired_figures_count_wins_as_the_verdict_does(field, key):
    verdict, (a, b) = compare(field, "a", "b", key), field.entries[:2]
    points = pairs.paired_scatter(field.cohort, a, b, verdict.metric).data
    assert [len(trace.x) for trace in points] == [verdict.wins, verdict.losses, verdict.ties]
    bars = pairs.differences_plot(a, b, verdict.metric).data
    assert [trace.y.sum() for trace in bars] == [verdict.wins, verdict.losses]


def test_the_forest_shows_each_difference(field):
    [trace] = pairs.forest_plot(compare(field, "c", "a").secondary[1:], "c", "a").data
    assert (trace.name, *trace.x) == ("a is better", pytest.approx(5.05))


def test_names_are_not_read_as_markup():
    name = '<a href="x">a</a>'
    pair = results(segmenter(name, scores(1, 0.8)), segmenter("b", scores(2, 0.7)))
    ranked, (a, b) = board(pair), pair.entries
    for drawn in (
        boards.interval_plot(ranked),
        boards.pairs_matrix(ranked),
        boards.stability_plot(rank_stability(ranked)),
        pairs.paired_scatter(pair.cohort, a, b, ranked.metric),
        pairs.differences_plot(a, b, ranked.metric),
        pairs.forest_plot(compare(pair, name, "b").secondary, name, "b"),
        pairs.seeds_plot([a, b], ranked.metric),
        curves.roc_plot({name: [pixel_curve(np.ones((1, 2, 256)))]}),
        entries.confusion_plot(np.eye(2), [name, "other"]),
    ):
        assert "<a " not in str(drawn.to_dict())
        assert "&lt;a " in str(drawn.to_dict())


@given(st.lists(st.booleans(), min_size=36, max_size=36))
def test_cliques_are_the_longest_stretches_without_a_significant_pair(flips):
    upper = np.triu(np.reshape(flips, (6, 6)), 1)
    apart = upper | upper.T
    clean = [(i, j) for j in range(6) for i in range(j) if not apart[i : j + 1, i : j + 1].any()]
    longest = [(i, j) for i, j in clean if (i - 1, j) not in clean and (i, j + 1) not in clean]
    assert cliques(np.where(apart, 0.01, 1.0)) == sorted(longest)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 10)), max_size=30))
def test_class_curves_and_confusion_equal_scikit_learn(extra):
    labels, tenths = np.array([(True, 7), (False, 5), *extra]).T
    [run] = classifier("a", {"x": labels}, {"x": tenths / 10}).runs
    curve = class_curve(run, "x")
    fpr, recall, _ = sk.roc_curve(labels, tenths, drop_intermediate=False)
    np.testing.assert_allclose([curve.fpr, curve.recall], [fpr, recall])
    np.testing.assert_allclose(
        curve.precision[:0:-1], sk.precision_recall_curve(labels, tenths)[0][:-1]
    )
    expected = sk.confusion_matrix(labels, tenths > 5, labels=[1, 0])
    np.testing.assert_array_equal(confusion([run], "x"), expected)


def test_one_class_has_no_curve():
    assert class_curve(classifier("a", {"x": [1, 1]}, {"x": [0.2, 0.9]}).runs[0], "x") is None


def test_the_pixel_curve_weighs_images_alike():
    rng, sizes = np.random.default_rng(0), (50, 4000)
    truth = [rng.random(size) < 0.3 for size in sizes]
    soft = [rng.integers(0, 200, len(lesion)) + 55 * lesion for lesion in truth]
    histograms = [
        [np.bincount(values[among], minlength=256) for among in (~lesion, lesion)]
        for lesion, values in zip(truth, soft, strict=True)
    ]
    curve = pixel_curve(np.array(histograms))
    pixels = np.concatenate(truth), np.concatenate(soft)
    weights = np.repeat(np.divide(1, sizes), sizes)
    area = sk.roc_auc_score(*pixels, sample_weight=weights)
    assert np.trapezoid(curve.recall, curve.fpr) == pytest.approx(area)
    precision = sk.average_precision_score(*pixels, sample_weight=weights)
    assert np.diff(curve.recall) @ curve.precision[1:] == pytest.approx(precision)


@pytest.mark.parametrize("key", ["dice", "hd95"])
def test_the_hardest_image_is_where_the_best_entry_is_worst(key):
    a, b = segmenter("a", [0.1, 0.5, 0.9, 0.7]), segmenter("b", [0.8, 0.4, 0.6, 0.7])
    metric = results(a, b).metric(key)
    best, who = cases.best_of([a, b], metric)
    assert cases.worst_first(best, metric).tolist() == [1, 3, 0, 2]
    assert who.tolist() == [1, 0, 0, 0]
    assert [won.tolist() for won in cases.differing_most(a, b, metric)] == [[2, 1], [0]]


def test_a_classifier_is_judged_by_its_worst_class():
    entry = classifier("a", {"x": [1, 0], "y": [0, 0]}, {"x": [0.9, 0.4], "y": [0.3, 0.2]})
    assert cases.case_scores(entry, results(entry).metric()) == pytest.approx([0.3, 0.4])


@pytest.mark.parametrize("photograph", [None, np.full((1000, 2000, 3), 120, np.uint8)])
def test_overlays_colour_the_right_places(photograph):
    truth, predicted = np.zeros((2, 1000, 2000), bool)
    truth[200:800, 400:1200] = predicted[200:800, 800:1600] = True
    layers = overlays.shrink(photograph, *map(Mask.from_array, (truth, predicted)), side_px=200)

    outlined, errors = layers.contours(), layers.errors()
    assert outlined.shape == errors.shape == (100, 200, 3)
    assert tuple(outlined[50, 40]) == overlays.TRUTH
    assert tuple(outlined[50, 159]) == overlays.PREDICTION
    assert tuple(outlined[50, 60]) == tuple(layers.plain()[50, 60])
    for column, meaning in ((60, "false negative"), (100, "found"), (140, "false positive")):
        gaps = {
            k: np.abs(errors[50, column] - np.array(c)).sum() for k, c in overlays.ERROR_KEY.items()
        }
        assert min(gaps, key=gaps.get) == meaning
