"""Label tables as people save them: the right classes, splits and patients, or the remedy."""

import pytest

import harness
from harness.benchmarks.benchmark import open_benchmark
from tests.support import remedy, value, write_table


@pytest.fixture
def add(run, tmp_path):
    def add(header, cells, *words, status=0, count=60):
        lines = (f"c{i},{cells(i)}" for i in range(count))
        table = write_table(tmp_path / "labels.csv", f"image_id,{header}", lines)
        return run("data", "add", "c", "--labels", table, *words, status=status)

    return add


def positives():
    cases = harness.cases("c", "test")
    return {name: sum(case.labels[name] for case in cases) for name in cases[0].labels}


def test_diagnoses_that_differ_in_a_sign_stay_apart(add, run, tmp_path):
    names = ["nevus", "melanoma <1mm", "melanoma >1mm"]
    add("diagnosis", lambda i: names[i % 3])
    assert positives() == {"melanoma_over_1mm": 20, "melanoma_under_1mm": 20, "nevus": 20}
    lines = (
        f"c{i}," + ",".join("0.8" if k == i % 3 else "0.1" for k in range(3)) for i in range(60)
    )
    table = write_table(tmp_path / "p.csv", ",".join(["id", *names]), lines)
    assert value(run("eval", table, "--json"), "auc") == 1


def test_minus_one_is_the_negative_class_only_where_there_is_no_zero(add):
    assert "is '-1'" in add("y", lambda i: i % 3 - 1, status=2).err
    add("y", lambda i: -1 if i % 4 else 1)
    assert positives() == {"y": 15}


def test_numbered_diagnoses_are_read_once_confirmed(add):
    refusal = add("dx", lambda i: i % 3, status=2)
    assert "has the labels 0, 1, 2" in refusal.err
    add("dx", lambda i: i % 3, *remedy(refusal, "--class"))
    assert positives() == {"class_0": 20, "class_1": 20, "class_2": 20}


def test_a_yes_no_column_beside_the_diagnosis_is_not_taken_for_the_truth(add):
    def cells(i):
        return f"{'nevus' if i % 4 else 'melanoma'},{['yes', 'no'][i % 2]}"

    refusal = add("diagnosis,biopsied", cells, status=2)
    assert "--class 'diagnosis' or --class 'biopsied'" in refusal.err
    add("diagnosis,biopsied", cells, *remedy(refusal, "--class"))
    assert positives() == {"melanoma": 15, "nevus": 45}


@pytest.mark.parametrize("heading", ["lesion_id", "Sequence", "video id"])
def test_images_that_belong_together_stay_in_one_split(heading, add):
    add(
        f"{heading},melanoma",
        lambda i: f"L{i // 2},{i // 2 % 2}",
        "--splits",
        "70/10/20",
        count=200,
    )
    test = {int(case.id[1:]) for case in harness.cases("c", "test")}
    assert len(test) == 40
    assert all(i ^ 1 in test for i in test)


def test_images_of_no_known_lesion_stand_alone(add):
    add("lesion_id,melanoma", lambda i: f"{'L' if i < 10 else ''},{i % 2}")
    assert len(set(open_benchmark("c").cohort().patients)) == 51


def test_metadata_adds_to_the_label_tables_split_and_patients(add, tmp_path):
    def cells(i):
        return f"p{i // 2},{'train' if i < 20 else 'test'},{i // 2 % 2}"

    sites = write_table(tmp_path / "sites.csv", "id,site", (f"c{i},s{i % 2}" for i in range(60)))
    add("patient_id,split,melanoma", cells, "--metadata", sites, "--group", "site")
    cohort = open_benchmark("c").cohort()
    assert (len(cohort.ids), len(set(cohort.patients)), len(set(cohort.groups["site"]))) == (
        40,
        20,
        2,
    )
    write_table(sites, "id,split", (f"c{i},test" for i in range(60)))
    refusal = add("patient_id,split,melanoma", cells, "--metadata", sites, status=2)
    assert "says 'train'. Keep that column in only one" in refusal.err


def test_ham10000_as_it_is_has_no_lesion_in_two_splits(run, shared):
    table = shared / "data/HAM10000_metadata.csv"
    run("data", "add", "c", "--labels", table, "--splits", "70/10/20")
    lesion = dict(line.split(",")[1::-1] for line in table.read_text().splitlines())
    splits = [{lesion[i] for i in ids} for ids in open_benchmark("c").splits.values()]
    assert sum(map(len, splits)) == len(set().union(*splits)) == 7470
    assert list(positives()) == ["akiec", "bcc", "bkl", "df", "mel", "nv", "vasc"]


def test_signs_outside_ascii_are_kept(add):
    add("diagnosis", lambda i: ["nevus", "melanoma ≤1mm", "melanoma ≥1mm"][i % 3])
    assert list(positives()) == ["melanoma_at_least_1mm", "melanoma_at_most_1mm", "nevus"]


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("diagnosis", ["benign", "malignant"]),
        ("label", "01"),
        ("diagnosis_3", "ab"),
        ("Final dx", "012"),
    ],
)
def test_an_unrelated_column_is_noticed_however_the_diagnosis_is_written(heading, values, add):
    def cells(i):
        return f"{values[i // 2 % len(values)]},{['yes', 'no'][i % 2]}"

    assert f"--class '{heading}' or" in add(f"{heading},smoker", cells, status=2).err


def test_images_are_joined_through_every_column_that_groups_them(add):
    add("exam_id,lesion_id,m", lambda i: f"E{i // 3},L{i // 2},{i % 2}")
    cohort = open_benchmark("c").cohort()
    patients = dict(zip(cohort.ids, cohort.patients, strict=True))
    assert len(set(patients.values())) == 10
    assert all(patients[f"c{i}"] == patients[f"c{i // 6 * 6}"] for i in range(60))
