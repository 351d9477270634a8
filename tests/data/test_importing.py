import shutil
import zipfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import harness
from harness.benchmarks.benchmark import all_benchmarks, open_benchmark
from harness.data.catalog import catalog, id_digest
from harness.data.official import official_ids, official_splits
from tests.support import disc


def ids(shared, name):
    return sorted(
        line.partition(".")[0] for line in (shared / f"data/ids/{name}.txt").read_text().split()
    )


def ready(run):
    return {row["name"] for row in run("data", "list", "--json").json if row["ready"]}


def test_sizes_are_known_without_data():
    sizes = {name: tuple(benchmark.sizes.values()) for name, benchmark in all_benchmarks().items()}
    assert sizes["isic2017"] == (2000, 150, 600)
    assert sizes["isic2018-holdout"] == (1816, 259, 519)
    assert sizes["kvasir"] == (500, 100, 400)
    assert sizes["kvasir-official"] == (880, 120)
    assert sizes["kvasir-pranet"] == (900, 100)
    assert sizes["ph2"] == (200,)


def test_the_listed_ids_have_the_digests_on_record():
    for name, dataset in catalog().datasets.items():
        for split, known in dataset.splits.items():
            members = official_splits(name).get(split) if split != "all" else official_ids(name)
            assert known.matches(members) if known.digest else members is None
    for name, spec in catalog().benchmarks.items():
        if spec.test_digest:
            assert id_digest(official_splits(name)["test"]) == spec.test_digest


@pytest.mark.parametrize(
    ("scored", "other", "count"),
    [
        ("isic2016/test", "isic2017/train", 305),
        ("isic2017/test", "isic2018", 529),
        ("isic2017-diagnosis/test", "isic2018-holdout/train", 390),
        ("kvasir-official/test", "kvasir-pranet/train", 111),
        ("kvasir-pranet/test", "kvasir/train", 52),
        ("isic2017/test", "isic2019", 595),
        ("isic2017/val", "isic2019", 150),
        ("isic2016/test", "isic2019", 353),
        ("isic2018/train", "isic2019/train", 2593),
    ],
)
def test_known_overlaps_follow_from_the_listed_ids(scored, other, count):
    assert len(official_ids(scored) & official_ids(other)) == count


def test_kvasir_has_the_pinned_splits_and_fingerprints(real):
    for name in ("kvasir", "kvasir-official", "kvasir-pranet"):
        benchmark = open_benchmark(name)
        assert id_digest(benchmark.cohort().ids) == benchmark.spec.test_digest
        assert benchmark.cohort().fingerprint == benchmark.spec.fingerprints["test"]


def test_a_copy_keeps_splits_subgroups_and_metric(real):
    cohort = open_benchmark("isic2017-small").cohort()
    assert Counter(cohort.groups["diagnosis"]) == {"nevus": 393, "melanoma": 117, "keratosis": 90}
    assert cohort.ranked_by == "jaccard"
    assert open_benchmark("isic2017-small-diagnosis").classes == [
        "melanoma",
        "seborrheic_keratosis",
    ]


def test_the_downscaled_copy_is_refused_and_leaves_nothing(run, shared, workspace):
    said = run("data", "import", "isic2017", shared / "data/isic2017-downscaled.zip", status=2).err
    assert "resized to 256 × 192" in said
    assert "--as" in said
    assert not [path for path in (workspace / "data").rglob("*") if path.is_file()]


def test_whole_parts_are_imported_and_partial_ones_left_out(run, shared):
    said = run("data", "import", "isic2016", shared / "data/isic2016-sample.zip").err
    assert "only 8 of the 900 train masks" in said
    assert ready(run) == {"isic2016-diagnosis"}
    assert (
        sum(case.labels["malignant"] for case in harness.cases("isic2016-diagnosis", "test")) == 75
    )


def test_isic2018_in_the_publishers_layout(run, shared, tmp_path):
    for split, name in (("train", "Training"), ("test", "Test")):
        folder = f"ISIC2018_Task1_{name}_GroundTruth"
        with zipfile.ZipFile(tmp_path / f"{folder}.zip", "w") as archive:
            archive.writestr(f"{folder}/LICENSE.txt", "terms")
            for number, case_id in enumerate(ids(shared, f"isic2018-{split}")):
                with archive.open(f"{folder}/{case_id}_segmentation.png", "w") as file:
                    Image.new("L", (4 + number % 3, 4), 255).save(file, "PNG")
    run("data", "import", "isic2018", tmp_path)
    assert ready(run) == {"isic2018", "isic2018-holdout"}
    assert (
        id_digest(run("data", "split", "isic2018-holdout").out.split())
        == catalog().benchmarks["isic2018-holdout"].test_digest
    )


@pytest.mark.parametrize("flat", [False, True])
def test_ph2_in_both_layouts(flat, run, shared, tmp_path):
    """Synthetic files, with the official IDs and number of pixels."""
    root, names = tmp_path / "PH2Dataset", ids(shared, "ph2")
    rest = catalog().datasets["ph2"].splits["test"].mask_pixels - 199 * 576 * 768
    lines = ["||   Name || Histological Diagnosis || Clinical Diagnosis || Asymmetry |"]
    for number, name in enumerate(names):
        case = root / "PH2 Dataset images" / name
        mask = Image.fromarray(disc(number, shape=(576, 768) if number else (1, rest)))
        places = {
            f"{name}_lesion.bmp": root / "trainy" if flat else case / f"{name}_lesion",
            f"{name}_R1_Label4.bmp": case / f"{name}_roi",
        }
        for file, folder in places.items():
            folder.mkdir(parents=True, exist_ok=True)
            (mask if "lesion" in file else Image.new("1", (2, 2))).save(folder / file)
        lines.append(f"|| {name} ||          ||      {2 if number < 40 else number % 2} ||    0 |")
    (root / "PH2_dataset.txt").write_bytes("\r\n".join([*lines, "", "Legends:"]).encode())
    assert "other sizes or contents" in run("data", "import", "ph2", root, status=2).err
    run("data", "import", "ph2", root, "--as", "drawn")
    assert Counter(open_benchmark("drawn").cohort().groups["diagnosis"]) == {
        "nevus": 160,
        "melanoma": 40,
    }
    assert np.array_equal(harness.cases("drawn", "test")[5].read_mask(), disc(5, shape=(576, 768)))


def test_the_publishers_file_wins_over_converted_duplicates(run, tmp_path):
    masks, images = tmp_path / "Test_GroundTruth", tmp_path / "Test_Data"
    masks.mkdir(), images.mkdir()
    Image.fromarray(disc(1)).save(masks / "ISIC_0000001_segmentation.png")
    Image.fromarray(disc(2)).convert("L").save(masks / "ISIC_0000001_segmentation.jpg")
    Image.new("RGB", (56, 40), "red").save(images / "ISIC_0000001.jpg")
    Image.new("RGB", (56, 40)).save(images / "ISIC_0000001.png")
    shutil.copy(images / "ISIC_0000001.png", images / "ISIC_0000001_superpixels.png")
    (images / "metadata.csv").write_text("image_id,age_approximate,sex\nISIC_0000001,55,female\n")
    assert "only 1 of the 600" in run("data", "import", "isic2017", tmp_path, status=2).err
    run("data", "import", "isic2017", tmp_path, "--as", "part")
    [case] = harness.cases("part", "test")
    assert np.array_equal(case.read_mask(), disc(1))
    assert case.read_image()[0, 0, 0] > 250
