"""The weights and results that ship, against the real data."""

import pytest

from tests.support import value


def test_the_inception_unet_scores_as_documented(run, real):
    outcome = run("eval", "inception-unet", "-b", "isic2017-small", "--json")
    assert value(outcome, "jaccard") == pytest.approx(0.7540, abs=5e-4)
    assert run("board", "-b", "isic2017-small", "--json").json[0]["leaked"] == 0
