"""The text files of a report, by name."""

from collections.abc import Sequence

from harness.metrics import formatting
from harness.report import citations, tables
from harness.report.content import Content
from harness.report.methods import methods
from harness.report.page import page
from harness.views import formats
from harness.views.figures.by_task import Chart
from harness.views.formats import escape_latex, escape_markdown
from harness.views.table import Table

SCORES, PAGE, OVERLAYS = "scores.csv", "report.html", "figures/overlays.jpg"


def documents(content: Content, charts: Sequence[Chart], overlays: bytes) -> dict[str, str]:
    board, entries, said = content.board, content.results.entries, methods(content)
    shown = {"table": tables.main_table(board), "tests": tables.tests_table(board)}
    files = {}
    for name, table in shown.items():
        files[f"{name}.tex"] = _fitted(table, f"tab:{content.cohort.benchmark}-{name}")
        files[f"{name}.md"] = formats.to_markdown(table)
        files[f"{name}.csv"] = formats.to_csv(table)
    cited = [content.setting.citation, *(e.runs[0].provenance.get("citation", "") for e in entries)]
    references = citations.bibliography(cited)
    captions = {chart.name: chart.caption for chart in charts}
    captions |= {"overlays": content.setting.overlays} if content.setting.overlays else {}
    runs = [run for entry in entries for run in entry.runs]
    return files | {
        "methods.tex": "".join(s.written(escape_latex, _latex_cite) + "\n" for s in said),
        "methods.md": "".join(s.written(escape_markdown, _pandoc_cite) + "\n" for s in said),
        "references.bib": references,
        "report.tex": _article(formatting.place(content.cohort), captions, bool(references)),
        PAGE: page(content, list(shown.values()), said, references, charts, overlays),
        SCORES: formats.to_csv(tables.scores_table(board, runs)),
    }


def _latex_cite(keys: Sequence[str]) -> str:
    return rf"~\cite{{{','.join(keys)}}}"


def _pandoc_cite(keys: Sequence[str]) -> str:
    return f" [{'; '.join(f'@{key}' for key in keys)}]"


def _fitted(table: Table, label: str) -> str:
    """With a label, and shrunk to the line if it is too wide and graphicx is loaded."""
    opening = [
        rf"\label{{{label}}}\smallskip",
        r"\providecommand{\resizebox}[3]{#3}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        r"\begin{tabular}",
    ]
    text = formats.to_latex(table).replace(r"\begin{tabular}", "\n  ".join(opening))
    return text.replace(r"\end{tabular}", r"\end{tabular}}")


def _article(place: str, captions: dict[str, str], has_references: bool) -> str:
    lines = [
        r"\documentclass{article}",
        r"\usepackage{booktabs,graphicx,url}",
        r"\begin{document}",
        rf"\section*{{Results on {escape_latex(place)}}}",
        r"\suppressfloats[t]",
        *(rf"\input{{{name}}}" for name in ("methods", "table", "tests")),
    ]
    for name, caption in captions.items():
        lines += [
            r"\begin{figure}",
            r"  \centering",
            rf"  \includegraphics[width=\linewidth,height=0.8\textheight,keepaspectratio]"
            rf"{{figures/{name}.pdf}}",
            rf"  \caption{{{escape_latex(caption)}}}",
            r"\end{figure}",
        ]
    if has_references:
        lines += [r"\clearpage", r"\bibliographystyle{plain}", r"\bibliography{references}"]
    return "\n".join([*lines, r"\end{document}", ""])
