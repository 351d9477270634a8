import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from json import loads
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from harness import cli
from harness.benchmarks.importing import import_dataset
from tests.support import discs, write_masks, write_photographs

# Tests run side by side, and torch's threads spin while they wait for a busy core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no worker is left to finish one alone."""
    items.sort(key=lambda item: item.path.name not in ("test_installed.py", "test_slurm.py"))


@pytest.fixture(autouse=True)
def workspace(tmp_path_factory, monkeypatch):
    """An empty workspace for every test, so that none touches the user's."""
    folder = tmp_path_factory.mktemp("workspace")
    monkeypatch.setenv("HARNESS_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and expected values."""
    if not (folder := os.environ.get("LESIONBENCH_SHARED")):
        pytest.skip("LESIONBENCH_SHARED does not name the real test data")
    return Path(folder).resolve()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return loads(self.out)


@pytest.fixture
def run(monkeypatch):
    """Runs the `harness` command in this process, and checks its exit status."""

    def command(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["harness", *map(str, words)])
        with (
            redirect_stdout(StringIO()) as out,
            redirect_stderr(StringIO()) as err,
            pytest.raises(SystemExit) as end,
        ):
            cli.main()
        outcome = Outcome(end.value.code or 0, out.getvalue(), err.getvalue())
        assert status is None or outcome.status == status, outcome.out + outcome.err
        return outcome

    return command


@pytest.fixture
def toy(run, tmp_path):
    """The benchmark `toy`: twelve discs, with images. Returns its masks."""
    masks = discs()
    images = write_photographs(tmp_path / "toy-images", masks)
    run(
        "data",
        "add",
        "toy",
        "--images",
        images,
        "--masks",
        write_masks(tmp_path / "toy-masks", masks),
    )
    return masks


@pytest.fixture(scope="session")
def _real_data(shared, tmp_path_factory):
    """Imported once, by whichever of the parallel workers needs it first."""
    own, data = tmp_path_factory.getbasetemp(), shared / "data"
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "real"
    with FileLock(f"{folder}.lock"), pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(folder))
        if not (folder / "ready").exists():
            import_dataset("kvasir", [data / "kvasir-seg-copy.zip"])
            import_dataset("isic2017", [data / "isic2017-downscaled.zip"], "isic2017-small")
            (folder / "cache/looks").mkdir(exist_ok=True)  # tests fill it for each other
            (folder / "ready").touch()
    return folder


@pytest.fixture
def real(_real_data, workspace, shared):
    """Puts Kvasir-SEG and `isic2017-small` in the workspace, to read. Returns the predictions."""
    kinds = ("truth", "looks")
    for source in [*_real_data.glob("data/*"), *(_real_data / "cache" / kind for kind in kinds)]:
        link = workspace / source.relative_to(_real_data)
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(source)
    return shared / "data/predictions"
