"""Reported: what papers print, beside what was measured here and never ranked with it."""

from dataclasses import replace

from harness.benchmarks.benchmark import all_benchmarks
from harness.views import published
from harness.views.table import Table

from .. import address, controls, elements, snapshot


def show() -> None:
    names, stored = _with_papers(), snapshot.stored_benchmarks("test")
    with controls.row():
        measured = next((name for name in stored if name in names), "")
        benchmark = address.select("Benchmark", "benchmark", names, measured, resets=True)
        detail = address.switch("Rows", "rows", {"overall": "Overall", "all": "With subgroups"})
    elements.headline(f"Reported for {benchmark}", published.CAUTION)

    if benchmark in stored:
        rows = controls.rows_shown(len(snapshot.results(benchmark, "test").entries), "measured")
        table = _measured(benchmark, rows.start, rows.stop)
        elements.heading(table.title, "In order of name.")
        elements.table(table)
    else:
        elements.heading("Nothing measured here yet")
        elements.commands(f"harness eval PATH -b {benchmark}")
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
    return published.measured_table(replace(results, entries=entries))
