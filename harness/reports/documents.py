"""The text files of a report, by name."""

from collections.abc import Callable, Sequence

from harness.metrics import formatting
from harness.reports import citations, tables
from harness.reports.content import Content
from harness.reports.methods import Sentence, methods, short_methods
from harness.reports.page import page
from harness.reports.paper import PAPER, tests_name
from harness.views import formats
from harness.views.figures.by_task import Chart
from harness.views.latex import to_latex
from harness.views.latex_text import cite, escape_latex
from harness.views.table import Table

SCORES, PAGE, OVERLAYS = "scores.csv", "report.html", "figures/overlays.jpg"


def documents(content: Content, charts: Sequence[Chart], overlays: bytes) -> dict[str, str]:
    files, shown = {PAPER: content.paper_text}, dict[str, Table]()
    for grid in content.grids:
        own = {
            grid.spec.name: tables.main_table(grid),
            tests_name(grid.spec): tables.tests_table(grid),
        }
        for name, table in own.items():
            label = f"tab:{grid.results.name}-{name}"
            files[f"{name}.tex"] = to_latex(table, label, grid.style.width)
            files[f"{name}.md"] = formats.to_markdown(table)
            files[f"{name}.csv"] = formats.to_csv(table)
        shown |= own
    paragraphs = methods(content)
    for name, text in {"methods": paragraphs, "methods-short": [short_methods(content)]}.items():
        files[f"{name}.tex"] = _written(text, escape_latex, cite)
        files[f"{name}.md"] = _written(text, formats.escape_markdown, formats.pandoc_cite)
    entries = [entry for results in content.sets.values() for entry in results.entries]
    cited = [facts.citation for facts in content.setting.facts.values()]
    references = citations.bibliography(
        [*cited, *(e.runs[0].provenance.get("citation", "") for e in entries)]
    )
    captions = {chart.name: chart.caption for chart in charts}
    captions |= {"overlays": content.setting.overlays} if content.setting.overlays else {}
    place = formatting.place(content.grids[0].cohort)
    return files | {
        "references.bib": references,
        "report.tex": _article(place, ["methods", *shown], captions, bool(references)),
        PAGE: page(content, list(shown.values()), paragraphs, references, charts, overlays),
        SCORES: formats.to_csv(*map(tables.scores_table, content.sets.values())),
    }


def _written(
    paragraphs: list[list[Sentence]],
    escape: Callable[[str], str],
    cite: Callable[[Sequence[str]], str],
) -> str:
    """A sentence a line, and an empty line between paragraphs."""
    return "\n".join("".join(s.written(escape, cite) + "\n" for s in each) for each in paragraphs)


def _article(place: str, inputs: list[str], captions: dict[str, str], has_references: bool) -> str:
    lines = [
        r"\documentclass{article}",
        r"\usepackage{booktabs,graphicx,url}",
        r"\begin{document}",
        rf"\section*{{Results on {escape_latex(place)}}}",
        r"\suppressfloats[t]",
        *(rf"\input{{{name}}}" for name in inputs),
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
