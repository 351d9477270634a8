"""The tables of a verdict. `harness.views.formats` writes them out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.analysis.compare import Verdict
from harness.analysis.pair_test import UNDEFINED, PairTest
from harness.analysis.suite_verdict import SuiteVerdict
from harness.core.errors import counted
from harness.metrics import formatting
from harness.tasks.conventions import LABELS
from harness.views.boards import context
from harness.views.table import MISSING, Cell, Column, Table, plain_column


def facts(verdict: Verdict) -> dict[str, str]:
    """The figures behind the sentence, by label. Those that do not apply are left out."""
    metric = verdict.metric
    if verdict.values is None:
        return {}
    a, b = (formatting.score(value, metric) for value in verdict.values)
    lines = {
        "A, B": ", ".join(map(_titled, (verdict.a, verdict.b), verdict.titles)),
        formatting.heading(metric): f"{a}, {b}",
        "Seeds": f"{verdict.seeds[0]}, {verdict.seeds[1]}",
        "Images": f"A wins {verdict.wins:,}, ties {verdict.ties:,}, loses {verdict.losses:,}",
    }
    if verdict.empty_masks:
        over_seeds = " (over all seeds)" if max(verdict.seeds) > 1 else ""
        lines["Empty masks"] = f"{verdict.empty_masks[0]:,}, {verdict.empty_masks[1]:,}{over_seeds}"
    if verdict.test:
        counts = ["training seeds"] if verdict.scope == "method" else []
        counts += [f"{verdict.cohort.cluster}s"] if verdict.cohort.patients is not None else []
        allowing = f", allowing for {' and '.join(counts)}" if counts else ""
        lines["Test"] = verdict.test + allowing
    if verdict.detectable:
        size = formatting.amount(verdict.detectable, metric)
        lines["Detectable"] = f"a true difference of {size}, with 80 % power"
    if verdict.margin is not None and verdict.ci_90:
        interval = formatting.signed_interval(verdict.ci_90, metric)
        lines["Margin"] = f"±{formatting.amount(verdict.margin, metric)}; 90 % interval {interval}"
    if verdict.wilcoxon_p is not None:
        p = formatting.p_equals(verdict.wilcoxon_p)
        lines["Second opinion"] = f"Wilcoxon {p} (the typical image; not the verdict)"
    return lines


def in_words(verdict: Verdict) -> dict[str, str]:
    """The same figures, as answers to questions, for a reader who has no manual."""
    if verdict.values is None:
        return {}
    metric, (a, b) = verdict.metric, verdict.titles
    scores = (
        formatting.score(v, metric) + f" {formatting.score_unit(metric)}" for v in verdict.values
    )
    seeds = [counted(count, "training run") for count in verdict.seeds]
    sides = zip("AB", (a, b), scores, seeds, strict=True)
    lines = {side: f"{title} scores {score}, from {runs}." for side, title, score, runs in sides}
    lines["Image by image"] = (
        f"A wins on {counted(verdict.wins, 'image')}, B on {verdict.losses:,}, and they tie on "
        f"{verdict.ties:,}."
    )
    if verdict.empty_masks and any(verdict.empty_masks):
        first, second = verdict.empty_masks
        lines["Nothing found"] = (
            f"A predicted no lesion {counted(first, 'time')}, and B {second:,}."
        )
    if verdict.p is not None:
        lines["Could it be chance?"] = (
            "Two equally good entries would differ this much with "
            f"{formatting.p_equals(verdict.p)}. Under 0.05 counts as real. The test is the "
            f"{facts(verdict)['Test']}."
        )
    if verdict.detectable:
        lines["What could be seen?"] = (
            f"A true difference of {formatting.amount(verdict.detectable, metric)} would be found "
            "four times in five. A smaller one may be missed."
        )
    if verdict.margin is not None and verdict.ci_90:
        lines["Are they equivalent?"] = (
            f"That needs the 90 % interval, {formatting.signed_interval(verdict.ci_90, metric)}, "
            f"to lie within ±{formatting.amount(verdict.margin, metric)}, and enough independent "
            "cases."
        )
    return lines


def _titled(name: str, title: str) -> str:
    return name if title in ("", name) else f"{name} ({title})"


def secondary_table(verdict: Verdict) -> Table:
    rows = verdict.secondary
    cells = [
        Cell(formatting.heading(row.metric).replace(" (%)", ""), {"metric": row.metric.key})
        for row in rows
    ]
    labels = [Column("Metric", cells, numeric=False)]
    return _tests_table("Other metrics (%)", labels, rows, verdict)


def subgroup_table(verdict: Verdict) -> Table:
    rows = verdict.subgroups
    labels = [
        plain_column("Subgroup", "subgroup", [row.subgroup for row in rows]),
        plain_column("n", "n", [row.n for row in rows], spec=","),
    ]
    title = f"{formatting.heading(verdict.metric)} by {verdict.by}"
    return _tests_table(title, labels, rows, verdict)


def sets_table(verdict: SuiteVerdict) -> Table:
    rows = verdict.benchmarks
    labels = [
        plain_column("Set", "set", [row.cohort.benchmark for row in rows]),
        plain_column("n", "n", [row.n for row in rows], spec=","),
    ]
    table = _tests_table("", labels, rows, verdict)
    columns, notes = table.columns, table.notes
    if any(row.cohort.cluster == "video" for row in rows):
        ps = [row.frames_p for row in rows]
        texts = [MISSING if p is None else formatting.p_value(p).replace(" ", "") for p in ps]
        cells = [Cell(text, {"frames_p": p}) for text, p in zip(texts, ps, strict=True)]
        columns = [*columns, Column("Frames p", cells)]
        notes = [*notes, "Frames p takes frames as independent, as papers do. It decides nothing."]
    title = f"{formatting.heading(verdict.metric)} on each set of {verdict.cohort.benchmark}"
    return Table(title, columns, notes, table.context)


def _tests_table(
    title: str, labels: list[Column], rows: Sequence[PairTest], verdict: Verdict
) -> Table:
    columns = [
        *labels,
        Column("A, B", [_scores_cell(row) for row in rows], optional=True),
        Column("A − B", [_difference_cell(row) for row in rows]),
        Column("95 % CI", [_interval_cell(row) for row in rows]),
        Column("Holm p", [_p_cell(row) for row in rows]),
        Column("A is", [_verdict_cell(row) for row in rows], numeric=False),
    ]
    notes = ["p is adjusted for the tests of this table; the intervals are not."]
    if any(row.approximate for row in rows):
        notes.append("~ Approximate: few cases, or a metric that rare failures can dominate.")
    if not all(row.metric.higher_is_better for row in rows):
        notes.append("↓ Lower is better.")
    where = f"{counted(verdict.n, 'image')} of {formatting.place(verdict.cohort)}"
    return Table(f"{title}, on {where}", columns, [" ".join(notes)], context(verdict.cohort))


def _scores_cell(row: PairTest) -> Cell:
    a, b = row.values or (None, None)
    text = ", ".join(formatting.score(value, row.metric) for value in row.values or ())
    return Cell(text or MISSING, {"a": a, "b": b})


def _difference_cell(row: PairTest) -> Cell:
    text = MISSING if row.difference is None else formatting.signed(row.difference, row.metric)
    return Cell(text, {"difference": row.difference})


def _interval_cell(row: PairTest) -> Cell:
    low, high = row.ci or (None, None)
    text = formatting.signed_interval(row.ci, row.metric) if row.ci else MISSING
    return Cell(text, {"ci_low": low, "ci_high": high})


def _p_cell(row: PairTest) -> Cell:
    text = MISSING if row.p_adjusted is None else formatting.p_value(row.p_adjusted)
    return Cell(text.replace(" ", ""), {"p": row.p, "p_adjusted": row.p_adjusted})


def _verdict_cell(row: PairTest) -> Cell:
    text = row.verdict + ("~" if row.approximate else "")
    if row.untested:
        text = "one class only" if row.untested == UNDEFINED else row.untested.partition(":")[0]
    return Cell(text, {"verdict": row.verdict, "approximate": row.approximate})


def conventions_table(scores: Mapping[str, Mapping[str, float]], overlap: str = "dice") -> Table:
    """From each entry's name to its `harness.tasks.conventions.conventions`."""
    keys = [key for key in LABELS if all(key in values for values in scores.values())]
    columns = [plain_column("Convention", "convention", [LABELS[key] for key in keys])]
    for name, values in scores.items():
        cells = [Cell(f"{100 * values[key]:.2f}", {name: values[key]}) for key in keys]
        columns.append(Column(name, cells))
    note = "For comparison with papers. Only the first is tested and ranked by."
    return Table(f"{overlap.title()} (%) under each convention", columns, [note])


def verdict_conventions_table(verdict: Verdict) -> Table:
    sides = {
        name: {key: pair[side] for key, pair in verdict.conventions.items()}
        for side, name in enumerate("AB")
    }
    table = conventions_table(sides, verdict.overlap)
    return replace(table, title=f"{table.title}, on {formatting.place(verdict.cohort)}")
