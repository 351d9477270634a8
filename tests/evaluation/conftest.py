import pytest

from tests.support import discs, write_masks


@pytest.fixture
def submit(run, toy, tmp_path):
    def evaluate(shift, *words, name="entry", status=0):
        folder = write_masks(tmp_path / f"shift{shift}", discs(shift=shift))
        return run("eval", folder, "--name", name, *words, status=status)

    return evaluate


@pytest.fixture
def standing(run):
    """The only entry's seeds, tries and Dice."""

    def look():
        [row] = run("board", "--json").json
        return row["seeds"], row["tries"], pytest.approx(row["metrics"]["dice"]["value"])

    return look
