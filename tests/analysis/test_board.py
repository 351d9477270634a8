import json
from dataclasses import replace

import numpy as np
import pytest

from harness.analysis.board import board, standing
from harness.analysis.compare import compare
from harness.analysis.entries import Leak
from harness.analysis.mean_ranks import mean_ranks
from harness.analysis.stability import rank_stability
from harness.core.errors import HarnessError
from tests.analysis.builders import classifier, classifiers, ids, results, scores, segmenter


def field(benchmark="toy", **means):
    entries = [segmenter(name, scores(i, mean)) for i, (name, mean) in enumerate(means.items())]
    return results(*entries, benchmark=benchmark)


@pytest.fixture
def made():
    made = field(weak=0.6, close=0.799, best=0.8)
    made.entries.append(segmenter("leaky", scores(9, 0.9), Leak(50, ids(50))))
    return made


@pytest.mark.parametrize("metric", ["dice", "hd95"])
def test_ranks_and_ranges(made, metric):
    rows = board(made, metric).to_json()
    assert [(r["submission"], r["rank"], r["rank_range"], r["leaked"]) for r in rows] == [
        ("best", 1, [1, 2], 0),
        ("close", 2, [1, 2], 0),
        ("weak", 3, [3, 3], 0),
        ("leaky", None, None, 50),
    ]
    assert set(rows[0]["metrics"]) == {"dice", "jaccard", "hd95", "pooled_dice", "pooled_jaccard"}


def test_a_leaked_entry_is_scored_on_the_unseen_images(made):
    unseen = board(made)[-1].unseen
    assert (unseen.n, unseen.value) == (150, pytest.approx(scores(9, 0.9)[0, 50:].mean()))


def test_marks_and_costs():
    provenance = {"resized": True, "isolated": False, "parameters": 7, "latency_ms": 2.5}
    odd = segmenter("odd", scores(1, 0.7), None, origin="imported", provenance=provenance)
    plain, odd = board(results(segmenter("plain", scores(2, 0.8, seeds=3)), replace(odd, tries=4)))
    assert (plain.marks, plain.seeds, plain.parameters, plain.latency_ms) == ([], 3, None, None)
    assert odd.marks == ["undeclared", "resized", "single-run", "imported", "not isolated"]
    assert (odd.leaked, odd.tries, odd.parameters, odd.latency_ms) == (None, 4, 7, 2.5)


def test_single_runs_share_the_boards_training_noise():
    made = field(a=0.82, b=0.8)
    assert (board(made).scope, board(made).ranking.separates("a", "b")) == ("weights", True)
    made.entries.append(segmenter("noisy", scores(5, 0.5) + np.array([[-0.03], [0], [0.03]])))
    assert (board(made).scope, board(made).ranking.separates("a", "b")) == ("method", False)


def test_an_entry_scored_by_another_version_is_set_aside(made):
    made.entry("best").runs[0].metric_versions["dice"] = 0
    shown = board(replace(made, set_aside={"old": "Other ground truth."}))
    assert [row.submission for row in shown] == ["close", "weak", "leaky"]
    assert list(shown.set_aside) == ["old", "best"]
    assert "harness rescore" in shown.set_aside["best"]


def test_a_subgroup_board():
    tilt = np.repeat([0.1, -0.05], 100)
    entries = segmenter("a", scores(1, 0.8) + tilt), segmenter("b", scores(2, 0.8))
    made = results(*entries, groups={"size": ["large"] * 100 + ["5–25 %"] * 100})
    for name in ("5–25 %", "size=5–25 %", "Size=5-25"):
        shown = board(made, subgroup=name)
        assert [row.submission for row in shown] == ["b", "a"]
        assert shown[0].summaries["dice"].value == pytest.approx(scores(2, 0.8)[0, 100:].mean())
    with pytest.raises(HarnessError, match="size=5–25 %, size=large"):
        board(made, subgroup="huge")


@pytest.mark.parametrize("n", [1, 2, 200])
@pytest.mark.filterwarnings("error")
def test_identical_entries_share_a_rank(n):
    shown = board(results(*(segmenter(name, scores(1, 0.8, n)) for name in "ab")))
    assert [(row.rank, row.rank_range) for row in shown] == [(1, (1, 2))] * 2
    json.dumps([shown.to_json(), rank_stability(shown).to_json()], allow_nan=False)


@pytest.mark.filterwarnings("error")
def test_one_class_only():
    made = results(classifier("a", {"x": [0] * 20}, {"x": np.linspace(0, 1, 20)}))
    (row,) = board(made).to_json()
    assert (row["rank"], row["metrics"]["auc"]["value"]) == (None, None)
    assert row["metrics"]["specificity"]["value"] == 0.5
    assert "one class only" in standing(made, "a")


@pytest.mark.parametrize("metric", ["auc", "ap", "sensitivity", "brier"])
def test_a_board_of_two_single_runs_is_their_verdict(metric):
    made = classifiers(skills=(1.5, 1))
    assert board(made, metric).ranking.p[0, 1] == pytest.approx(compare(made, "a", "b", metric).p)


@pytest.mark.parametrize("metric", ["dice", "hd95"])
def test_rank_stability(made, metric):
    shares = rank_stability(board(made, metric)).to_json()
    assert list(shares) == ["best", "close", "weak"]
    assert shares["weak"] == [0, 0, 1]
    # A bootstrap reverses a pair about as often as its one-sided p.
    assert shares["close"][0] == pytest.approx(compare(made, "best", "close").p / 2, abs=0.05)
    assert shares == rank_stability(board(made, metric)).to_json()


def test_mean_rank_counts_only_entries_ranked_everywhere():
    first = field("one", a=0.9, crowd=0.8, b=0.7, c=0.6)
    tied = [segmenter(name, scores(1, 0.8)) for name in "bc"]
    second = results(segmenter("a", scores(1, 0.5)), *tied, benchmark="two")
    across = mean_ranks([board(first), board(second)])
    assert [(r.submission, r.mean_rank) for r in across.rows] == [
        ("b", 1.75),
        ("a", 2),
        ("c", 2.25),
    ]
    assert across.left_out == {"crowd": ["two"]}


def test_standing(made):
    assert standing(made, "weak").startswith(
        "weak ranks 3 of 3 (rank range 3). weak is worse than the leader, best, on toy: Dice -20.00"
    )
    assert "the runner-up, close," in standing(made, "best")
    assert "not ranked. On the other 150 its Dice is" in standing(made, "leaky")
    assert "only ranked entry" in standing(field(a=0.8), "a")
