import csv
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from harness.analysis.board import board
from harness.analysis.entries import Leak
from harness.analysis.loading import load_results
from harness.reports import citations, drawing
from harness.reports.content import Content, Place, SetFacts, Setting
from harness.reports.figures import charts
from harness.reports.verifying import verify
from harness.reports.writing import write_report
from harness.tasks.registry import task_for
from tests.analysis import builders

CITATION = "@article{key,\n title = {Moles & 100% more},\n author = {Mendon{\\c{c}}a},\n}"


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def text(path):
    return path.read_text("utf-8")


def content(results, columns=()):
    """Of all the entries, without a workspace."""
    cohort, name = results.cohort, results.cohort.benchmark
    rows = ", ".join(f"{{ entry = {json.dumps(entry.name)} }}" for entry in results.entries)
    keys = json.dumps([cohort.ranked_by, *columns])
    paper = f'[[tables]]\nbenchmark = "{name}"\ncolumns = {keys}\nrows = [{rows}]\n'
    place = Place(sets=[name], ranked_on=[name], repeats=[], ranked_by=cohort.ranked_by)
    key = f"{name}/test"
    setting = Setting(release="0", places={key: place}, facts={key: SetFacts()})
    return Content(paper, {key: results}, setting)


def renamed(entry, name, **fields):
    return replace(
        entry, name=name, runs=[replace(r, submission=name, **fields) for r in entry.runs]
    )


def test_the_table_is_the_mean_and_sd_of_the_scores(report):
    scores = [row for row in rows(report / "scores.csv") if row["submission"] == "my_net"]
    dice = np.array([float(row["dice"]) for row in scores]).reshape(2, -1)
    mean, sd = 100 * dice.mean(), 100 * dice.std(axis=1, ddof=1).mean()
    best, level, worse = re.findall(r".*\\pm.*\\\\", text(report / "table.tex"))
    assert rf"& \textbf{{{mean:.2f} $\pm$ {sd:.2f}}}" in best
    assert r"rival\textsuperscript{U} & $^\dagger$" in level
    assert "dagger" not in worse
    assert f"**{mean:.2f} ± {sd:.2f}**" in text(report / "table.md")
    assert f'class="number best">{mean:.2f} ± {sd:.2f}<' in text(report / "report.html")
    assert float(rows(report / "table.csv")[0]["dice"]) == pytest.approx(dice.mean())


def test_the_methods_say_what_was_done(report):
    said = text(report / "methods.md")
    fingerprint = load_results().cohort.fingerprint[:12]
    for fact in ("24 test images", fingerprint, "2TP / (2TP + FP + FN)", "Holm", "3 pairs"):
        assert fact in said
    assert r"2 for my\_net; the rest have 1" in said


def test_chosen_entries_and_columns(run, study, tmp_path):
    run("report", "rival", "weak", "--metric", "jaccard", "--column", "nsd", "-o", tmp_path)
    assert "| Method | Jaccard | NSD |" in text(tmp_path / "table.md")
    said = text(tmp_path / "methods.md")
    assert "training noise was not measured" in said
    assert "We scored 1 more on these images" in said
    a, b = (load_results().entry(name).matrix("jaccard")[0] for name in ("rival", "weak"))
    p = float(rows(tmp_path / "tests.csv")[1]["p_adjusted"])
    assert p == pytest.approx(stats.ttest_rel(a, b).pvalue)
    run("verify", tmp_path)
    assert "rescore --with" in run("report", "--column", "e_max", "-o", tmp_path, status=2).err
    assert "Did you mean 'rival'" in run("report", "rivl", "-o", tmp_path, status=2).err


def test_pictures_appear_only_on_request_and_do_not_linger(run, report):
    def has_pictures():
        embedded = any(b"/Subtype /Image" in f.read_bytes() for f in report.glob("figures/*.pdf"))
        return embedded, 'src="data:image/jpeg' in text(report / "report.html")

    assert has_pictures() == (False, False)
    assert "Check its terms" in run("report", "-o", report, "--images").err
    assert has_pictures() == (True, True)
    run("verify", report)
    run("report", "-o", report)
    assert has_pictures() == (False, False)
    assert not list(report.glob("figures/overlays*"))


def test_the_users_files_are_never_replaced(run, report, tmp_path):
    (report / "methods.tex").write_text("my own words")
    assert "methods.tex" in run("report", "-o", report, status=2).err
    assert text(report / "methods.tex") == "my own words"
    (paper := tmp_path / "paper").mkdir()
    (paper / "references.bib").write_text("mine")
    assert "references.bib" in run("report", "-o", paper, status=2).err
    assert [file.name for file in paper.iterdir()] == ["references.bib"]


@pytest.fixture
def awkward(study, tmp_path):
    """A report whose names mean something to LaTeX, HTML and spreadsheets."""
    results = load_results()
    first, second, third = results.entries
    entries = [
        renamed(first, "a_b 50% R&D $1 #2", provenance={"citation": CITATION}),
        renamed(second, "=1+1</script><i>", description="<img src=x>"),
        replace(renamed(third, r"@\input{x}|^~"), leak=Leak(2, results.cohort.ids[:2]), tries=3),
    ]
    cohort = replace(results.cohort, ids=[*results.cohort.ids[:-1], "-2+3"])
    columns = [key for key, metric in results.metrics.items() if first.has(metric)]
    write_report(content(replace(results, cohort=cohort, entries=entries), columns), tmp_path)
    return tmp_path


def test_names_stay_text(awkward):
    assert verify(awkward).problems == []
    for name in ("table.csv", "tests.csv", "scores.csv"):
        texts = {row[key] for row in rows(awkward / name) for key in {"submission", "id"} & {*row}}
        assert "'=1+1</script><i>" in texts
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in texts)
    page = text(awkward / "report.html")
    assert "</script><i>" not in page
    assert "<img src=x>" not in page
    assert "ᴸ" in text(awkward / "tests.md")
    assert "(3 tries)" in text(awkward / "methods.md")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(awkward):
    def call(*words):
        done = subprocess.run(words, cwd=awkward, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
        return done.stdout

    latex = ("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape")
    call(*latex, "report")
    call("bibtex", "report")
    call(*latex, "report")
    log = call(*latex, "report")
    assert "undefined" not in log
    assert r"\& 100\% more" in text(awkward / "report.bbl")
    bare = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    (awkward / "bare.tex").write_text(bare)
    call(*latex, "bare")


@pytest.mark.parametrize(
    "bibtex",
    [
        r"@misc{k, title={\input{secrets}}}",
        "@misc{k, title={^^5cinput}}",
        "@misc{k, title={open}",
        '@misc{k, title={x}} @preamble{"x"}',
        "Smith and Jones, 2020",
    ],
)
def test_only_plain_bibtex_is_passed_on(bibtex):
    assert not citations.is_plain(bibtex)
    assert citations.bibliography([bibtex, CITATION, CITATION]).count("@") == 1


def test_a_classifiers_report(tmp_path):
    patients = [f"{i // 2:06}" for i in range(120)]
    results = builders.classifiers(120, classes=("x", "y"), patients=patients)
    results = replace(results, entries=[renamed(e, e.name) for e in results.entries])
    write_report(content(results, list(task_for("classification", ["x"]).metrics)[:3]), tmp_path)
    said = text(tmp_path / "methods.md")
    for fact in ("60 patients", "DeLong", "bootstrap", "AUC is the area under the ROC curve"):
        assert fact in said
    assert (tmp_path / "figures/roc-2.pdf").exists()
    assert verify(tmp_path).problems == []


def test_the_pdf_draws_the_boards_numbers(study):
    [axes] = drawing.redrawn(next(charts(content(load_results()).grids[0])).figure).axes
    points = {y: x for line in axes.lines for x, y in line.get_xydata()}
    ends = {s[0, 1]: s[:, 0] for lines in axes.collections for s in lines.get_segments()}
    for place, row in enumerate(board(load_results())):
        assert axes.get_yticklabels()[place].get_text() == row.submission
        assert points[place] == pytest.approx(100 * row.summaries["dice"].value)
        assert ends[place] == pytest.approx(100 * np.array(row.summaries["dice"].ci))
