import shutil

import pytest

from tests.reports import studies

_made = {}


@pytest.fixture
def study(run, workspace, tmp_path_factory):
    """A workspace with three entries on `discs`, one of them with two seeds."""
    if "workspace" not in _made:
        folder = tmp_path_factory.mktemp("study")
        studies.add_benchmark(run, folder)
        studies.evaluate(run, folder, "my_net", 1.0, draw=1)
        studies.evaluate(run, folder, "my_net", 1.0, "--seed", 1, draw=2)
        studies.evaluate(run, folder, "rival", 1.2, draw=3)
        studies.evaluate(run, folder, "weak", 4.0, draw=4)
        run("report", "-o", folder / "report")
        _made.update(
            workspace=shutil.copytree(workspace, folder / "home"), report=folder / "report"
        )
    shutil.copytree(_made["workspace"], workspace, dirs_exist_ok=True)


@pytest.fixture
def report(study, tmp_path):
    """A copy of the study's report."""
    return shutil.copytree(_made["report"], tmp_path / "report")
