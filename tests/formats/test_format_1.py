"""What release 0.1.0 stored opens whole. `make_fixture.py` made the synthetic workspace with it."""

import json
import shutil
import zipfile
from pathlib import Path

import duckdb
import pytest

from harness.core.hashing import hash_file
from harness.store import database, migrations
from harness.submission.checkpoints import RECORD, Checkpoints, checkpoint_folder
from harness.submission.identity import former_versions, version_of
from harness.submission.loading import load_submission
from tests.support import read_only, row_of, write_table

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    zipfile.ZipFile(HERE / "format-1.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "workspace"))
    return tmp_path / "workspace"


def of_then(metrics):
    return {k: v for k, v in metrics.items() if not k.startswith(("pooled_", "jaccard_sweep"))}


def essentials(board):
    keys = "submission", "rank", "rank_range", "seeds", "tries", "leaked", "marks"
    return [
        [
            *(row[key] for key in keys),
            {k: m["value"] for k, m in of_then(row["metrics"]).items()},
        ]
        for row in board
    ]


def check_boards(run):
    for name, then in json.loads(Path("boards.json").read_text()).items():
        assert essentials(run("board", "-b", name, "--json").json) == essentials(then)


def test_the_boards_are_the_same_and_a_backup_is_kept(run, old):
    before = hash_file(old / "results.duckdb")
    check_boards(run)
    assert [hash_file(path) for path in old.glob("results.format-1-*.duckdb")] == [before]
    assert [r["current"] for r in run("show", "seeds", "--json").json["runs"]] == [
        False,
        True,
        True,
    ]
    assert "look like logits" in run("show", "broken").out
    with duckdb.connect(old / "results.duckdb", read_only=True) as connection:
        query = "SELECT count(*) FROM image_scores WHERE submission = 'seeds' AND metric = 'dice'"
        assert connection.sql(query).fetchall() == [(2 * 30,)]


def test_a_migration_that_fails_changes_nothing(run, old, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(
            migrations._FROM_VERSION, 1, migrations._FROM_VERSION[1] + "SELECT error('x')"
        )
        with pytest.raises(duckdb.Error):
            database.find_runs()
    with duckdb.connect(old / "results.duckdb", read_only=True) as connection:
        assert connection.sql("SELECT * FROM meta").fetchall() == [(1,)]
        assert "status" not in connection.sql("SELECT * FROM runs").columns
    check_boards(run)


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_lost_database_is_rebuilt(upgraded, run, old):
    if upgraded:
        run("board")
    (old / "results.duckdb").unlink()
    check_boards(run)


def test_a_read_only_workspace_is_read_without_upgrading_it(old):
    then = json.loads(Path("boards.json").read_text())["c"]
    assert essentials(
        json.loads(read_only(old, "board", "-b", "c", "--json").stdout)
    ) == essentials(then)


def test_identities_are_frozen(run):
    """The same submissions get the IDs that they had, and so are no new tries."""
    before = {each.run.id for each in database.find_runs()}
    run("eval", "shifted-2", "--name", "seeds", "--seed", 1)
    run("eval", "classifier.csv")
    run("eval", "rule", "-b", "c")
    run("eval", "net", "-b", "c", "--recipe", "quick")
    assert {each.run.id for each in database.find_runs()} == before
    assert version_of(load_submission("net"))[:16] == "a8c6a2431f00e693"
    assert {row["tries"] for row in run("board", "-b", "c-diagnosis", "--json").json} == {1}
    assert row_of(run, "seeds", "-b", "c")["leaked"] == 0


def test_the_checkpoint_is_not_trained_again(run):
    assert "done already" in run("train", "net", "-b", "c", "--recipe", "quick").err


def test_kept_predictions_are_rescored_alike(run):
    run("rescore")
    check_boards(run)


def test_a_new_seed_joins_one_that_had_an_option(run):
    run("eval", "shifted-1", "--name", "percent", "--seed", 1)
    assert row_of(run, "percent", "-b", "c")["seeds"] == 2


def test_a_new_split_cleans_neither_an_old_model_nor_an_old_checkpoint(run, tmp_path):
    lines = (f"c{i:02},{'train' if 10 <= i < 40 else 'test'},{i % 2}" for i in range(60))
    labels = write_table(tmp_path / "labels.csv", "id,split,melanoma", lines)
    run(
        "data",
        "add",
        "c",
        "--images",
        "images",
        "--masks",
        "masks",
        "--labels",
        labels,
        "--replace",
    )
    run("eval", "rule", "-b", "c")
    run("eval", "net", "-b", "c", "--recipe", "quick")
    assert [row_of(run, name, "-b", "c")["leaked"] for name in ("rule", "net+quick")] == [10, 10]


def test_new_images_set_old_model_runs_aside(run):
    shutil.copy("images/c58.png", "images/c59.png")
    words = "--images", "images", "--masks", "masks", "--labels", "labels.csv", "--replace"
    run("data", "add", "c", *words)
    assert "rule was run on other images" in run("board", "-b", "c").out


def test_the_pack_imports(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "new"))
    run("runs", "import", "pack.zip")
    then = {row["submission"]: row for row in json.loads(Path("boards.json").read_text())["c"]}
    for name in ("seeds", "percent"):
        now = row_of(run, name, "-b", "c")
        for key in ("seeds", "tries", "leaked"):
            assert now[key] == then[name][key]
        for key, old in then[name]["metrics"].items():
            assert now["metrics"][key] == old | {"ci": pytest.approx(old["ci"])}


def test_its_report_is_referred_to_the_release_that_wrote_it(run):
    assert "Use the release that wrote it" in run("verify", "report", status=2).err


SETTINGS = ["size=192", "epochs=3", "ffb=false"]
VERSIONS = json.loads((HERE / "versions-1.json").read_text())
"""What that release gave as each reference model's version, plain and with those settings."""


def test_no_checkpoint_of_a_reference_model_is_stranded():
    for name, versions in VERSIONS.items():
        for settings, version in zip(([], SETTINGS), versions, strict=True):
            submission = load_submission(name, settings)
            assert version in [each[:16] for each in former_versions(submission)]
            (folder := checkpoint_folder(version, "short", "kvasir", 0)).mkdir(
                parents=True, exist_ok=True
            )
            (folder / RECORD).write_text("{}")
            assert [
                each.weights.parent for each in Checkpoints(submission).find("short", "kvasir")
            ] == [folder]


@pytest.mark.parametrize("source", ["database", "run folders", "pack"])
def test_runs_on_one_of_several_classes_are_brought_up_to_date(source, run, old, monkeypatch):
    """Their benchmark's name is now a built-in one's too, and stays theirs."""
    if source == "run folders":
        (old / "results.duckdb").unlink()
    if source == "pack":
        monkeypatch.setenv("HARNESS_HOME", str(old := old.with_name("new")))
        run("runs", "import", "pack.zip")
    row = row_of(run, "chooser", "-b", "isic2018-diagnosis")
    assert (row["ranked_by"], row["n"], row["metrics"]["accuracy"]["value"]) == (
        "balanced_accuracy",
        60,
        0.75,
    )
    with duckdb.connect(old / "results.duckdb", read_only=True) as connection:
        query = "SELECT value FROM results WHERE submission = 'chooser' AND metric = 'accuracy'"
        assert connection.sql(query).fetchall() == [(0.75,)]


def test_ones_own_splits_are_not_taken_for_those_of_a_built_in_namesake(run):
    run("data", "add", "isic2018-diagnosis", "--labels", "three.csv")
    run("eval", "chooser.csv", "--trained-on", "isic2018-diagnosis/test")
    assert row_of(run, "chooser", "-b", "isic2018-diagnosis")["leaked"] == 60
