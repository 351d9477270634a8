import numpy as np
import pytest
from PIL import Image

import harness
from harness.benchmarks.benchmark import open_benchmark
from tests.support import disc, discs, mean_dice, value, write_masks, write_photographs


def test_own_data_is_test_only_and_ranked_by_dice(toy):
    benchmark = open_benchmark("toy")
    assert (benchmark.sizes, benchmark.spec.ranked_by) == ({"test": 12}, "dice")


def test_the_fingerprint_is_of_the_truth_and_not_of_its_files(run, toy, tmp_path):
    renamed = {f"{name}_mask": mask for name, mask in toy.items()}
    run(
        "data",
        "add",
        "again",
        "--masks",
        write_masks(tmp_path / "again", renamed, lambda p, m: np.save(p, m)),
    )
    fingerprint = open_benchmark("toy").cohort().fingerprint
    assert open_benchmark("again").cohort().fingerprint == fingerprint
    # Stored runs are compared by fingerprint, so its definition must never drift.
    assert fingerprint[:16] == "98ea90d0acab41e3"


def test_splits_keep_a_patients_images_together(run, tmp_path):
    masks = write_masks(tmp_path / "masks", discs(40))
    (tmp_path / "about.csv").write_text(
        "id,Patient ID,Site\n"
        + "".join(f"case{i},p{i % 10},{['Arm', 'arm', 'leg'][i % 3]}\n" for i in range(1, 41))
    )
    run(
        "data",
        "add",
        "own",
        "--masks",
        masks,
        "--metadata",
        tmp_path / "about.csv",
        "--group",
        "site",
        "--splits",
        "50/20/30",
        "--metric",
        "jaccard",
    )
    benchmark = open_benchmark("own")
    patients = [set(benchmark.cohort(split).patients) for split in ("train", "val", "test")]
    assert [len(each) for each in patients] == [5, 2, 3]
    assert len(set.union(*patients)) == 10
    assert len(set(benchmark.cohort().groups["site"])) == 2
    assert benchmark.spec.ranked_by == "jaccard"


def test_folders_named_for_splits_are_splits(run, tmp_path):
    write_masks(tmp_path / "masks/train", {"a": disc(1), "b": disc(2)})
    write_masks(tmp_path / "masks/test", {"c": disc(3)})
    run("data", "add", "own", "--masks", tmp_path / "masks")
    assert open_benchmark("own").splits == {"train": ["a", "b"], "test": ["c"]}


def test_an_image_without_its_mask_is_named(run, tmp_path):
    images, masks = (
        write_photographs(tmp_path / "i", discs(3)),
        write_masks(tmp_path / "m", discs(2)),
    )
    assert (
        "missing: case3"
        in run("data", "add", "own", "--images", images, "--masks", masks, status=2).err
    )


@pytest.mark.parametrize("name", ["kvasir", "isic2017-diagnosis", "../up", "demo"])
def test_a_name_must_be_free_and_plain(name, run, tmp_path):
    assert (
        name
        in run("data", "add", name, "--masks", write_masks(tmp_path / "m", discs(2)), status=2).err
    )


def test_changed_truth_needs_replace_and_then_rescore(run, toy, tmp_path):
    predicted, new = discs(shift=2), discs(shift=1)
    run("eval", write_masks(tmp_path / "old", predicted))
    masks = write_masks(tmp_path / "toy-masks", new)
    assert "has changed since" in run("eval", tmp_path / "old").err
    assert "--replace" in run("data", "add", "toy", "--masks", masks, status=2).err
    run("data", "add", "toy", "--masks", masks, "--replace")
    run("eval", write_masks(tmp_path / "fresh", discs(shift=3)))
    assert [row["submission"] for row in run("board", "--json").json] == ["fresh"]
    assert "harness rescore old" in run("compare", "old", "fresh", status=2).err
    assert value(run("rescore", "old", "--json")) == pytest.approx(mean_dice(new, predicted))
    assert {row["submission"]: row["tries"] for row in run("board", "--json").json} == {
        "old": 1,
        "fresh": 1,
    }


def test_test_masks_are_written_only_on_request(run, toy, tmp_path):
    run("data", "split", "toy", "-o", tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"images", "ids.txt"}
    run("data", "split", "toy", "-o", tmp_path / "out", "--test-truth")
    assert np.array_equal(Image.open(tmp_path / "out/masks/case3.png"), toy["case3"] * 255)
    assert run("data", "split", "toy").out.split() == [
        case.id for case in harness.cases("toy", "test")
    ]


@pytest.mark.parametrize(
    ("folders", "cause"),
    [(["train", "test", "extra"], "case2 lie outside"), (["train", "extra"], "case1 lie outside")],
)
def test_training_folders_never_become_test_cases(folders, cause, run, tmp_path):
    for number, folder in enumerate(folders):
        write_masks(tmp_path / "masks" / folder, {f"case{number}": disc(number)})
    assert cause in run("data", "add", "own", "--masks", tmp_path / "masks", status=2).err


def test_with_only_train_and_val_the_latter_is_the_test_split(run, tmp_path):
    masks = list(discs(30).items())
    write_masks(tmp_path / "masks/train", dict(masks[:20]))
    write_masks(tmp_path / "masks/val", dict(masks[20:]))
    assert (
        "double as the validation split"
        in run("data", "add", "own", "--masks", tmp_path / "masks").err
    )
    assert {case.id for case in harness.cases("own", "test")} == set(dict(masks[20:]))
    assert {case.id for case in harness.cases("own", "val")} < set(dict(masks[:20]))


def test_adding_again_drops_nothing_unasked(run, toy, tmp_path):
    again = ["data", "add", "toy", "--masks", tmp_path / "toy-masks"]
    assert "drop the image" in run(*again, status=2).err
    assert open_benchmark("toy").is_ready("test", images=True)
    (tmp_path / "about.csv").write_text("id,patient\n" + "".join(f"{i},p{i[-1]}\n" for i in toy))
    again += ["--images", tmp_path / "toy-images"]
    run(*again, "--metadata", tmp_path / "about.csv")
    assert "drop the patient" in run(*again, status=2).err
