"""Tables of single runs: their scores, their provenance and their worst cases."""

from collections.abc import Mapping, Sequence

from harness.analysis.cases import case_scores, finer_scores, worst_first
from harness.analysis.entries import Entry, Results
from harness.core.records import Cohort, Run
from harness.core.splits import folds_of
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.summary import Summary, summarise
from harness.tasks.records import per_image_records
from harness.views.boards import folds_cell
from harness.views.table import MISSING, Cell, Column, Table, plain_column


def scores_table(results: Results, entry: Entry, every: bool = False) -> Table:
    """The entry's main metrics, or every one, over all its seeds."""
    ranking, cohort = results.metric(), results.cohort
    requested = [m for m in results.metrics.values() if m.on_request or m.key in cohort.columns]
    main = {m.key: m for m in [ranking, *results.secondary_metrics(ranking), *requested]}
    metrics = (results.metrics if every else main).values()
    summaries = [summarise(cohort, entry.runs, metric) for metric in metrics if entry.has(metric)]

    def column(title: str, field: str) -> Column:
        return Column(title, [_cell(summary, field) for summary in summaries])

    columns = [
        plain_column("Metric", "metric", [formatting.heading(s.metric) for s in summaries]),
        column("Mean", "value"),
    ]
    if ranking.per_image:
        columns.append(column("SD, images", "sd"))
    if len(entry.runs) > 1:
        columns.append(column("SD, seeds", "sd_seeds"))
    if folds_of(cohort.split):
        columns.append(Column("Over folds", [folds_cell(summary) for summary in summaries]))
    seeds = ", ".join(str(run.seed) for run in entry.runs)
    title = f"{entry.name} on {formatting.place(cohort)}: {formatting.cases(cohort)}, "
    title += f"seed{'s' if len(entry.runs) > 1 else ''} {seeds}"
    notes = ["~ marks an approximate interval."] if any(s.approximate for s in summaries) else []
    if len(cohort.classes) > 1:
        notes.append(f"{results.task.method()}.")
    return Table(title, [*columns, column("95 % interval", "ci")], notes)


def _cell(summary: Summary, field: str) -> Cell:
    if (value := getattr(summary, field)) is None:
        return Cell(MISSING)
    if field == "ci":
        ends = " to ".join(formatting.score(end, summary.metric) for end in value)
        mark = "~" if summary.approximate else ""
        return Cell(mark + ends, {"ci_low": value[0], "ci_high": value[1]})
    return Cell(formatting.score(value, summary.metric), {field: value})


def per_image_table(cohort: Cohort, runs: Sequence[Run]) -> Table:
    cells = [Cell(str(record["id"]), record) for record in per_image_records(cohort, runs)]
    return Table("Per-image scores", [Column("Image", cells, numeric=False)])


def worst_cases(results: Results, entry: Entry, count: int = 5) -> Table:
    metric = results.metric()
    metric = metric if entry.has(metric) else results.metric(results.task.ranked_by)
    scores, unit = case_scores(entry, metric), metric.of_one_case
    worst = worst_first(scores, metric, finer_scores([entry], results.task))[:count]
    cells = [Cell(formatting.score(scores[at], unit), {unit.key: scores[at]}) for at in worst]
    ids = plain_column("Image", "id", [results.cohort.ids[at] for at in worst])
    return Table("Worst cases", [ids, Column(formatting.heading(unit), cells)])


_LABELS = {
    "kind": "made from",
    "protocol": "protocol version",
    "resized": "resized to the truth",
    "as_given": "stored as given",
    "close_to": "official truth's hash",
    "suite_files": "suite files' hash",
    "latency_ms": "ms an image",
    "peak_memory_mb": "peak memory, MB",
    "gmacs": "GMACs an image",
    "doubt": "doubt about leakage",
}
_UNSHOWN = ("citation", "curve", "settings", "held_out", "leak")


def provenance_facts(run: Run) -> dict[str, str]:
    """What is known of how a run was made, as labels and text."""
    trained_on = (
        "undeclared" if run.trained_on is None else ", ".join(run.trained_on) or "none of our data"
    )
    is_a_model = run.provenance.get("kind") != "predictions"
    facts = {
        "title": run.title,
        "description": run.description,
        "authors": run.authors,
        "home page": run.url,
        "trained on": trained_on,
        "created": run.created,
        "origin": run.origin,
        "code's hash": run.version[:12] if is_a_model else "",
        "weights' hash" if is_a_model else "files' hash": _files_hash(run),
        "truth's hash": run.fingerprint[:12],
    }
    known = {key: value for key, value in run.provenance.items() if key not in _UNSHOWN}
    facts |= {_LABELS.get(k, k.replace("_", " ")): _spelt(value) for k, value in known.items()}
    return {label: text for label, text in facts.items() if text}


def _files_hash(run: Run) -> str:
    return (run.artefact or run.content)[:12]


def _spelt(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(
            f"{k.replace('_', ' ')} {_spelt(v)}"
            for k, v in value.items()
            if k not in _UNSHOWN and v not in ({}, [], None)
        )
    if isinstance(value, list):
        separator = " × " if all(isinstance(item, int) for item in value) else ", "
        return separator.join(map(_spelt, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"
    return str(value or "")


def history_table(history: Sequence[tuple[Run, bool]], metric: Metric | None = None) -> Table:
    """Every run of a name, each with whether it is current. `metric` needs their columns."""
    runs = [run for run, _ in history]
    states = [
        "failed" if run.error else "current" if current else "superseded"
        for run, current in history
    ]
    columns = [
        plain_column("Benchmark", "benchmark", [run.benchmark for run in runs]),
        plain_column("Split", "split", [run.split for run in runs]),
        plain_column("Seed", "seed", [run.seed for run in runs]),
        *([_run_scores(runs, metric)] if metric else []),
        plain_column("File", "file", [run.provenance.get("file") for run in runs]),
        plain_column("Its hash", "hash", [_files_hash(run) or None for run in runs]),
        plain_column("State", "state", states),
        plain_column("Created (UTC)", "created", [r.created[:16].replace("T", " ") for r in runs]),
    ]
    return Table("Runs", columns)


def _run_scores(runs: Sequence[Run], metric: Metric) -> Column:
    scores = [metric.value(r.columns) if metric.is_among(r.metric_versions) else None for r in runs]
    cells = [Cell(MISSING if x is None else formatting.score(x, metric)) for x in scores]
    return Column(formatting.heading(metric), cells)
