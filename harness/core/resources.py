"""The files that ship beside the code."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package, a checkout beside it.
ROOT = _PACKAGE if (_PACKAGE / "benchmarks.toml").exists() else _PACKAGE.parent

CATALOG = ROOT / "benchmarks.toml"
SUBMISSIONS = ROOT / "submissions"
SHIPPED_MODELS = SUBMISSIONS / "shipped-models.txt"
SHIPPED_RUNS = SUBMISSIONS / "shipped"
FORMER_VERSIONS = SUBMISSIONS / "former-versions"
LEADERBOARD = ROOT / "leaderboard"
