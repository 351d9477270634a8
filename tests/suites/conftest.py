import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from tests.support import discs, write_distinct_photographs, write_masks


@pytest.fixture(scope="session")
def _polyp_files(shared, tmp_path_factory):
    """The real masks in PraNet's layout, and a workspace that has imported them."""
    from harness.benchmarks.suite_importing import import_suite
    from harness.data.official import official_splits
    from harness.files.encoding import Encoding

    root = tmp_path_factory.mktemp("polyp")
    sets = {
        "Kvasir": ("kvasir-seg-copy", "Kvasir-SEG/masks/{}.jpg", "kvasir-pranet"),
        "CVC-ClinicDB": ("cvc-clinicdb-sample", "PNG/Ground Truth/{}.png", "cvc-clinicdb"),
        "CVC-ColonDB": ("cvc-colondb-sample", "CVC-ColonDB/p{}.tiff", "cvc-colondb"),
        "CVC-300": ("cvc-colondb-sample", "CVC-ColonDB/p{}.tiff", "cvc-300"),
    }
    for folder, (archive, name, benchmark) in sets.items():
        (masks := root / "TestDataset" / folder / "masks").mkdir(parents=True)
        with zipfile.ZipFile(shared / f"data/{archive}.zip") as source:
            for case_id in official_splits(benchmark)["test"]:
                grey = Image.open(source.open(name.format(case_id))).convert("L")
                Image.fromarray(np.asarray(grey) > 127).save(masks / f"{case_id}.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(root / "home"))
        assert not any(import_suite("polyp", [root / "TestDataset"], Encoding(), False).values())
    return root


@pytest.fixture
def test_dataset(_polyp_files):
    return _polyp_files / "TestDataset"


@pytest.fixture
def polyp(_polyp_files, workspace, shared):
    """Puts the polyp suite's test masks in the workspace. Returns the real predictions."""
    shutil.copytree(_polyp_files / "home", workspace, dirs_exist_ok=True)
    return shared / "data/predictions"


@pytest.fixture
def clinics(run, tmp_path):
    """The synthetic suite `both`, of `north` and `south`, whose cases have the same names."""
    truths = {"north": discs(40), "south": discs(40, shift=5)}
    for number, (name, masks) in enumerate(truths.items()):
        images = write_distinct_photographs(tmp_path / f"{name}-images", masks, 100 * number)
        folder = write_masks(tmp_path / f"{name}-masks", masks)
        run("data", "add", name, "--images", images, "--masks", folder, "--splits", "60/0/40")
    members = [word for name in truths for word in ("--train", name, "--test", name)]
    run("data", "suite", "both", *members)
    return truths
