"""The harness deletes and overwrites only what it wrote itself."""

import shutil

import pytest

from tests.support import discs, write_masks


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--splits", "80/20"], 2)])
def test_originals_inside_the_workspace_survive_data_add(options, status, run, workspace):
    folder = workspace / "data/c"
    write_masks(folder / "masks", discs())
    for name in ("notes/consent.txt", "images/visit.20240131.txt"):
        (folder / name).parent.mkdir()
        (folder / name).write_text("keep")
    before = contents(folder)
    run("data", "add", "c", "--masks", folder / "masks", *options, status=status)
    assert before.items() <= contents(folder).items()


def test_data_add_can_be_repeated_on_originals_inside_the_workspace(run, workspace):
    masks = write_masks(workspace / "data/c/masks", discs())
    run("data", "add", "c", "--masks", masks)
    run("data", "add", "c", "--masks", masks)
    assert len(run("data", "split", "c").out.split()) == 12


def test_replaced_copies_are_deleted(run, workspace, tmp_path):
    run("data", "add", "c", "--masks", write_masks(tmp_path / "a", discs()))
    run("data", "add", "c", "--masks", write_masks(tmp_path / "b", discs(shift=1)), "--replace")
    assert len(contents(workspace / "data/c/masks")) == 12


def test_remove_spares_notes_in_a_run_folder(run, toy, workspace, tmp_path):
    run("eval", write_masks(tmp_path / "p", discs(shift=1)))
    [record] = workspace.glob("runs/*/run.json")
    (notes := record.with_name("notes.txt")).write_text("keep")
    run("remove", "p")
    assert contents(record.parent) == {notes: b"keep"}


def test_export_replaces_only_its_own_unedited_file(run, toy, tmp_path):
    run("eval", *(write_masks(tmp_path / f"p{shift}", discs(shift=shift)) for shift in (1, 2)))
    path = tmp_path / "scores.csv"
    run("export", "p1", "-o", path)
    run("export", "p2", "-o", path)
    assert path.read_bytes().decode() == run("export", "p2").out
    path.write_text("my own")
    assert "left as it is" in run("export", "p1", "-o", path, status=2).err
    assert path.read_text() == "my own"


def test_writing_a_split_again_spares_an_edited_mask(run, toy, tmp_path):
    words = "data", "split", "toy", "--test-truth", "-o", tmp_path / "out"
    run(*words)
    run(*words)
    edited = shutil.copy(tmp_path / "toy-masks/case2.png", tmp_path / "out/masks/case1.png")
    before = edited.read_bytes()
    assert "case1.png exists" in run(*words, status=2).err
    assert edited.read_bytes() == before
