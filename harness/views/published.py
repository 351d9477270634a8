"""Tables of what papers report. They stand beside measured rows, and are never ranked with them."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.analysis.board import marks
from harness.analysis.entries import Entry, Results
from harness.benchmarks.benchmark import Benchmark, all_benchmarks
from harness.core.errors import counted, unknown
from harness.data.catalog import catalog
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.summary import summarise
from harness.published.audit import Finding, audit
from harness.published.papers import papers, reported_rows
from harness.published.printed import LABELS, Printed, PrintedRow
from harness.views.table import MISSING, Cell, Column, Table, Value, plain_column

CAUTION = (
    "Reported numbers are copied from papers, each with its own split, resolution and averaging. "
    "They cannot be ranked with each other or with measured ones."
)
NO_CHARGE = "A finding shows that numbers conflict, not which of them is wrong or why."
FLAG = "!"


def reported_benchmarks() -> list[str]:
    """One catalogued benchmark for each data set and task that some paper reports on."""
    first: dict[tuple[str, str], str] = {}
    for name in catalog().benchmarks:
        if name in all_benchmarks() and rows_about(name):
            first.setdefault(_subject(all_benchmarks()[name]), name)
    return sorted(first.values())


def _subject(benchmark: Benchmark) -> tuple[str, str]:
    return benchmark.spec.dataset if benchmark.original else "", benchmark.task.kind


def benchmarks_like(benchmark: str) -> list[str]:
    """The benchmarks of the same data set and task: other splits of it, and copies."""
    known = all_benchmarks()
    subjects = {name: _subject(b) for name, b in known.items()}
    return [name for name, subject in subjects.items() if subject == subjects[benchmark]]


def rows_about(benchmark: str) -> list[PrintedRow]:
    """The printed rows on a benchmark's data set and task, whatever their split."""
    benchmarks = all_benchmarks()
    if not (found := benchmarks.get(benchmark.lower())):
        raise unknown("benchmark", benchmark, benchmarks)
    return [row for row in reported_rows() if (row.dataset, row.task_kind) == _subject(found)]


def reported_tables(benchmark: str, subgroups: bool = False) -> list[Table]:
    """A table for each paper, in its own order, with its protocol in the notes."""
    rows = rows_about(benchmark)
    findings = [finding for finding in audit(rows) if finding.impossible]
    shown = [row for row in rows if subgroups or not row.subgroup]
    return [
        _paper_table(key, own, findings)
        for key in papers()
        if (own := [row for row in shown if row.paper == key])
    ]


@dataclass
class _Line:
    """One result, gathered from all the tables that print a part of it."""

    rows: list[PrintedRow]
    scores: dict[str, Printed]

    def takes(self, row: PrintedRow) -> bool:
        same = (row.system, row.subgroup) == (self.rows[0].system, self.rows[0].subgroup)
        return same and all(x.agrees_with(self.scores.get(k, x)) for k, x in row.scores.items())


def _gather(rows: Sequence[PrintedRow]) -> list[_Line]:
    lines: list[_Line] = []
    for row in rows:
        if line := next((line for line in lines if line.takes(row)), None):
            line.rows.append(row)
            line.scores = row.scores | line.scores
        else:
            lines.append(_Line([row], row.scores))
    return lines


def _name_cell(model: str, task: str, subgroup: str = "") -> Cell:
    text = ", ".join(part for part in (model, task, subgroup) if part not in ("", "segmentation"))
    return Cell(text, {"model": model, "task": task, "subgroup": subgroup or "all"})


def _paper_table(key: str, rows: Sequence[PrintedRow], findings: Sequence[Finding]) -> Table:
    paper, dataset, lines = papers()[key], rows[0].dataset, _gather(rows)
    flagged = {(row.line, f.breach.metric) for f in findings for row in f.rows}

    def about(title: str, field: str) -> Column:
        return plain_column(title, field, [getattr(line.rows[0], field) for line in lines])

    def cell(line: _Line, metric: str) -> Cell:
        if not (score := line.scores.get(metric)):
            return Cell(MISSING)
        flag = any((row.line, metric) in flagged for row in line.rows)
        values: dict[str, Value] = {metric: float(score.value)}
        values |= {f"{metric}_sd": float(score.sd.value)} if score.sd else {}
        values |= {f"{metric}_impossible": True} if flag else {}
        spread = f" ± {score.sd}" if score.sd else ""
        return Cell(f"{FLAG if flag else ''}{score}{spread}", values)

    names = [_name_cell(x.rows[0].model, x.rows[0].task, x.rows[0].subgroup) for x in lines]
    columns = [Column("Model", names, numeric=False)]
    tables = [", ".join(row.table for row in line.rows) for line in lines]
    columns += [about("Run by", "run_by"), plain_column("Table", "table", tables), about("n", "n")]
    columns += [
        Column(f"{label} (%)", [cell(line, metric) for line in lines])
        for metric, label in LABELS.items()
        if any(metric in line.scores for line in lines)
    ]
    protocol = {
        "split": paper.splits[dataset],
        "resolution": paper.resolution,
        "averaging": paper.averaging,
    }
    notes = [f"{paper.title}, doi:{paper.doi}."]
    notes += [f"{name.title()}: {text}." for name, text in protocol.items()]
    if any(row.run_by == "quoted" for row in rows):
        notes.append("Quoted rows come from other papers, whose protocols may differ again.")
    notes += [f"{FLAG} {f.place}: {f.breach.message}" for f in findings if f.rows[0] in rows]
    context = {"source": "reported", "paper": key, "doi": paper.doi, "dataset": dataset}
    return Table(f"Reported by {key} on {dataset}", columns, notes, context | protocol)


def measured_table(results: Results, titled: bool = False) -> Table:
    """Our entries, by name, on the metrics that papers print."""
    cohort, entries = results.cohort, sorted(results.entries, key=lambda entry: entry.name)
    printed = results.task.printed_metrics()
    lines = [(entry, line) for entry in entries for line in printed]

    def cell(entry: Entry, key: str, metric: Metric) -> Cell:
        summary = entry.has(metric) and summarise(cohort, entry.runs, metric, interval=False)
        if not summary or summary.value is None:
            return Cell(MISSING)
        return Cell(formatting.score(summary.value, metric), {key: summary.value})

    names = [_name_cell(results.titles[e.name] if titled else e.name, line) for e, line in lines]
    columns = [Column("Entry", names, numeric=False)]
    for key in next(iter(printed.values())):
        cells = [cell(e, key, results.metric(printed[line][key])) for e, line in lines]
        columns.append(Column(f"{LABELS[key]} (%)", cells))
    columns.append(plain_column("Seeds", "seeds", [len(entry.runs) for entry, _ in lines]))
    said = [", ".join(m for m in marks(entry) if m != "single-run") for entry, _ in lines]
    columns.append(plain_column("Marks", "marks", said))
    title = f"Measured here on {formatting.place(cohort)}: {counted(len(cohort.ids), 'image')}"
    notes = ["Means over images, at the size of the benchmark's ground truth."]
    context: dict[str, Value] = {
        "source": "measured",
        "dataset": cohort.benchmark,
        "n": len(cohort.ids),
    }
    return Table(title, columns, notes if results.metric().per_image else [], context)
