import csv
import io
import shutil
import subprocess

import pytest
from rich.console import Console

from harness.analysis.board import board
from harness.analysis.compare import compare
from harness.analysis.entries import Leak
from harness.analysis.mean_ranks import mean_ranks
from harness.analysis.stability import rank_stability
from harness.views import formats, verdicts
from harness.views.boards import across_table, board_table, stability_table
from harness.views.latex import to_latex
from harness.views.latex_text import escape_latex
from tests.analysis.builders import classifiers, ids, results, scores, segmenter

AWKWARD = ["=1+1", "+a_b%c&d", "-x|y", "@[bold]*z* <b>", "\\input{x}$#^~"]


def field(names=("best", "close", "weak"), **fields):
    means = [0.8, 0.799, 0.6, 0.5, 0.4]
    entries = [segmenter(name, scores(i, means[i])) for i, name in enumerate(names)]
    return results(*entries, **fields)


def terminal(table, width=80):
    console = Console(file=io.StringIO(), width=width)
    formats.print_table(table, console)
    return console.file.getvalue()


@pytest.mark.parametrize("length", [4, 28, 40, 55])
def test_the_terminal_table_fits_80_columns_with_nothing_cut(length):
    table = board_table(board(field(["a" * length, "b", "c"])))
    text = terminal(table)
    assert max(map(len, text.splitlines())) <= 80
    for column in table.columns:
        assert column.optional or all(cell.text in text for cell in column.cells)


def test_a_name_wider_than_the_terminal_stays_whole():
    assert "a" * 100 in terminal(board_table(board(field(["a" * 100]))))


def test_a_wide_terminal_gets_the_optional_columns():
    table = board_table(board(field()))
    assert "HD95" not in terminal(table)
    assert "HD95" in terminal(table, 120)


def test_names_are_text_in_the_terminal():
    text = terminal(board_table(board(field([*AWKWARD[:4], "a\x1b[2Jb"]))))
    assert all(name in text for name in AWKWARD[:4])
    assert "\x1b" not in text


def test_csv_keeps_text_as_text_and_numbers_as_numbers():
    made = field(AWKWARD)
    rows = list(csv.DictReader(io.StringIO(formats.to_csv(board_table(board(made))))))
    assert [row["submission"] for row in rows] == [f"'{n}" for n in AWKWARD[:4]] + AWKWARD[4:]
    assert float(rows[0]["dice"]) == scores(0, 0.8).mean()
    table = verdicts.secondary_table(compare(made, AWKWARD[2], AWKWARD[0]))
    assert float(next(csv.DictReader(io.StringIO(formats.to_csv(table))))["difference"]) < 0


def test_csv_of_several_boards_has_one_header():
    tables = [board_table(board(made)) for made in (field(), classifiers(benchmark="other"))]
    rows = list(csv.DictReader(io.StringIO(formats.to_csv(*tables))))
    assert [row["benchmark"] for row in rows] == ["toy"] * 3 + ["other"] * 2
    assert rows[0]["auc"] == rows[-1]["dice"] == ""


def test_markdown_escapes_names():
    text = formats.to_markdown(board_table(board(field(AWKWARD))))
    assert r"| -x\|y |" in text
    assert r"| @\[bold\]\*z\* \<b\> |" in text


def test_latex_marks_the_best_and_those_level_with_it():
    made = field()
    made.entries.append(segmenter("leaky", scores(9, 0.9), Leak(50, ids(50))))
    text = to_latex(board_table(board(made), paper=True))
    rows = {line.split(" & ")[1]: line for line in text.splitlines() if " & " in line}
    dice = 100 * scores(0, 0.8)
    assert rf"\textbf{{{dice.mean():.2f} $\pm$ {dice.std(ddof=1):.2f}}}" in rows["best"]
    marks = {name: (row.count("textbf"), row.count("dagger")) for name, row in rows.items()}
    assert marks == {"Entry": (0, 0), "best": (3, 0), "close": (0, 3)} | dict.fromkeys(
        ["weak", "leaky"], (0, 0)
    )
    assert "SD over images" in text


def every_table():
    made = field(AWKWARD, synthetic=True, groups={"size": ["[a]"] * 198 + ["*b"] * 2})
    shown, verdict = board(made), compare(made, AWKWARD[2], AWKWARD[0], by="size")
    return [
        board_table(shown),
        board_table(shown, paper=True),
        stability_table(shown, rank_stability(shown), most=3),
        across_table(mean_ranks([shown])),
        verdicts.secondary_table(verdict),
        verdicts.subgroup_table(verdict),
    ]


def test_synthetic_benchmarks_are_called_so_in_every_format():
    for table in every_table():
        for write in (terminal, formats.to_markdown, to_latex):
            assert "(synthetic)" in write(table)
        assert all(r.get("synthetic") or "rank on toy (synthetic)" in r for r in table.records())


def test_ranks_beyond_the_last_column_are_added_up():
    assert every_table()[2].records()[-1]["rank_3_or_worse"] == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    body = "".join(map(to_latex, every_table()))
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout.decode()[-2000:]


def test_letters_that_pdflatex_lacks_are_spelt_out():
    assert escape_latex("β-nævus λ 痣") == r"$\beta$-nævus $\lambda$ (U+75E3)"
