"""Tables as people and spreadsheets save them give the result of a clean one, or a message."""

import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import harness
from tests.support import value

RNG = np.random.default_rng(0)
IDS = [f"img{i}" for i in range(1, 31)]
LABELS = RNG.integers(0, 2, (30, 2))
PROBABILITIES = (0.3 * LABELS + 0.7 * RNG.random((30, 2))).round(3)


def table(values, header="image_id,melanoma,keratosis"):
    return "".join(
        f"{line}\n"
        for line in [header, *(f"{i},{a},{b}" for i, (a, b) in zip(IDS, values, strict=True))]
    )


def columns(text, order):
    return "".join(",".join(line.split(",")[i] for i in order) + "\n" for line in text.splitlines())


def numbered(text):
    return "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(text.splitlines()))


FORMS = {
    "crlf and bom": lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda t: t.replace("\n", "\r"),
    "unicode text": lambda t: t.replace(",", "\t").encode("utf-16"),
    "windows title": lambda t: f"Résultats été,,\n,,\n{t}".encode("cp1252"),
    "european": lambda t: "sep=;\n" + t.replace(",", ";").replace(".", ","),
    "quoted": lambda t: re.sub(r"[^,\n]+", r'"\g<0>"', t),
    "padded": lambda t: t.replace(",", " , "),
    "spaces": lambda t: t.replace(",", "  "),
    "empty rows and columns": lambda t: "".join(f",{line},,\n,,,,\n" for line in t.splitlines()),
    "title with a number": lambda t: f"Study,2024\n\n{t}",
    "capitals": lambda t: t.replace("image_id,melanoma,keratosis", "Image ID,MELANOMA,Keratosis"),
    "other column order": lambda t: columns(t, [2, 0, 1]),
    "other row order": lambda t: "\n".join([t.splitlines()[0], *t.splitlines()[:0:-1]]),
    "row numbers": numbered,
    "totals": lambda t: t + "Total,1,0\n",
    "units": lambda t: columns(t, [0, 2, 1]).replace("\n", "\n,(p),(p)\n", 1),
    "paths": lambda t: re.sub(r"img\d+", r"data/test/\g<0>.jpg", t),
}
PREDICTION_FORMS = {
    **FORMS,
    "no header": lambda t: t.split("\n", 1)[1],
    "no header, a title": lambda t: "My results\n" + t.split("\n", 1)[1],
    "unknown headings": lambda t: t.replace("image_id,melanoma,keratosis", "Id,task_1,task_2"),
    "decorated headings": lambda t: (
        columns(t, [0, 2, 1])
        .replace("melanoma", "p(melanoma)")
        .replace("keratosis", "keratosis_prob")
    ),
    "percentages": lambda t: re.sub(r"0\.\d+", lambda number: f"{float(number[0]):.1%}", t),
}


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def labelled(run, tmp_path):
    run("data", "add", "dx", "--labels", write(tmp_path / "labels.csv", table(LABELS)))


@pytest.mark.parametrize("form", PREDICTION_FORMS)
def test_predictions(form, labelled, run, tmp_path):
    outcome = run(
        "eval", write(tmp_path / "p.csv", PREDICTION_FORMS[form](table(PROBABILITIES))), "--json"
    )
    for i, name in enumerate(["melanoma", "keratosis"]):
        assert value(outcome, f"auc_{name}") == pytest.approx(
            roc_auc_score(LABELS[:, i], PROBABILITIES[:, i])
        )


@pytest.mark.parametrize("form", [*FORMS, "booleans"])
def test_labels(form, run, tmp_path):
    text = (
        table(LABELS == 1).upper().replace("IMG", "img")
        if form == "booleans"
        else FORMS[form](table(LABELS * 1.0))
    )
    run("data", "add", "dx", "--labels", write(tmp_path / "labels.csv", text))
    expected = {i: {"melanoma": a, "keratosis": b} for i, (a, b) in zip(IDS, LABELS, strict=True)}
    assert {case.id: case.labels for case in harness.cases("dx", "test")} == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t + "img3,0.1,0.2\n", "line 4, line 32"),
        (lambda t: re.sub(r"img3,.*\n", "", t), "missing: img3"),
        (lambda t: re.sub(r"img3,[^,]*", "img3,", t), "line 4 (img3): melanoma is empty"),
        (lambda t: re.sub(r"img3,[^,]*", "img3,1.2", t), "line 4 (img3): melanoma is '1.2'"),
        (lambda t: re.sub(r"img3,[^,]*", "img3,nan", t), "line 4"),
        (lambda t: t.replace(".", ","), "decimal commas"),
        (lambda t: t.replace("melanoma,keratosis", "keratosis,other"), "a column for each"),
        (lambda t: t.replace("melanoma,keratosis", "not_melanoma,keratosis"), "a column for each"),
        (lambda t: t.replace("melanoma,keratosis", "keratotic,melanocytic"), "a column for each"),
        (lambda t: columns(t, [0, 1, 1, 2]), "ambiguous"),
        (lambda t: columns(t, [0, 1]), "a column for each"),
        (lambda t: "", "no rows"),
        (lambda t: bytes(range(256)), "not a text file"),
    ],
)
def test_faults_in_predictions_are_named(change, cause, labelled, run, tmp_path):
    assert (
        cause
        in run(
            "eval", write(tmp_path / "p.csv", change(table(PROBABILITIES))), "-b", "dx", status=2
        ).err
    )


def test_a_bad_label_is_named_by_line(run, tmp_path):
    path = write(tmp_path / "labels.csv", re.sub(r"img3,\d", "img3,maybe", table(LABELS)))
    assert (
        "line 4 (img3): melanoma is 'maybe'"
        in run("data", "add", "dx", "--labels", path, status=2).err
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Benign", "malignant"], {"malignant": 1}),
        (["nevus", "Melanoma"], {"melanoma": 1, "nevus": 0}),
    ],
)
def test_one_column_of_diagnoses(names, expected, run, tmp_path):
    text = "image,dx\n" + "".join(
        f"{case_id},{names[1 - i % 2]}\n" for i, case_id in enumerate(IDS)
    )
    run("data", "add", "dx", "--labels", write(tmp_path / "labels.csv", text))
    assert harness.cases("dx", "test")[0].labels == expected


def numeric(header, row):
    """Forty cases whose IDs are numbers, in an order other than that of the rows."""
    ids = np.random.default_rng(1).permutation(40) + 1
    lines = [row.format(n=n, id=i, y=int(i % 3 == 0)) for n, i in enumerate(ids, 1)]
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("lesion_id,malignant", "{id},{y}"),
        ("lesion,malignant", "{id},{y}"),
        ("lesion_id,malignant", "{id}.0,{y}.0"),
        ("index,lesion_id,malignant", "{n},{id},{y}"),
        ("No,lesion,malignant", "{n},{id},{y}"),
        ("id,image,malignant", "{n},{id},{y}"),
    ],
)
def test_row_numbers_and_headings_are_not_cases(header, row, run, tmp_path):
    clean = write(tmp_path / "clean.csv", numeric("image,malignant", "{id},{y}"))
    other = write(tmp_path / "other.csv", numeric(header, row))
    run("data", "add", "a", "--labels", clean)
    if not header.startswith("id,"):
        assert value(run("eval", other, "-b", "a", "--json"), "auc") == 1
    run("data", "add", "b", "--labels", other, "--class", "malignant")
    assert value(run("eval", clean, "-b", "b", "--json"), "auc") == 1


def test_two_columns_that_could_be_the_id_are_refused(run, tmp_path):
    run("data", "add", "a", "--labels", write(tmp_path / "l.csv", numeric("image,x", "{id},{y}")))
    both = write(tmp_path / "p.csv", numeric("id,lesion_id,x", "{n},{id},{y}"))
    assert "id, lesion_id could each be the ID" in run("eval", both, "-b", "a", status=2).err
