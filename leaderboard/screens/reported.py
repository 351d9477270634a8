"""Reported: what papers print, beside what was measured here and never ranked with it."""

from dataclasses import replace

from harness.benchmarks.benchmark import all_benchmarks
from harness.published.papers import papers
from harness.views import published
from harness.views.table import Table

from .. import address, claims_panel, controls, elements, snapshot
from ..elements import tag


def show() -> None:
    elements.headline(
        "What the papers reported",
        "The five reference systems come from these papers. Their printed scores are never ranked "
        "with measured ones.",
    )
    links = (elements.outside(p.title, f"https://doi.org/{p.doi}") for p in papers().values())
    elements.write(tag("ul", *(tag("li", link) for link in links)))
    claims_panel.show()

    names = _with_papers()
    stored = [name for name, splits in snapshot.places().items() if "test" in splits]
    elements.heading("Their tables", published.CAUTION)
    with controls.row():
        measured = next((name for name in stored if name in names), "")
        benchmark = address.select("Benchmark", "benchmark", names, measured, resets=True)
        detail = address.switch("Rows", "rows", {"overall": "Overall", "all": "With subgroups"})

    if benchmark in stored:
        rows = controls.rows_shown(len(snapshot.results(benchmark, "test").entries), "measured")
        table = _measured(benchmark, rows.start, rows.stop)
        elements.heading(table.title, "In order of name.")
        elements.table(table)
    else:
        link = tag("a", "See how to submit.", href=f"benchmarks?benchmark={benchmark}")
        elements.notice(f"Nothing is measured on {benchmark} here yet.", link)
    for table in _reported(benchmark, detail == "all"):
        # The protocol goes first: without it the numbers mean little.
        flags = [note for note in table.notes if note.startswith(published.FLAG)]
        elements.heading(table.title, *(note for note in table.notes if note not in flags))
        elements.table(replace(table, notes=flags), css="reported")


_reported = snapshot.remembered(16)(published.reported_tables)


@snapshot.remembered(1)
def _with_papers() -> dict[str, str]:
    return {name: name for name in all_benchmarks() if published.rows_about(name)}


@snapshot.remembered(16)
def _measured(benchmark: str, start: int, stop: int) -> Table:
    results = snapshot.results(benchmark, "test")
    entries = sorted(results.entries, key=lambda entry: entry.name)[start:stop]
    return published.measured_table(replace(results, entries=entries), titled=True)
