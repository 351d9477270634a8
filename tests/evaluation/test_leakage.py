import shutil

import numpy as np
import pytest
from PIL import Image

from harness.benchmarks.image_sets import pinned
from harness.data.official import official_ids
from harness.submission.training_data import resolve_training_data
from tests.support import (
    disc,
    discs,
    mean_dice,
    row_of,
    write_distinct_photographs,
    write_masks,
    write_model,
    write_photographs,
    write_table,
)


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
        (["isic2019"], 595),
        (["external:ISIC-2019 training set"], 595),
        (["external:the ISIC archive"], None),
        (["external:HyperKvasir"], 0),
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


def test_duplicates_within_official_splits_disqualify_nobody(run, real):
    words = "-b", "isic2017-small-diagnosis", "--trained-on", "isic2017/train"
    run("eval", real / "isic2017-cls-recod.txt", *words)
    assert leak(run, "isic2017-cls-recod") == (0, [])
    assert "ISIC_0015982 = ISIC_0012175" in run("show", "isic2017-cls-recod").out


@pytest.mark.parametrize("item", ["kvasr/train", "kvasir/training", "ph2/train", "ids:absent.txt"])
def test_an_unknown_source_is_an_error(item, run, toy, tmp_path):
    assert "Error" in run("eval", tmp_path / "toy-masks", "--trained-on", item, status=2).err


def test_public_images_in_ones_own_benchmark_are_known_without_their_data_set(run, tmp_path):
    names = ["ISIC_0000000", "isic_0000001_downsampled", *(f"ISIC_999999{i}" for i in range(8))]
    run(
        "data",
        "add",
        "own",
        "--masks",
        write_masks(tmp_path / "m", dict(zip(names, discs(10).values(), strict=True))),
    )
    predicted = write_masks(tmp_path / "p", dict(zip(names, discs(10, 1).values(), strict=True)))
    run("eval", predicted, "--name", "a", "--trained-on", "isic2019")
    run("eval", predicted, "--name", "b", "--trained-on", "kvasir/train")
    assert (leak(run, "a"), leak(run, "b")) == ((2, names[:2]), (0, []))


def test_a_list_that_names_no_known_image_leaves_the_entry_in_doubt(run, submit, tmp_path):
    (tmp_path / "seen.txt").write_text("0.png\n1.png")
    assert "original IDs" in submit(1, "--trained-on", f"ids:{tmp_path / 'seen.txt'}").out
    assert "undeclared" in row_of(run, "entry")["marks"]


def test_a_list_of_numbers_must_name_its_data_set(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, shift in (("clinic", 0), ("colon", 6), ("p", 7)):
        write_masks(tmp_path / name, {str(i): disc(i, shift) for i in range(1, 13)})
    run("data", "add", "clinic", "--masks", "clinic")
    run("data", "add", "colon", "--masks", "colon")
    (tmp_path / "seen.txt").write_text("\n".join(f"{i}.png" for i in range(1, 13)))
    words = "eval", "p", "-b", "colon", "--trained-on"
    said = run(*words, "ids:seen.txt", status=2).err
    assert "colon/ids:seen.txt or clinic/ids:seen.txt" in said
    for dataset, count in (("clinic", 0), ("colon", 12)):
        run(*words, f"{dataset}/ids:seen.txt")
        assert leak(run, "p")[0] == count


def test_a_leak_outlives_a_call_that_declares_nothing(submit, run, tmp_path):
    submit(1, "--trained-on", "toy/test")
    resaved = write_masks(tmp_path / "resaved", discs(shift=1), np.save)
    run("eval", resaved, "--name", "entry")
    assert leak(run, "entry")[0] == 12


RED = "def predict(image): return image[..., 0] > 120"


@pytest.fixture
def clinic(run, tmp_path, monkeypatch):
    """Forty cases on disk. Adds them as a benchmark that trains on the given ones."""
    monkeypatch.chdir(tmp_path)
    masks = discs(40)
    write_masks(tmp_path / "masks", masks)
    write_distinct_photographs(tmp_path / "images", masks)
    write_masks(tmp_path / "p", discs(40, shift=1))

    def add(train, *words, name="c", patient=lambda i: i):
        lines = (f"case{i},{'train' if i in train else 'test'},{patient(i)}" for i in range(1, 41))
        table = write_table(tmp_path / "cases.csv", "id,split,patient", lines)
        return run("data", "add", name, "--masks", "masks", "--metadata", table, *words)

    return add


def cases(numbers):
    return len(numbers), sorted(f"case{i}" for i in numbers)


@pytest.mark.parametrize("entry", ["m", "p"])
def test_a_new_split_does_not_clean_an_old_model(entry, clinic, run, tmp_path):
    clinic(range(1, 21), "--images", "images")
    write_model(tmp_path / "m", RED)
    words = "eval", entry, "-b", "c", "--trained-on", "c/train"
    run(*words)
    assert leak(run, entry) == (0, [])
    clinic(range(11, 31), "--images", "images", "--replace")
    run("remove", entry)
    run(*words, "--name", "renamed")
    assert leak(run, "renamed") == cases(range(1, 11))


def test_a_new_split_does_not_clean_a_checkpoint(clinic, run, tmp_path):
    clinic(range(1, 21), "--images", "images")
    code = "import torch\ndef build(): return torch.nn.Conv2d(3, 1, 1)"
    write_model(tmp_path / "m", code, 'entry = "model.py:build"\nsize = [40, 56]')
    words = "m", "-b", "c", "--recipe", "short", "--set", "learning_rate=0.3"
    run("train", *words)
    clinic(range(11, 31), "--images", "images", "--replace")
    run("eval", *words)
    assert leak(run, "m+short+learning_rate=0.3") == cases(range(1, 11))


def test_masks_alone_show_the_same_cases_under_another_name(clinic, run):
    clinic(range(1, 21))
    clinic(range(11, 31), name="again")
    run("eval", "p", "-b", "again", "--trained-on", "c/train")
    assert leak(run, "p") == cases(range(1, 11))


def test_a_name_ending_in_diagnosis_implies_no_shared_split(clinic, run, tmp_path):
    clinic(range(1, 21), "--images", "images")
    labels = write_table(
        tmp_path / "labels.csv", "id,m", (f"case{i},{i % 2}" for i in range(1, 21))
    )
    write_table(tmp_path / "q.csv", "id,m", (f"case{i},{i % 2 / 3 + i / 50}" for i in range(1, 21)))
    words = "eval", "q.csv", "-b", "c-diagnosis", "--trained-on", "c/train"
    run("data", "add", "c-diagnosis", "--labels", labels)
    assert (
        "no files are here to tell them apart. Add both data sets with --images" in run(*words).out
    )
    assert leak(run, "q")[0] is None
    run("data", "add", "c-diagnosis", "--labels", labels, "--images", "images")
    assert leak(run, "q") == cases(range(1, 21))


COPIES = {
    "bytes": lambda image: image,
    "resized": lambda image: image.resize((112, 80), Image.NEAREST),
    "mirrored": lambda image: image.transpose(Image.FLIP_LEFT_RIGHT),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_copies_of_training_images_in_ones_own_test_split_are_leaked(copy, clinic, run):
    for i in range(1, 11):
        copy(Image.open(f"images/case{i}.png")).save(f"images/case{i + 20}.png")
    assert "counts as leaked on 10 test images" in clinic(range(1, 21), "--images", "images").out
    run("eval", "p", "--trained-on", "c/train")
    assert leak(run, "p") == cases(range(21, 31))
    assert "case21 = case1" in run("board").out


def test_test_images_of_a_training_patient_are_leaked(clinic, run):
    said = clinic(range(1, 21), patient=lambda i: i // 3).out
    assert "counts as leaked on" not in said
    said = clinic(range(1, 20), "--replace", patient=lambda i: i // 3).out
    assert "counts as leaked on 1 test image" in said
    run("eval", "p", "--trained-on", "c/train")
    assert leak(run, "p") == cases([20])


def test_a_copy_that_was_split_anew_is_not_the_official_training_split(run, tmp_path):
    train, test = (sorted(official_ids(f"isic2017/{split}")) for split in ("train", "test"))
    for split, names in (("train", test[:6]), ("test", train[:12])):
        masks = {f"{name}_segmentation": disc(i) for i, name in enumerate(names)}
        write_masks(tmp_path / "copy" / split, masks)
    run("data", "import", "isic2017", tmp_path / "copy", "--as", "anew")
    training = resolve_training_data(["anew/train"], tmp_path)
    assert [image.id for image in pinned(training.images["anew/train"])] == test[:6]


def test_a_lost_record_of_the_training_images_is_a_doubt(clinic, run, workspace):
    clinic(range(1, 21))
    run("eval", "p", "--trained-on", "c/train")
    shutil.rmtree(workspace / "image-sets")
    assert leak(run, "p")[0] is None


def test_an_unedited_template_declares_nothing(run, toy, tmp_path):
    run("new", tmp_path / "t", "--template", "predict")
    run("eval", tmp_path / "t", "-b", "toy")
    assert row_of(run, "t")["leaked"] is None


def test_a_copy_of_the_truth_is_listed_without_a_rank_or_a_verdict(submit, run, tmp_path):
    submit(0, "--trained-on", "none", name="copy"), submit(1)
    assert (row_of(run, "copy")["rank"], row_of(run, "entry")["rank"]) == (None, 1)
    assert "equals truth" in row_of(run, "copy")["marks"]
    verdict = run("compare", "copy", "entry", "--json").json
    assert (verdict["p"], verdict["verdict"]) == (None, "inconclusive")
    assert "predictions equal the ground truth" in verdict["sentence"]
    run("report", "-o", tmp_path / "report")
    assert "equal the ground truth" in (tmp_path / "report/methods.md").read_text()
    run("verify", tmp_path / "report")


@pytest.mark.parametrize("edit", ["note", "trimmed", "comment"])
def test_a_small_edit_does_not_make_a_new_model(edit, clinic, run, tmp_path):
    clinic(range(1, 21), "--images", "images")
    entry = write_model(tmp_path / "m", RED) if edit == "comment" else tmp_path / "p"
    words = "eval", entry, "-b", "c", "--trained-on", "c/train"
    run(*words)
    clinic(range(11, 31), "--images", "images", "--replace")
    if edit == "trimmed":
        (entry / "case15.png").unlink()
    else:
        (entry / ("notes.md" if edit == "note" else "train.py")).write_text("# a comment")
    assert "c/train has changed since" in run(*words).err
    assert leak(run, entry.name) == cases(range(1, 11))


def test_a_model_that_was_trained_again_takes_the_new_split(clinic, run, tmp_path):
    clinic(range(1, 21), "--images", "images")
    folder = write_model(tmp_path / "m", RED.replace("120", "int(open('head.txt').read())"))
    (folder / "backbone.pth").write_text("frozen")
    for threshold in (120, 100):
        (folder / "head.txt").write_text(str(threshold))
        run("eval", "m", "-b", "c", "--trained-on", "c/train")
        assert leak(run, "m") == (0, [])
        clinic(range(11, 31), "--images", "images", "--replace")


@pytest.mark.parametrize("text", [",image\n0,7.png\n1,8.png\n2,9.png", ",image_id\n0,7\n1,8\n2,9"])
def test_row_numbers_in_a_list_are_not_ids(text, run, tmp_path):
    for name, shift in (("truth", 0), ("p", 1)):
        write_masks(tmp_path / name, {str(i): disc(i, shift) for i in range(12)})
    run("data", "add", "c", "--masks", tmp_path / "truth")
    (tmp_path / "seen.csv").write_text(text)
    run("eval", tmp_path / "p", "--trained-on", f"c/ids:{tmp_path / 'seen.csv'}")
    assert leak(run, "p") == (3, ["7", "8", "9"])


def test_ones_own_data_is_not_external(submit, run):
    submit(1, "--trained-on", "external:toy")
    assert leak(run, "entry")[0] == 12
