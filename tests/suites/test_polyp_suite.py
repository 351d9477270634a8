"""The polyp suite, on its real masks and on maps that other teams released."""

import csv
import shutil
import zipfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import harness
from harness.benchmarks.benchmark import open_benchmark
from harness.data.catalog import catalog
from harness.data.official import official_splits
from tests.support import discs, row_of, rows, write_masks

ON_POLYP = ("-b", "polyp", "--trained-on", "polyp/train")


def unpacked(archive, folder, only=""):
    with zipfile.ZipFile(archive) as source:
        source.extractall(folder, [name for name in source.namelist() if only in name])
    return folder


def test_real_maps_give_the_expected_values_and_the_printed_means(run, polyp, shared):
    outcome = run("eval", polyp / "polyp-fednet.zip", *ON_POLYP, "--name", "mine", "--json")
    printed = {
        "kvasir-pranet": 0.924,
        "cvc-clinicdb": 0.930,
        "cvc-colondb": 0.823,
        "cvc-300": 0.911,
    }
    means = {each["benchmark"]: each["metrics"]["dice_sweep"]["value"] for each in outcome.json}
    assert means == pytest.approx(printed, abs=5e-4)
    assert {"s_measure", "weighted_f", "e_mean", "mae"} < outcome.json[0]["metrics"].keys()
    assert "Left out of polyp: etis" in outcome.err
    with (shared / "expected/polyp.csv").open() as file:
        expected = list(csv.DictReader(file))
    names = {name: f"shipped/{name}" for name in {row["entry"] for row in expected}}
    for entry, name in [("fednet", "mine"), *names.items()]:
        ours = {(r["benchmark"], r["id"]): r for r in rows(run("export", name, "-b", "polyp").out)}
        due = {(r["benchmark"], r["id"]): r for r in expected if r["entry"] == entry}
        for key in ("dice", "dice_sweep", "jaccard_sweep"):
            found = [float(row[key]) for row in ours.values()]
            assert found == pytest.approx([float(due[case][key]) for case in ours], abs=1e-6)


def test_the_verdicts_count_videos(run):
    names = "shipped/fednet", "shipped/unet-retrained"
    verdict = run("compare", *names, "-b", "polyp", "--json").json
    found = {each["benchmark"]: each for each in [verdict, *verdict["benchmarks"]]}
    expected = {
        "kvasir-pranet": (0.080838, 0.014400, 99, 1.8e-7),
        "cvc-clinicdb": (0.055334, 0.022410, 20.12, 0.0226),
        "cvc-colondb": (0.222206, 0.043610, 10.06, 0.00046),
        "polyp": (0.119460, 0.017034, 18.30, 1.4e-6),
    }
    for name, (difference, se, df, p) in expected.items():
        each = found[name]
        assert (each["difference"], each["se"]) == pytest.approx((difference, se), abs=1e-6)
        assert (each["df"], each["p"]) == (pytest.approx(df, abs=0.01), pytest.approx(p, rel=0.1))
    assert found["cvc-colondb"]["p_adjusted"] == pytest.approx(2 * found["cvc-colondb"]["p"])
    assert verdict["approximate"] and found["cvc-clinicdb"]["approximate"]
    assert found["cvc-300"]["untested"] == "too few to test: only 3 videos"
    assert found["cvc-clinicdb"]["frames_p"] < found["cvc-clinicdb"]["p"]
    assert "counts 26 videos" in found["cvc-clinicdb"]["sentence"]
    assert "second opinion" in found["cvc-clinicdb"]["sentence"]


def test_an_incomplete_set_is_refused_and_the_others_are_stored(run, polyp):
    outcome = run("eval", polyp / "polyp-pranet.zip", *ON_POLYP, status=2)
    assert f"21 IDs missing: {', '.join(map(str, range(77, 98)))}" in outcome.err
    row = row_of(run, "polyp-pranet", "-b", "polyp")
    assert (row["rank"], row["metrics"], row["unranked"]) == (None, {}, "it lacks cvc-colondb")
    assert [each["benchmark"] for each in row["benchmarks"]] == [
        "kvasir-pranet",
        "cvc-clinicdb",
        "cvc-300",
    ]
    assert harness.compare("polyp-pranet", "shipped/fednet").over == [
        "kvasir-pranet",
        "cvc-clinicdb",
    ]
    assert row_of(run, "polyp-pranet", "-b", "polyp", "--over", "cvc-clinicdb")["rank"]
    assert "in no mean" in run("board", "-b", "polyp", "--over", "cvc-300", status=2).err


def test_frames_of_one_number_are_never_confused(run, polyp, tmp_path):
    folder = unpacked(polyp / "polyp-fednet.zip", tmp_path / "MyNet", only="DB/")
    outcome = run("eval", folder, "-b", "cvc-clinicdb", "--trained-on", "cvc-colondb", "--json")
    assert outcome.json[0]["metrics"]["dice"]["value"] == pytest.approx(0.9349, abs=1e-4)
    assert row_of(run, "MyNet", "-b", "cvc-clinicdb")["leaked"] == 0
    wrong = run("eval", folder / "CVC-ColonDB", "-b", "cvc-clinicdb", status=2)
    assert "is named for cvc-colondb" in wrong.err
    (maps := tmp_path / "maps").mkdir()
    for frame in range(1, 613):
        (maps / f"{frame}.png").touch()
    assert "has frames up to 612" in run("eval", maps, "-b", "cvc-colondb", status=2).err


@pytest.mark.parametrize(
    ("declared", "leaked"),
    [
        ("polyp/train", 0),
        ("cvc-clinicdb", 0),
        ("cvc-colondb/test", 60),
        ("external:CVC-ColonDB", 60),
        ("external:CVC-VideoClinicDB and others", None),
        ("cvc-colondb/ids:{list}", 7),  # frame 150, and so the rest of its video
    ],
)
def test_leakage_into_cvc_300(declared, leaked, run, polyp, tmp_path):
    folder = unpacked(polyp / "polyp-fednet.zip", tmp_path / "MyNet", only="CVC-300")
    (listing := tmp_path / "seen.txt").write_text("1.png\n150.png\n")
    run("eval", folder, "-b", "cvc-300", "--trained-on", declared.format(list=listing))
    assert row_of(run, "MyNet", "-b", "cvc-300")["leaked"] == leaked


def test_a_part_of_kvasir_readies_only_the_benchmark_that_it_completes(run, polyp):
    ready = {row["name"] for row in run("data", "list", "--json").json if row["ready"]}
    assert ready == {"kvasir-pranet", "cvc-clinicdb", "cvc-colondb", "cvc-300"}


def test_cvc_300_alone_does_not_pass_for_colondb(run, test_dataset):
    run("data", "import", "polyp", test_dataset / "CVC-300")
    assert (open_benchmark("cvc-300").is_ready(), open_benchmark("cvc-colondb").is_ready()) == (
        True,
        False,
    )


def test_the_publishers_layouts_and_videos(run, shared):
    for name in ("cvc-clinicdb", "cvc-colondb"):
        run("data", "import", name, shared / f"data/{name}-sample.zip")
        index = open_benchmark(name).index
        with (shared / f"data/ids/{name}-sequences.csv").open() as file:
            pairs = Counter(
                (r["sequence"], index.cases[r["id"]].patient) for r in csv.DictReader(file)
            )
        assert len(pairs) == len(dict(pairs.keys())) == len(catalog().datasets[name].videos)
        assert not open_benchmark(name).cohort().close_to
    train, val = (harness.cases("cvc-clinicdb", split) for split in ("fit", "val"))
    assert len(train) + len(val) == 550
    assert not {case.record.patient for case in train} & {case.record.patient for case in val}


def test_the_training_archive_mixes_its_data_sets(run, shared, tmp_path):
    masks = tmp_path / "TrainDataset/mask"
    unpacked(shared / "data/cvc-clinicdb-sample.zip", tmp_path, only="Ground Truth")
    unpacked(shared / "data/kvasir-seg-copy.zip", tmp_path, only="masks/")
    masks.mkdir(parents=True)
    for name, source in {
        "cvc-clinicdb": "PNG/Ground Truth/{}.png",
        "kvasir-pranet": "Kvasir-SEG/masks/{}.jpg",
    }.items():
        for case_id in official_splits(name)["train"]:
            shutil.move(tmp_path / source.format(case_id), masks)
    run("data", "import", "polyp", masks.parent)
    assert Counter(case.dataset for case in harness.cases("polyp")) == {
        "kvasir": 900,
        "cvc-clinicdb": 550,
    }
    assert not open_benchmark("kvasir").is_ready()


def changed_clinicdb(test_dataset, folder, change):
    masks = {
        path.stem: change(np.array(Image.open(path)))
        for path in test_dataset.glob("CVC-ClinicDB/masks/*")
    }
    return write_masks(folder / "masks", masks).parent


def without_one_pixel(mask):
    mask[tuple(np.argwhere(mask)[0])] = False
    return mask


def test_a_close_copy_is_the_same_benchmark(run, test_dataset, shared, tmp_path, monkeypatch):
    copy = changed_clinicdb(test_dataset, tmp_path / "copy", without_one_pixel)
    assert "few boundary pixels" in run("data", "import", "cvc-clinicdb", copy).err
    maps = shared / "data/predictions/polyp-unet-retrained.zip"
    [result] = run("eval", maps, "-b", "cvc-clinicdb", "--name", "mine", "--json").json
    assert (
        result["provenance"]["close_to"]
        == catalog().datasets["cvc-clinicdb"].splits["test"].fingerprint
    )
    verdict = harness.compare("shipped/fednet", "mine", "cvc-clinicdb")
    assert verdict.difference == pytest.approx(0.055334, abs=1e-4)
    run("report", "mine", "shipped/fednet", "-b", "cvc-clinicdb", "-o", tmp_path / "report")
    run("verify", tmp_path / "report")
    run("runs", "pack", "mine", "-o", tmp_path / "mine.zip")
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "elsewhere"))
    run("data", "import", "cvc-clinicdb", test_dataset)
    run("runs", "import", tmp_path / "mine.zip")
    assert row_of(run, "mine", "-b", "cvc-clinicdb")["rank"]


@pytest.mark.parametrize("change", [np.fliplr, lambda m: np.roll(m, 1, 0), lambda m: m[::2, ::2]])
def test_other_masks_are_refused(change, run, test_dataset, tmp_path):
    copy = changed_clinicdb(test_dataset, tmp_path / "copy", change)
    assert "not the official" in run("data", "import", "cvc-clinicdb", copy, status=2).err


def test_etis_on_synthetic_files_of_its_layout(run, tmp_path):
    y, x = np.ogrid[:966, :1225]
    (truth := tmp_path / "ETIS-LaribPolypDB/Ground Truth").mkdir(parents=True)
    Image.fromarray(np.hypot(y - 400, x - 500) < 90).save(
        first := truth / "p1.tif", compression="group4"
    )
    for frame in range(2, 196):
        shutil.copy(first, truth / f"p{frame}.tif")
    assert "only 195 of the 196" in run("data", "import", "polyp", tmp_path, status=2).err
    shutil.copy(first, truth / "p196.tif")
    assert "videos of etis are not on record" in run("data", "import", "polyp", tmp_path).out


@pytest.mark.parametrize("name", ["cvc-clinicdb", "polyp"])
def test_a_users_benchmark_keeps_a_name_that_is_now_built_in(name, run, workspace, tmp_path):
    masks = write_masks(tmp_path / "masks", {key[4:]: mask for key, mask in discs(30).items()})
    assert "already a benchmark" in run("data", "add", name, "--masks", masks, status=2).err
    run("data", "add", "older", "--masks", masks, "--splits", "50/0/50")
    index = (workspace / "data/older").rename(workspace / "data" / name) / "index.json"
    index.write_text(index.read_text().replace('"older"', f'"{name}"'))
    predicted = write_masks(tmp_path / "mine", {key[4:]: m for key, m in discs(30, 1).items()})
    run("eval", predicted, "-b", name, "--trained-on", f"{name}/train")
    assert [(row.submission, row.leaked) for row in harness.board(name)] == [("mine", 0)]
    assert row_of(run, "shipped/fednet", "-b", "kvasir-pranet")["leaked"] == 0
    if name != "polyp":
        assert "cvc-clinicdb" not in harness.board("polyp").boards
