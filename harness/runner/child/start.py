"""The script that the harness runs. It imports this package by its place, not by its name."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    here, name = Path(__file__).resolve().parent, "_lesionbench_child"
    sys.path.remove(str(here))  # or its modules would hide a model's of the same names
    found = importlib.util.spec_from_file_location(name, here / "__init__.py")
    assert found
    sys.modules[name] = importlib.util.module_from_spec(found)
    importlib.import_module(f"{name}.serving").main(*map(int, sys.argv[1:]))
