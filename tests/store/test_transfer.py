import json
import shutil
import zipfile

import pytest

from tests.reports import studies

_made = {}


@pytest.fixture
def move(monkeypatch, tmp_path):
    return lambda name: monkeypatch.setenv("HARNESS_HOME", str(tmp_path / name))


@pytest.fixture
def pack(run, move, tmp_path, tmp_path_factory):
    """Two seeds and two tries of `net`, which was trained on two of the test images."""
    if not _made:
        move("maker")
        studies.add_benchmark(run, tmp_path)
        (tmp_path / "seen.txt").write_text("case00\ncase01\n")
        declared = ("--trained-on", f"ids:{tmp_path / 'seen.txt'}")
        for seed, draw in ((0, 1), (0, 2), (1, 3)):
            studies.evaluate(run, tmp_path, "net", 1, "--seed", seed, *declared, draw=draw)
        path = tmp_path_factory.mktemp("pack") / "net.zip"
        run("runs", "pack", "net", "-o", path)
        _made.update(path=path, board=run("board", "--json").json)
    move("here")
    return shutil.copy(_made["path"], tmp_path)


def rewritten(pack, change, member="000002/run.json"):
    with zipfile.ZipFile(pack) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    if member.endswith(".json"):
        change(record := json.loads(files[member]))
        files[member] = json.dumps(record)
    else:
        files[member] = change(files[member])
    with zipfile.ZipFile(pack, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return pack


def state(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_entry_arrives_whole_and_marked(run, pack):
    assert "imported 3 runs" in run("runs", "import", pack).out
    [here], [there] = run("board", "--json").json, _made["board"]
    assert (here["tries"], here["seeds"], here["leaked"], here["rank"]) == (2, 2, 2, None)
    assert here == there | {"marks": [*there["marks"], "imported"]}


def test_importing_twice_changes_nothing(run, pack, tmp_path):
    run("runs", "import", pack)
    before = state(tmp_path / "here")
    assert "here already" in run("runs", "import", pack).out
    assert state(tmp_path / "here") == before


def test_predictions_travel_so_that_runs_can_be_rescored(run, pack, tmp_path):
    studies.add_benchmark(run, tmp_path)
    run("runs", "import", pack)
    run("rescore", "--with", "s_measure")
    run("runs", "import", pack)
    [row] = run("board", "--json").json
    assert "s_measure" in row["metrics"]
    assert (row["tries"], "imported" in row["marks"]) == (2, True)


def test_a_leak_through_data_that_is_not_here_is_kept(run, move, tmp_path):
    move("maker")
    studies.add_benchmark(run, tmp_path)
    studies.evaluate(run, tmp_path, "net", 1, "--trained-on", "external:other")
    run("runs", "pack", "net", "-o", tmp_path / "net.zip", "--no-predictions")
    leak = {"count": 5, "ids": None, "message": "Seen elsewhere."}
    rewritten(tmp_path / "net.zip", lambda record: record.update(leak=leak), "000000/run.json")
    move("second")
    run("runs", "import", tmp_path / "net.zip")
    run("runs", "pack", "net", "-o", tmp_path / "again.zip")
    move("third")
    run("runs", "import", tmp_path / "again.zip")
    assert run("board", "--json").json[0]["leaked"] == 5


def test_local_and_imported_runs_never_mix(run, pack, tmp_path):
    studies.add_benchmark(run, tmp_path)
    studies.evaluate(run, tmp_path, "net", 3)
    before = run("board", "--json").json
    assert "--as NAME" in run("runs", "import", pack, "--merge", status=2).err
    assert run("board", "--json").json == before

    run("runs", "import", pack, "--as", "theirs")
    assert "has imported runs" in studies.evaluate(run, tmp_path, "theirs", 3, status=2).err
    seeds = {row["submission"]: row["seeds"] for row in run("board", "--json").json}
    assert seeds == {"net": 1, "theirs": 2}


def test_another_pack_of_the_name_joins_only_on_request(run, pack, move, tmp_path):
    move("colleague")
    studies.add_benchmark(run, tmp_path)
    studies.evaluate(run, tmp_path, "net", 1, "--seed", 2, draw=9)
    run("runs", "pack", "net", "-o", tmp_path / "more.zip")
    assert "here already" in run("runs", "import", tmp_path / "more.zip").out
    move("here")
    run("runs", "import", pack)
    assert "--merge" in run("runs", "import", tmp_path / "more.zip", status=2).err
    run("runs", "import", tmp_path / "more.zip", "--merge")
    assert run("board", "--json").json[0]["seeds"] == 3


def test_a_pack_does_not_choose_folders_or_marks(run, pack, tmp_path):
    rewritten(pack, lambda record: record["run"].update(id="../../elsewhere", origin="shipped"))
    run("runs", "import", pack)
    assert not (tmp_path / "elsewhere").exists()
    assert [len(path.parent.name) for path in tmp_path.glob("here/runs/*/run.json")] == [20] * 3
    assert "shipped" not in run("board", "--json").json[0]["marks"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r.update(format=3), "another release"),
        (lambda r: r["run"].update(submission="shipped/unet"), "its name"),
        (lambda r: r["run"].update(seed=2**70), "seed"),
        (lambda r: r["run"]["provenance"].update(latency_ms="fast"), "latency_ms"),
        (lambda r: r["run"].update(fingerprint="other"), "not scored on these images"),
        (lambda r: r["sample"]["ids"].reverse(), "its images are not those"),
        (lambda r: r["columns"].pop("hd95"), "lacks hd95"),
        (lambda r: r["columns"]["dice"].pop(), "one number for each image"),
        (lambda r: r["columns"].update(nsd=[float("nan")] * 24), "nsd"),
        (lambda r: r["columns"].update(nsd=[7] * 24), "nsd of net on case00 is 7"),
        (lambda r: r["columns"].update(dice=[0.999] * 24), "its counts give"),
    ],
)
def test_a_damaged_pack_stores_nothing(run, pack, tmp_path, change, message):
    assert message in run("runs", "import", rewritten(pack, change), status=2).err
    assert not list(tmp_path.glob("here/runs/*"))


def test_damaged_predictions_are_refused(run, pack):
    rewritten(pack, lambda data: data[:-9], "000002/3")
    assert "Nothing was imported" in run("runs", "import", pack, status=2).err


def test_mistakes_are_named(run, pack, tmp_path):
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    assert "holds no runs" in run("runs", "import", tmp_path / "empty.zip", status=2).err
    run("runs", "import", pack)
    assert "exists already" in run("runs", "pack", "net", "-o", pack, status=2).err
    assert "Did you mean" in run("runs", "pack", "nett", "-o", tmp_path / "x.zip", status=2).err
