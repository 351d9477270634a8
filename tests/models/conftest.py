import sys

from harness.resources import SUBMISSIONS

# What a manifest's `include` does for a model, for tests that import its parts directly.
sys.path += [
    str(SUBMISSIONS / name) for name in ("", "fac-net", "inception-unet", "ardt-densenet", "pran")
]
