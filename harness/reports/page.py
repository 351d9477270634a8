"""The report as one HTML page that loads nothing. Each row and figure has a line of its own."""

import base64
import json
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from string import Template

from plotly.offline import get_plotlyjs
from plotly.utils import PlotlyJSONEncoder

from harness.metrics import formatting
from harness.reports.content import Content
from harness.reports.methods import Sentence
from harness.views.figures.by_task import Chart
from harness.views.figures.theme import CONFIG
from harness.views.html import grid, tag
from harness.views.runs import provenance_facts
from harness.views.table import Table

LIBRARY = '<script id="plotly">'


def page(
    content: Content,
    tables: Sequence[Table],
    methods: list[list[Sentence]],
    references: str,
    charts: Sequence[Chart],
    overlays: bytes,
) -> str:
    figures = [line for chart in charts for line in _chart(chart)]
    if caption := content.setting.overlays:
        source = f"data:image/jpeg;base64,{base64.b64encode(overlays).decode()}"
        figures += [f'<figure><img alt="Outlines" src="{source}">', _caption(caption)]
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
        title=escape(f"Results on {formatting.place(content.grids[0].cohort)}"),
        tables="\n".join(line for table in tables for line in _table(table)),
        methods="\n".join(map(_paragraph, methods)),
        figures="\n".join(figures),
        provenance="\n".join(_provenance(content)),
        references=references and f"<h2>References</h2>\n<pre>{escape(references)}</pre>",
        library=f"{LIBRARY}{get_plotlyjs()}</script>",
        config=json.dumps(CONFIG | {"responsive": True, "displayModeBar": False}),
    )


def _paragraph(sentences: list[Sentence]) -> str:
    lines = (each.written(escape, lambda keys: f" [{', '.join(keys)}]") for each in sentences)
    return "\n".join(["<p>", *lines, "</p>"])


def _table(table: Table) -> list[str]:
    return [tag("h3", table.title), grid(table), tag("p", " ".join(table.notes), css="note")]


def _chart(chart: Chart) -> Iterator[str]:
    # Trace by trace, arrays stay readable numbers; a whole figure would pack them in base64.
    parts = {
        "data": [trace.to_plotly_json() for trace in chart.figure.data],
        "layout": chart.figure.layout.to_plotly_json(),
    }
    data = json.dumps(parts, cls=PlotlyJSONEncoder, sort_keys=True).replace("<", r"\u003c")
    yield f'<figure><div></div><script type="application/json">{data}</script>'
    yield _caption(chart.caption)


def _caption(text: str) -> str:
    return f'<figcaption class="note">{escape(text)}</figcaption></figure>'


def _provenance(content: Content) -> Iterator[str]:
    for run in (run for each in content.sets.values() for e in each.entries for run in e.runs):
        name = escape(f"{run.submission} on {run.benchmark}, seed {run.seed}")
        yield f"<details><summary>{name}</summary><dl>"
        facts = [*provenance_facts(run).items(), *(("warning", text) for text in run.warnings)]
        yield from (f"<dt>{escape(label)}</dt><dd>{escape(text)}</dd>" for label, text in facts)
        yield "</dl></details>"
