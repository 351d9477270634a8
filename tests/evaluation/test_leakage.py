import shutil

import pytest

from tests.support import disc, discs, mean_dice, write_masks, write_photographs


def leak(run, name):
    [result] = run("show", name, "--json").json["results"]
    return result["leaked"], result["leaked_ids"]


@pytest.mark.parametrize(
    ("trained_on", "count"),
    [
        ([], None),
        (["none"], 0),
        (["isic2017-small/train", "isic2017/val", "isic2016", "external:ImageNet"], 0),
        (["isic2018/train"], 529),
        (["isic2018"], 529),
        (["isic2018-holdout/train", "isic2018-holdout/val"], 390 + 44),
        (["isic2018-holdout/train", "isic2018/train"], 529),
        (["isic2017"], 600),
        (["isic2017-diagnosis/test"], 600),
    ],
)
def test_leaks_are_counted_without_the_other_data_set(trained_on, count, run, real):
    words = [word for item in trained_on for word in ("--trained-on", item)]
    run("eval", real / "isic2017-cls-recod.txt", *words)
    [row] = run("board", "--json").json
    assert (row["leaked"], row["rank"]) == (count, None if count else 1)


def test_leaked_images_are_named_when_their_split_is_here(run, real):
    run("eval", real / "kvasir-pranet.zip", "--trained-on", "kvasir/train")
    run("eval", real / "kvasir-pranet-retrained.zip", "--trained-on", "kvasir-pranet/train")
    count, ids = leak(run, "kvasir-pranet")
    assert count == len(ids) == 52
    assert set(ids) <= set(run("data", "split", "kvasir", "--split", "train").out.split())
    run("compare", "kvasir-pranet", "kvasir-pranet-retrained", "--require", "better", status=1)


def test_a_list_of_ids_and_the_unseen_remainder(run, toy, tmp_path):
    (tmp_path / "seen.csv").write_text(
        "file,fold\nimages/CASE1.jpg,0\nimages/case2.jpg,1\nelsewhere.jpg,0\n"
    )
    folder = write_masks(tmp_path / "entry", discs(shift=2))
    run("eval", folder, "--trained-on", f"ids:{tmp_path / 'seen.csv'}")
    run("eval", folder)  # leaving the option out does not clear the declaration
    assert leak(run, "entry") == (2, ["case1", "case2"])
    unseen = mean_dice({name: toy[name] for name in list(toy)[2:]}, discs(shift=2))
    assert f"{100 * unseen:.2f}" in run("board").out


def test_identical_files_count_and_coinciding_names_do_not(run, toy, tmp_path):
    masks = discs(3, shift=5)
    images = write_photographs(tmp_path / "images", masks)
    shutil.copy(tmp_path / "toy-images/case7.png", images / "case1.png")
    run(
        "data",
        "add",
        "other",
        "--images",
        images,
        "--masks",
        write_masks(tmp_path / "masks", masks),
    )
    run(
        "eval",
        write_masks(tmp_path / "entry", discs(shift=1)),
        "-b",
        "toy",
        "--trained-on",
        "other",
    )
    assert leak(run, "entry") == (1, ["case7"])


def test_duplicates_within_a_benchmarks_own_splits_disqualify_nobody(run, tmp_path):
    for split in ("train", "test"):
        masks = {
            f"{split}{i}": mask
            for i, mask in enumerate(discs(2 if split == "train" else 12).values())
        }
        (
            write_masks(tmp_path / "masks" / split, masks),
            write_photographs(tmp_path / "images", masks),
        )
    assert (
        "test0 = train0"
        in run(
            "data", "add", "own", "--images", tmp_path / "images", "--masks", tmp_path / "masks"
        ).out
    )
    run("eval", tmp_path / "masks/test", "--name", "entry", "--trained-on", "own/train")
    assert leak(run, "entry") == (0, [])
    assert "test1 = train1" in run("show", "entry").out


@pytest.mark.parametrize("item", ["kvasr/train", "kvasir/training", "ph2/train", "ids:absent.txt"])
def test_an_unknown_source_is_an_error(item, run, toy, tmp_path):
    assert "Error" in run("eval", tmp_path / "toy-masks", "--trained-on", item, status=2).err


def test_public_images_in_ones_own_benchmark_are_not_presumed_clean(run, tmp_path):
    masks = write_masks(tmp_path / "m", {f"ISIC_00{12086 + i}": disc(i) for i in range(12)})
    run("data", "add", "own", "--masks", masks)
    run("eval", masks, "--name", "a", "--trained-on", "isic2018/train")
    run("eval", masks, "--name", "b", "--trained-on", "kvasir/train")
    assert (leak(run, "a")[0], leak(run, "b")[0]) == (None, 0)
    assert "isic2018/train may hold some of these images" in run("compare", "a", "b").out


def test_a_list_that_names_no_image_is_pointed_out(run, toy, tmp_path):
    (tmp_path / "seen.txt").write_text("0.png\n1.png")
    words = ["--trained-on", f"ids:{tmp_path / 'seen.txt'}"]
    assert "original IDs" in run("eval", tmp_path / "toy-masks", *words).err
