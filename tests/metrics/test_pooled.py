import numpy as np
import pytest

from harness.metrics.pooled import POOLED
from harness.stats import mean_test

COUNTS = dict(
    zip(("tp", "fp", "fn"), np.random.default_rng(0).gamma(1, 500, (3, 30)).round(), strict=True)
)


def pooled_jaccard(keep=slice(None)):
    tp, fp, fn = (column[keep].sum() for column in COUNTS.values())
    return tp / (tp + fp + fn)


def test_by_hand():
    counts = {"tp": np.array([90.0, 0]), "fp": np.array([10.0, 5]), "fn": np.array([0.0, 5])}
    assert POOLED["pooled_dice"].value(counts) == 180 / 200
    assert POOLED["pooled_jaccard"].value(counts) == 90 / 110


@pytest.mark.parametrize("patients", [None, [str(i // 3) for i in range(30)]])
def test_the_interval_is_the_jackknifes(patients):
    units = np.array(patients or range(30))
    without = [pooled_jaccard(units != unit) for unit in np.unique(units)]
    found = mean_test.mean(POOLED["pooled_jaccard"].testable([COUNTS], patients).side)
    assert found.value == pytest.approx(pooled_jaccard())
    assert found.se == pytest.approx(np.std(without) * (len(without) - 1) ** 0.5)
