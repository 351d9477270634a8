import io
import zipfile

import pytest

from harness.files import sources
from tests.support import discs, mean_dice, value, write_masks


def zipped(folder, path, name):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.writestr(name.format(file.name), file.read_bytes())
            archive.writestr(f"__MACOSX/._{file.name}", b"litter")
        archive.writestr("Thumbs.db", b"litter")
    return path


@pytest.mark.parametrize("name", ["{}", "a/b/pred_{}", "out\\{}", "../../escaped/{}", "/{}"])
def test_a_zip_is_read_in_place_whatever_its_paths(name, run, toy, tmp_path):
    predicted = discs(shift=2)
    (tmp_path / "a/b").mkdir(parents=True)
    path = zipped(write_masks(tmp_path / "masks", predicted), tmp_path / "a/b/My Model.zip", name)
    before = set(tmp_path.rglob("*"))
    outcome = run("eval", path, "--json")
    assert value(outcome) == pytest.approx(mean_dice(toy, predicted))
    assert outcome.json[0]["submission"] == "My-Model"
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_TOTAL_BYTES"])
def test_limits_on_count_and_size(limit, run, toy, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, limit, 11)
    path = zipped(tmp_path / "toy-masks", tmp_path / "big.zip", "{}")
    assert "past the limit" in run("eval", path, status=2).err


def test_a_member_past_the_limit_is_not_unpacked(tmp_path):
    file = sources.File(tmp_path / "a.png", 2**31, io.BytesIO().fileno, tmp_path)
    with pytest.raises(sources.HarnessError, match="2,048 MB"):
        file.read()


def test_a_damaged_zip_is_named(run, toy, tmp_path):
    path = zipped(tmp_path / "toy-masks", tmp_path / "cut.zip", "{}")
    path.write_bytes(path.read_bytes()[:900])
    assert "cut.zip is not a readable zip" in run("eval", path, status=2).err


@pytest.mark.parametrize("route", ["file links", "folder link", "path"])
def test_a_submission_cannot_point_at_the_ground_truth(route, run, toy, tmp_path):
    folder, truth = tmp_path / "entry", tmp_path / "toy-masks"
    folder.mkdir()
    if route == "file links":
        (folder / "masks").mkdir()
        for file in truth.iterdir():
            (folder / "masks" / file.name).symlink_to(file)
    elif route == "folder link":
        (folder / "masks").symlink_to(truth)
    (folder / "submission.toml").write_text(
        f'name = "e"\npredictions = "{"../toy-masks" if route == "path" else "masks"}"'
    )
    assert "may not use" in run("eval", folder, "-b", "toy", status=2).err
