"""A short run of the simulation whose long run the docs report."""

import pytest
from scipy import stats

from scripts.simulate import GAIN, SCENARIOS, rate


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_error_rate(scenario):
    trials = 150 if scenario.name.startswith("AP") else 400
    false = rate(scenario, trials, 0)
    if scenario.limit is None:
        assert false > (0.08 if scenario.name.startswith("Not used") else 0.05)
    else:  # so few trials can only show a rate that is clearly over the limit
        assert false <= stats.binom.ppf(0.95, trials, scenario.limit) / trials
        if "positive images" not in scenario.name:  # so few patients can show next to nothing
            assert rate(scenario, 20, 8 * GAIN) >= 0.9
