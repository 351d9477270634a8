import csv
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.files.sources import single_file
from harness.published.audit import audit
from harness.published.papers import papers, reported_rows
from harness.published.printed import Printed, PrintedRow
from harness.published.reading import read_printed


def impossible(rows):
    found = defaultdict(list)
    for finding in audit(rows):
        if finding.impossible:
            row = finding.rows[0]
            found[finding.breach.rule].append((row.model, str(row.scores[finding.breach.metric])))
    return dict(found)


def test_the_rules_find_what_cannot_be_right_in_the_papers():
    assert impossible(reported_rows()) == {
        "dice-ceiling": [
            ("M-Net+DC", "78.19"),
            ("CBAM+Baseline", "84.92"),
            ("R2U-Net", "88.05"),
            ("DS-Net", "87.5"),
        ],
        "accuracy-range": [
            ("VGG16", "81.2"),
            ("GoogLeNet", "81.7"),
            ("ResNet50", "83.0"),
            ("ResNet101", "83.4"),
            ("DenseNet100", "84.2"),
            ("ARDT-DenseNet", "85.7"),
            ("GoogLeNet", "75.8"),
            ("ResNet101", "84.3"),
            ("DenseNet100", "85.0"),
        ],
        "subgroup-range": [
            ("CSAG-DCCNet", "99.35"),
            ("SE Block+Baseline", "78.48"),
            ("FCN-32s", "96.72"),
            ("CSAG-DCCNet", "83.44"),
        ],
        "accuracy-floor": [("Bi L et al.", "86.2")],
    }


def test_conditional_findings_name_their_assumption():
    said = {f.breach.message: f.breach.assuming for f in audit(reported_rows())}
    assert (
        "over images" in said["Overall Accuracy 95.94 is not 96.55, its subgroups' mean by size."]
    )
    assert (
        "117"
        in said["Accuracy 86.8 is not the 85.15 that sensitivity 66.8 and specificity 89.6 give."]
    )
    assert "same run" in said["Sensitivity is 88.82 here and 89.92 in Table 3."]


def test_every_row_has_its_protocol():
    assert all(row.table and papers()[row.paper].splits[row.dataset] for row in reported_rows())


def test_the_shipped_figures_are_the_transcribed_ones(shared):
    path = shared / "spec/published.csv"
    with path.open() as file:
        due = sorted(
            (x["paper"], x["table"], x["model"], x["metric"].removesuffix("_index"), x["mean"])
            for x in csv.DictReader(file)
            if x["metric"] != "recall"  # repeats the sensitivity
        )
    rows = reported_rows()
    assert due == sorted(
        (row.paper, row.table, row.model, key, str(score.digits))
        for row in rows
        for key, score in row.scores.items()
    )
    assert impossible(read_printed(single_file(path)).rows) == impossible(rows)


def row(task="", subgroup="", n=None, **scores):
    printed = {key: Printed(Decimal(text)) for key, text in scores.items()}
    return PrintedRow(model="m", task=task, subgroup=subgroup, n=n, scores=printed)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([row(dice="0.878", jaccard="0.782")], []),
        ([row(dice="0.8780", jaccard="0.7820")], [("dice-ceiling", True)]),
        ([row(dice="0.70", jaccard="0.72")], [("dice-floor", True)]),
        ([row(dice="0.70", miou="0.72")], []),
        *(
            ([row(task, accuracy="0.95", sensitivity="0.80", specificity="0.90")], found)
            for task, found in {
                "classification": [("accuracy-range", True)],
                "": [("accuracy-range", False)],
                "segmentation": [],
                "multiclass": [],
                "7-class classification": [],
            }.items()
        ),
        *(
            (
                [row(n=n, dice="0.9"), row("", "a", 5, dice="0.7"), row("", "b", 5, dice="0.6")],
                found,
            )
            for n, found in {
                10: [("subgroup-range", True)],
                None: [("subgroup-range", False)],
                30: [],  # a third subgroup is not shown
            }.items()
        ),
    ],
)
def test_each_rule(rows, expected):
    assert [(f.breach.rule, f.impossible) for f in audit(rows)] == expected


def printed_rows(values, groups, digits, task, positives=None):
    """From metric to seeds × cases, NaN where a case does not count."""

    def rounded(x):
        return Decimal(f"{x:.{digits}f}")

    rows = []
    for name, keep in {"": np.ones(len(groups), bool), **{g: groups == g for g in groups}}.items():
        scores = {}
        for key, matrix in values.items():
            if len(part := matrix[:, keep & ~np.isnan(matrix[0])].T):
                sd = Printed(rounded(part.std(axis=0, ddof=1).mean())) if len(part) > 1 else None
                scores[key] = Printed(rounded(part.mean()), sd)
        counts = {"n": int(keep.sum()), "seeds": len(matrix)}
        counts |= {} if positives is None else {"positives": int(positives[keep].sum())}
        rows.append(PrintedRow(model="m", task=task, subgroup=name, scores=scores, **counts))
    return rows


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 3), st.integers(0, 17))
def test_true_results_are_never_flagged(seed, n, seeds, digits):
    rng = np.random.default_rng(seed)
    tp, fp, fn, tn = rng.integers(1, 9, (4, seeds, n)) ** rng.integers(0, 6, (4, 1, 1))
    groups = rng.choice(list("abc"), n)
    masks = {
        "dice": 2 * tp / (2 * tp + fp + fn),
        "jaccard": tp / (tp + fp + fn),
        "accuracy": (tp + tn) / (tp + fp + fn + tn),
        "sensitivity": tp / (tp + fn),
        "specificity": tn / (tn + fp),
    }
    assert audit(printed_rows(masks, groups, digits, "segmentation")) == []
    sick, right = rng.random(n) < 0.4, 1.0 * (rng.random((seeds, n)) < 0.7)
    labels = {
        "accuracy": right,
        "sensitivity": np.where(sick, right, np.nan),
        "specificity": np.where(sick, np.nan, right),
    }
    assert audit(printed_rows(labels, groups, digits, "classification", sick)) == []


def audit_text(run, tmp_path, text, *options, status=0):
    (path := tmp_path / "printed.csv").write_text(text, "utf-8")
    return run("audit", path, *options, status=status)


@pytest.mark.parametrize(
    "text",
    [
        "model,dice,jaccard\nfine,0.8491,0.7427\nodd,0.8805,0.6904\n",
        "Table 5\n\nMethod;DSC (%);IoU (%)\nfine;84,91;74,27\nodd;88,05;69,04\n* our run\n",
        ",Dice,Jaccard,HD95\nfine,0.8491,–,3.1\nodd,**88.05** ± 9.1,69.04% (30.2),12\n",
        "model,metric,mean,sd\nodd,Dice,88.05,\nodd,IoU,69.04,30.2\nodd,hd95,12,\n",
    ],
)
def test_tables_are_read_as_people_type_them(run, tmp_path, text):
    [finding] = audit_text(run, tmp_path, text, "--json").json["findings"]
    assert (finding["models"], finding["rule"], finding["value"]) == (
        ["odd"],
        "dice-ceiling",
        0.8805,
    )
    assert "above 81.68" in finding["message"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("model,dice\n", "no scores"),
        ("model,dice\nm,good\n", "line 2: dice is 'good'"),
        ("model,dice\nm,880.5\n", "no fraction or percentage"),
        ("model,dice,jaccard\nm,88.05,0.69\n", "unit is unclear"),
        ("model,dice,jaccard\nm,88,05,69,04\n", "decimal commas"),
        ("model,dice,DSC\nm,88,87\n", "mean the same"),
        ("model,dice,n\nm,88,many\n", "whole number"),
        ("model,metric,mean\nm,dice,88\nm,dice,87\n", "given before"),
    ],
)
def test_mistakes_are_named(run, tmp_path, text, message):
    assert message in audit_text(run, tmp_path, text, status=2).err


def test_a_table_that_no_rule_reaches_is_not_called_clean(run, tmp_path):
    (tmp_path / "printed.csv").write_text("model,auc\nm,0.9\n")
    outcome = run("audit", tmp_path / "printed.csv", status=2)
    assert "could be checked" in outcome.err
    assert "conflicts" not in outcome.out


def test_a_polyp_papers_headings_are_known_and_unchecked_rows_are_counted(run, tmp_path):
    text = audit_text(run, tmp_path, "Method,mDic,mIoU\na,0.80,0.85\nb,0.90,\n").out
    assert "No rule applies to 1 of those rows" in text


def test_the_command_lists_the_certain_first(run):
    brief, full = run("audit").out, run("audit", "--all").out
    assert "18 conflicts per image or pooled" in brief
    assert "Table 5, R2U-Net" in brief
    assert ", if " not in brief
    assert "if the scores are means over images" in full


def test_real_results_are_not_flagged(real_results):
    for results in real_results:
        cohort = results.cohort
        keys = ["dice", "jaccard", "accuracy", "sensitivity", "specificity", "precision", "mcc"]
        for entry in results.entries:
            values = {key: entry.matrix(key) for key in keys}
            for groups in cohort.groups.values():
                for digits in range(18):
                    rows = printed_rows(values, np.array(groups), digits, "segmentation")
                    assert audit(rows) == []
