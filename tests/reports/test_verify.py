import csv
import json
import re
import shutil

import pytest


def edit(path, pattern, replacement):
    changed, count = re.subn(pattern, replacement, path.read_text("utf-8"), count=1)
    assert count
    path.write_text(changed, "utf-8")


def problems(run, report):
    return run("verify", report, "--json", status=1).json["problems"]


def edit_scores(report, change):
    with (report / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    change(rows)
    with (report / "scores.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_it_needs_no_workspace_and_survives_the_post(run, report, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "empty"))
    for path in [*report.glob("*.tex"), *report.glob("*.csv")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    archive = shutil.make_archive(tmp_path / "supplement", "zip", tmp_path, "report")
    assert "does not show" in run("verify", archive).out
    assert not (tmp_path / "empty").exists()


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("table.tex", "Dice"),
        ("table.md", "Dice"),
        ("table.csv", "dice"),
        ("tests.tex", "Dice"),
        ("report.html", "Dice"),
    ],
)
def test_a_changed_cell_is_named(run, report, name, column):
    edit(report / name, r"(weak[^.\n]+?)\d+\.", r"\g<1>99.")
    [problem] = problems(run, report)
    assert problem.startswith(name)
    assert f"row weak, column {column}: has '99." in problem


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("table.tex", r"(weak\S*) & ", r"\1 & $^\\dagger$", "row weak, column Dice"),
        ("table.md", r".*rival.*\n", "", "was removed"),
        ("methods.tex", "24 test", "240 test", "240 test"),
        ("report.html", r'"x": \[\d', '"x": [1', "recomputed"),
        ("report.json", '"tries": 1', '"tries": 2', "column Tries"),
        ("scores.csv", "case03", "case99", "column id"),
        ("scores.csv", r"weak,case03.*\n", "", "lacks rows"),
        ("scores.csv", r"(case03,0,)\d+", r"\1many", "line 5 has no number for tp"),
    ],
)
def test_other_changes_are_found(run, report, name, pattern, replacement, message):
    edit(report / name, pattern, replacement)
    assert any(message in problem for problem in problems(run, report))


def test_a_changed_score_is_named_with_the_cells_that_it_moves(run, report):
    edit_scores(report, lambda rows: rows[-1].update(dice="0.99"))
    found = problems(run, report)
    assert "weak, seed 0, image case23: dice is 0.99; its counts give" in found[0]
    assert any("table.tex" in each and "row weak, column Dice" in each for each in found)


def test_a_score_in_no_table_is_covered_too(run, report):
    edit_scores(report, lambda rows: rows[0].update(nsd="0.123"))
    assert problems(run, report) == ["scores.csv was changed after the report was written"]


def test_figures_are_checked(run, report):
    shutil.copy(report / "figures/pairs.pdf", report / "figures/intervals.pdf")
    (report / "figures/pairs.pdf").unlink()
    assert problems(run, report) == [
        "figures/intervals.pdf was changed after the report was written",
        "figures/pairs.pdf is missing",
    ]


def test_what_is_no_report_is_refused(run, report):
    assert "no report.json" in run("verify", report / "figures", status=2).err
    record = json.loads((report / "report.json").read_bytes())
    (report / "report.json").write_text(json.dumps(record | {"checksums": {"../notes.txt": ""}}))
    assert "not the record of a report" in run("verify", report, status=2).err
