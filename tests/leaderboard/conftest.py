import shutil

import numpy as np
import pytest

import harness
from harness.benchmarks.own_data import add_dataset
from scripts import browser as driver
from tests.leaderboard.inputs import HOSTILE, TRUTH, write_maps
from tests.support import write_masks, write_photographs


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Synthetic inputs, and under home/ a workspace with a little of everything."""
    folder, rng = tmp_path_factory.mktemp("lab"), np.random.default_rng(0)
    write_photographs(folder / "images", TRUTH)
    write_masks(folder / "masks", TRUTH)

    def table(name, values):
        rows = (f"{case},{value}\n" for case, value in zip(TRUTH, values, strict=True))
        (folder / name).write_text("id,ill\n" + "".join(rows))
        return folder / name

    for seed in range(3):
        write_maps(folder / "good" / str(seed), shift=1, seed=seed)
    (folder / "good" / "submission.toml").write_text(
        f"name = 'good'\ndescription = '{HOSTILE}'\nurl = '{HOSTILE}'\n"
        "trained_on = []\npredictions = ['0', '1', '2']\n"
    )
    (folder / "seen.txt").write_text("\n".join(list(TRUTH)[:10]))
    ill = np.arange(len(TRUTH)) % 3 == 0

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(folder / "home"))
        add_dataset("discs", images=folder / "images", masks=folder / "masks")
        add_dataset("masks-only", masks=folder / "masks", metric="jaccard")
        add_dataset("sick", images=folder / "images", labels=table("labels.csv", ill * 1))
        harness.evaluate(folder / "good", ["discs", "masks-only"])
        harness.evaluate(write_maps(folder / "fair", shift=3), ["discs", "masks-only"])
        harness.evaluate(write_maps(folder / "poor", shift=6, soft=False), "discs", trained_on=[])
        seen = f"ids:{folder / 'seen.txt'}"
        harness.evaluate(write_maps(folder / "peeked", shift=2), "discs", trained_on=seen)
        for name, skill in (("sharp", 0.4), ("blunt", 0.1)):
            guesses = skill * ill + rng.uniform(0, 1 - skill, len(TRUTH))
            harness.evaluate(table(f"{name}.csv", guesses), "sick", trained_on=[])
    return folder


@pytest.fixture
def filled(lab, workspace):
    """The test's own workspace, as a copy of the lab's."""
    return shutil.copytree(lab / "home", workspace, dirs_exist_ok=True)


@pytest.fixture(scope="module")
def browser():
    if not driver.CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    with driver.chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def server(lab, browser):
    with driver.served(lab / "home") as running:
        yield running


@pytest.fixture
def visitor(browser, server):
    tab = driver.Visitor(browser, server.url)
    yield tab
    tab.page.close()
    assert [url for url in tab.requested if not url.startswith((server.url, "blob:"))] == []
