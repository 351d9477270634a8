import sys

from harness.core.resources import SUBMISSIONS

# What a manifest's `include` does for a model, for tests that import its parts directly.
FOLDERS = ("", "fac-net", "inception-unet", "ardt-densenet", "pran", "fpn-convnext")
sys.path += [str(SUBMISSIONS / name) for name in FOLDERS]
