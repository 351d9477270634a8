"""Tables that a paper.toml describes, on the shipped results and on synthetic ones."""

import csv
import re
import shutil
import subprocess

import pytest

import harness
from harness.stats.multiple import holm
from tests.reports import studies
from tests.support import row_of

PAPER = r"""
[[tables]]
name = "polyp"
benchmark = "polyp"
caption = "A caption as long as any may be, with words enough to reach the limit that the schema sets on them all"
columns = ["dice_sweep", "jaccard_sweep", "weighted_f", "s_measure", "e_mean", "e_max", "mae"]
style.scale = "fraction"
rows = [
  { title = '=A_b & <i>{x}\input{y} 5%', cite = "a_b", quoted.kvasir-pranet = { dice_sweep = 0.90, mae = "3.04%" } },
  { entry = "shipped/unet-retrained", title = "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW and more words" },
  { entry = "shipped/pranet" },
  { entry = "shipped/fednet", title = "FeDNet++ (ours)" },
]

[[tables]]
name = "ablation"
benchmark = "kvasir-pranet"
columns = ["dice", "parameters", "gmacs"]
ticks = ["FFB", "AMB"]
against = "shipped/ce-net+short+size=192"
rows = [
  { entry = "shipped/ce-net+short+size=192" },
  { entry = "shipped/fac-net+short+size=192", has = ["FFB", "AMB"] },
  { entry = "shipped/fednet" },
]

[[tables]]
name = "skin"
benchmark = "skin"
columns = ["dice", "pooled_jaccard", "hd95_px"]
style = { spread = true, intervals = true }
rows = [
  { entry = "shipped/ce-net", group = "Baselines" },
  { entry = "shipped/fac-net", group = "Published systems" },
  { entry = "shipped/pran", group = "Published systems" },
]
"""


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "mine.toml").write_text(PAPER, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(folder / "home"))
        return harness.report(folder / "results", paper=folder / "mine.toml").folder


def test_the_main_table_has_the_printed_numbers_and_never_tests_a_quoted_row(results, run):
    table = (results / "polyp.md").read_text("utf-8").splitlines()
    quoted, _, pranet, ours = ([cell.strip() for cell in line.split("|")] for line in table[4:8])
    assert [ours[2 + 7 * at] for at in range(4)] == [
        "**0.924**",
        "**0.930**",
        "**0.823**",
        "**0.911**",
    ]
    assert (quoted[2], quoted[8], quoted[1][-8:]) == ("0.90", "0.030", "‡ [@a_b]")
    assert (pranet[16], pranet[30]) == ("–", "–")
    assert "Holm over all pairs of rows" in table[0]
    assert "over the 3 pairs of measured rows" in (results / "methods.md").read_text("utf-8")
    run("verify", results)


def test_an_ablation_tests_each_row_against_the_chosen_one(results):
    reference, *others = rows(results / "ablation.csv")
    alone = [
        harness.compare(row["submission"], reference["submission"], "kvasir-pranet")
        for row in others
    ]
    assert [float(row["p_adjusted"]) for row in others] == pytest.approx(holm([v.p for v in alone]))
    assert [float(row["gap"]) for row in others] == pytest.approx([v.difference for v in alone])
    assert (others[0]["has AMB"], float(others[0]["parameters_millions"])) == ("True", 30.306248)


def test_titles_and_quoted_text_stay_text(results):
    assert rows(results / "polyp.csv")[0]["title"] == "'=A_b & <i>{x}\\input{y} 5%"
    assert "<i>" not in (results / "report.html").read_text("utf-8").partition("<script id")[0]
    assert (
        "\\input{y}"
        not in (results / "polyp.tex").read_text() + (results / "methods.tex").read_text()
    )


def test_the_short_methods_are_three_sentences(results):
    assert len((results / "methods-short.md").read_text("utf-8").splitlines()) == 3


@pytest.mark.parametrize("name", ["llncs", "IEEEtran"])
def test_the_tables_fit_the_page(name, results, tmp_path):
    if not shutil.which("kpsewhich") or subprocess.call(["kpsewhich", f"{name}.cls"]):
        pytest.skip(f"needs LaTeX's {name}")
    tables = [
        path
        for path in sorted(results.glob("*.tex"))
        if path.stem.startswith(("polyp", "abl", "skin"))
    ]
    body = "".join(path.read_text("utf-8") + r"\clearpage" for path in tables)
    assert set(re.findall(r"fontsize\{(\d+)", body)) <= {"7", "8"} and "resizebox" not in body
    source = (
        rf"\documentclass{{{name}}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.findall("Overfull.*|Float too large.*", done.stdout)


def test_the_description_is_part_of_what_is_verified(results, run, tmp_path):
    copy = shutil.copytree(results, tmp_path / "copy")
    (copy / "paper.toml").write_text(
        PAPER.replace('  { entry = "shipped/pranet" },\n', ""), "utf-8"
    )
    assert any(
        "polyp.tex" in each for each in run("verify", copy, "--json", status=1).json["problems"]
    )


def test_shipped_entries_join_a_family_only_when_asked(run, real, tmp_path):
    names = "kvasir-pranet", "kvasir-pranet-retrained"
    run("eval", *(real / f"{name}.zip" for name in names), "-b", "kvasir-pranet")
    assert "left out" in run("report", "-o", tmp_path).err
    _, second = rows(tmp_path / "tests.csv")
    assert float(second["p_adjusted"]) == pytest.approx(harness.compare(*names).p)
    assert [row["submission"] for row in run("board", "--no-shipped", "--json").json] == [*names]


def test_no_style_hides_a_leak(run, study, tmp_path):
    studies.evaluate(run, tmp_path, "cheat", 0.6, "--trained-on", "discs", draw=5)
    run("paper", paper := tmp_path / "paper.toml", "-b", "discs")
    paper.write_text(paper.read_text("utf-8").replace('title = "cheat"', 'title = "Ours"'), "utf-8")
    run("report", "--paper", paper, "-o", tmp_path)
    table = (tmp_path / "table.md").read_text("utf-8")
    assert "| Oursᴸ | ᴸ9" in table and "ᴸ Trained on scored images" in table
    assert "excludes Ours from the ranking" in (tmp_path / "methods-short.md").read_text("utf-8")
    assert "paper.toml" in run("report", "-o", tmp_path, status=2).err  # the only copy is kept


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('rows = [{ entry = "rivl" }]', "Did you mean 'rival'"),
        ('rows = [{ entry = "weak" }, { entry = "weak" }]', "two rows"),
        ('rows = [{ entry = "weak", quoted.dice = 0.9 }]', "scores are measured"),
        ('rows = [{ entry = "weak" }, { title = "X", quoted.dice = 89.8 }]', "89.8%"),
        ('rows = [{ entry = "weak" }, { title = "X", quoted.dise = 0.8 }]', "Did you mean 'dice'"),
        ('rows = [{ entry = "weak", cite = "a}\\\\input{b" }]', "BibTeX key"),
        ('rows = [{ entry = "weak" }]\nagainst = "rival"', "`against`"),
        ('rows = [{ entry = "weak" }]\nname = "../x"', "name"),
        ('rows = [{ entry = "weak" }]\nname = "scores"', "two files"),
        ('rows = [{ entry = "weak" }]\nmarks = false', "unknown key"),
    ],
)
def test_mistakes_are_explained(table, cause, run, study, tmp_path):
    (paper := tmp_path / "p.toml").write_text(
        f'[[tables]]\nbenchmark = "discs"\ncolumns = "dice"\n{table}'
    )
    assert cause in run("report", "--paper", paper, "-o", tmp_path / "out", status=2).err
    assert not (tmp_path / "out").exists()


def test_the_figure_shows_the_chosen_cases(run, study, tmp_path):
    run("report", "-o", tmp_path, "--case", "case03", "--case", "case17")
    assert "chosen by the authors" in (tmp_path / "report.tex").read_text()
    if shutil.which("pdftotext"):
        shown = subprocess.check_output(
            ["pdftotext", tmp_path / "figures/overlays.pdf", "-"], text=True
        )
        assert all(
            word in shown for word in ("Truth", "my_net", "rival", "weak", "case03", "case17")
        )
    assert "Unknown image" in run("report", "-o", tmp_path, "--case", "x", status=2).err


def test_a_verified_report_can_be_imported(run, report, tmp_path, monkeypatch):
    before = harness.compare("my_net", "weak")
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "other"))
    run("runs", "import", report, "--only", "my_net", "--as", "theirs")
    studies.add_benchmark(run, tmp_path)
    studies.evaluate(run, tmp_path, "mine", 4.0, draw=4)
    after = harness.compare("theirs", "mine")
    assert (after.p, after.seeds, after.conventions) == (before.p, (2, 1), before.conventions)
    assert "imported" in row_of(run, "theirs")["marks"]
    (report / "table.md").write_text("edited")
    assert "does not verify" in run("runs", "import", report, status=2).err


def test_what_a_table_cannot_show_or_test_is_said(run, tmp_path):
    rows = '[{ entry = "shipped/pranet" }, { entry = "shipped/fednet" }, { title = "X", quoted.%s = 0.9 }]'
    text = '[[tables]]\nbenchmark = "polyp"\ncolumns = "pooled_dice"\nagainst = "shipped/pranet"\nrows = '
    words = "report", "--paper", tmp_path / "paper.toml", "-o", tmp_path / "out"
    (tmp_path / "paper.toml").write_text(text + rows % "dice")
    assert "X quotes dice, and the table's columns are pooled_dice" in run(*words, status=2).err
    (tmp_path / "paper.toml").write_text(text + rows % "pooled_dice")
    run(*words)
    assert "Not tested on cvc-colondb and the mean" in (tmp_path / "out/table.md").read_text()
    assert "unless it is pooled" in (tmp_path / "out/methods.md").read_text()
