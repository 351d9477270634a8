"""The script that Streamlit runs. Start it with `harness serve`, which keeps the server private."""

from importlib import import_module
from pathlib import Path

import harness
from harness.core.resources import LEADERBOARD

# The package is `leaderboard` in a checkout and `harness.leaderboard` in a wheel, which is also why
# its modules import each other relatively.
PACKAGE = ".".join(LEADERBOARD.relative_to(Path(harness.__file__).parents[1]).parts)

import_module(f"{PACKAGE}.navigation").main()
