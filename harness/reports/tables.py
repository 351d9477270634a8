"""The tables of a report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from harness.analysis.entries import Results
from harness.core.errors import HarnessError, listed
from harness.core.splits import folds_of
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.summary import Summary
from harness.reports import captions, numbers
from harness.reports.grid import Block, Grid, Measure
from harness.reports.paper import COSTS, MEAN, Row
from harness.tasks.records import per_image_records
from harness.views.boards import context, folds_cell
from harness.views.latex_text import RAISED
from harness.views.suites import emphasis_of
from harness.views.table import MISSING, Cell, Column, Table, Value, plain_column


def main_table(grid: Grid) -> Table:
    spec, rows = grid.spec, grid.spec.rows
    for row in rows:
        _check_quoted(grid, row)
    columns = [Column("Method", [_name_cell(grid, row) for row in rows], numeric=False)]
    for tick in spec.ticks:
        cells = [
            Cell("✓" if tick in row.has else "", {f"has {tick}": tick in row.has}) for row in rows
        ]
        columns.append(Column(tick, cells))
    costs = [
        Column(COSTS[key], [_cost_cell(grid, r, key) for r in rows])
        for key in spec.columns
        if key in COSTS
    ]
    leads = spec.columns[0] in COSTS or len(grid.blocks) > 1  # where they fit beside the names
    scores = [column for block in grid.blocks for column in _block_columns(grid, block)]
    columns += [*costs, *scores] if leads else [*scores, *costs]
    groups = {
        at: row.group
        for at, row in enumerate(rows)
        if row.group != (rows[at - 1].group if at else "")
    }
    about = context(grid.cohort)
    about |= {"subgroup": None, "n": len(grid.cohort.ids), "ranked_by": grid.metrics[0].key}
    return Table(captions.caption(grid), columns, captions.notes(grid), about, groups)


def _block_columns(grid: Grid, block: Block) -> Iterator[Column]:
    over = "" if len(grid.blocks) == 1 else "Mean" if block == MEAN else grid.spoken(block)
    for metric in grid.metrics:
        cells = [_score_cell(grid, row, block, metric) for row in grid.spec.rows]
        yield Column(numbers.heading(metric), cells, key=metric.key, over=over)
        if block == grid.main_block and metric == grid.metrics[0]:
            yield from (replace(column, over=over) for column in _beside_the_first(grid))


def _beside_the_first(grid: Grid) -> Iterator[Column]:
    metric, rows = grid.metrics[0], grid.spec.rows
    measure = grid.measure(grid.main_block, metric)
    if folds_of(grid.cohort.split):
        summaries = (measure.summaries.get(row.entry) for row in rows)
        yield Column("Over folds", [_folds_cell(grid, each) for each in summaries])
    if grid.spec.against:
        gaps, ps = zip(*(_test_cells(grid, measure, row.entry) for row in rows), strict=True)
        yield from (Column("Δ", list(gaps)), Column("p", list(ps)))


def _folds_cell(grid: Grid, summary: Summary | None) -> Cell:
    if not summary or not summary.folds:
        return Cell(MISSING)
    cell = folds_cell(summary)
    texts = (
        numbers.written(cast(float, v), summary.metric, grid.style) for v in cell.values.values()
    )
    return replace(cell, text=" ± ".join(texts))


def _name_cell(grid: Grid, row: Row) -> Cell:
    values: dict[str, Value] = {"group": row.group} if any(r.group for r in grid.spec.rows) else {}
    if not (name := row.entry):
        values |= {"title": row.title, "marks": "quoted"}
        return Cell(row.title + captions.QUOTED, values, cites=tuple(row.cite))
    ranking = grid.measure(grid.main_block, grid.metrics[0]).ranking
    at = ranking.names.index(name) if name in ranking.names else None
    best, worst = (None, None) if at is None or grid.spec.against else ranking.ranges[at]
    leaks = [entry.leak.count if entry.leak else None for entry in grid.entries[name]]
    values = {
        "rank": None if at is None else ranking.ranks[at],
        "rank_best": best,
        "rank_worst": worst,
        "submission": name,
        "title": grid.titles[name],
        **values,
        "seeds": grid.seeds(name),
        "marks": "; ".join(grid.marks(name)),
        "leaked": sum(filter(None, leaks)) or (None if None in leaks else 0),
    }
    return Cell(grid.titles[name] + captions.raised(grid, name), values, cites=tuple(row.cite))


def _score_cell(grid: Grid, row: Row, block: Block, metric: Metric) -> Cell:
    key = metric.key if len(grid.blocks) == 1 else f"{block}:{metric.key}"
    if not row.entry:
        if (printed := _quoted_for(grid, row).get((block, metric.key))) is None:
            return Cell(MISSING, {key: None})
        text, value = numbers.quoted(printed, metric, grid.style, row.title)
        return Cell(text, {key: value})
    measure = grid.measure(block, metric)
    if not (summary := measure.summaries.get(row.entry)) or summary.value is None:
        return Cell(MISSING, {key: None})
    values: dict[str, Value] = {key: summary.value, f"{key}_sd": summary.sd}
    values[f"{key}_sd_seeds"] = summary.sd_seeds
    if grid.style.intervals and summary.ci:
        values |= {f"{key}_ci_low": summary.ci[0], f"{key}_ci_high": summary.ci[1]}
    text = numbers.score(summary, grid.style, captions.spread_is_over_images(grid))
    emphasis = emphasis_of(row.entry, measure.ranking)
    if row.entry not in measure.ranking.names:
        entry = grid.results.sets[block].entry(row.entry)
        text = RAISED["L" if entry.leaked else "T"] + text
    elif grid.spec.against:
        test = measure.tests.get(row.entry)
        text = (captions.DIFFERS if test and test.significant else "") + text
        emphasis = "best" if emphasis == "best" else None
    return Cell(text, values, emphasis if len(measure.ranking.names) > 1 else None)


def _quoted_for(grid: Grid, row: Row) -> dict[tuple[Block, str], str]:
    """A number without a set is of the only set, or else of the mean."""
    alone = grid.main_block if len(grid.blocks) == 1 else MEAN
    found: dict[tuple[Block, str], str] = {}
    for key, value in row.quoted.items():
        if isinstance(value, dict):
            found |= {(key, metric): text for metric, text in value.items()}
        elif key not in COSTS:
            found[alone, key] = value
    return found


def _check_quoted(grid: Grid, row: Row) -> None:
    """A misspelt key must not quietly leave a gap."""
    for block, key in _quoted_for(grid, row):
        if grid.results.metric(key) not in grid.metrics:
            shown = listed(metric.key for metric in grid.metrics)
            raise HarnessError(f"{row.title} quotes {key}, and the table's columns are {shown}.")
        if block not in grid.blocks and block not in grid.results.sets:
            raise HarnessError(
                f"{row.title} quotes {key} for '{block}', which the table does not have. Name one "
                f"of {listed(grid.blocks)}, as in: quoted.{grid.sets[0]} = {{ {key} = 0.9 }}"
            )


def _cost_cell(grid: Grid, row: Row, key: str) -> Cell:
    if isinstance(printed := row.quoted.get(key), str):
        mark = captions.QUOTED if row.entry else ""
        return Cell(mark + printed, {_COST_FIELDS[key]: float(printed.removesuffix("%"))})
    value = numbers.cost(grid.entries[row.entry], key) if row.entry else None
    return Cell(MISSING if value is None else numbers.cost_text(value), {_COST_FIELDS[key]: value})


_COST_FIELDS = {key: key for key in COSTS} | {"parameters": "parameters_millions"}


def _test_cells(grid: Grid, measure: Measure, name: str) -> tuple[Cell, Cell]:
    """The difference from the chosen row, or else from the best, and its adjusted p."""
    gap = p = None
    if test := measure.tests.get(name):
        gap, p = test.difference, test.p_adjusted
    elif name == grid.spec.against != "":
        return Cell("ref.", {"gap": None}), Cell(MISSING, {"p_adjusted": None})
    elif not grid.spec.against and name in measure.ranking.names[1:]:
        ranking = measure.ranking
        gap = float(ranking.differences[at := ranking.names.index(name), 0])
        p = None if ranking.untested else float(ranking.p[at, 0])
    change = MISSING if gap is None else numbers.written(gap, grid.metrics[0], grid.style, "+")
    chance = MISSING if p is None else formatting.p_value(p)
    return Cell(change, {"gap": gap}), Cell(chance, {"p_adjusted": p})


def tests_table(grid: Grid) -> Table:
    """The evidence behind the marks of the first metric."""
    metric, style, names = grid.metrics[0], grid.style, list(grid.entries)
    measure = grid.measure(grid.main_block, metric)
    summaries = [measure.summaries.get(name) or Summary(metric, None, 0) for name in names]

    def scores(title: str, field: str, values: list[float | None]) -> Column:
        texts = [MISSING if v is None else numbers.written(v, metric, style) for v in values]
        return Column(title, [Cell(t, {field: v}) for t, v in zip(texts, values, strict=True)])

    def interval(summary: Summary) -> Cell:
        low, high = summary.ci or (None, None)
        text = numbers.interval(summary.ci, metric, style) if summary.ci else MISSING
        return Cell(text, {f"{metric.key}_ci_low": low, f"{metric.key}_ci_high": high})

    gaps, ps = zip(*(_test_cells(grid, measure, name) for name in names), strict=True)
    titles = [Cell(grid.titles[n] + captions.raised(grid, n), {"submission": n}) for n in names]
    columns = [
        Column("Method", titles, numeric=False),
        scores(numbers.heading(metric), metric.key, [each.value for each in summaries]),
        Column("95 % CI", list(map(interval, summaries))),
        scores("Seed SD", f"{metric.key}_sd_seeds", [each.sd_seeds for each in summaries]),
        Column("Gap", list(gaps)),
        Column("Holm p", list(ps)),
        plain_column("Tries", "tries", list(map(grid.tries, names))),
    ]
    shown = [column for column in columns if any(cell.text != MISSING for cell in column.cells)]
    return Table(
        captions.tests_caption(grid), shown, captions.tests_notes(grid), context(grid.cohort)
    )


def scores_table(results: Results) -> Table:
    """A row for each run and image, in the order of the entries."""
    cells = [
        Cell("", {"submission": run.submission, **record})
        for entry in results.entries
        for run in entry.runs
        for record in per_image_records(results.cohort, [run], whole=True)
    ]
    place = {"benchmark": results.cohort.benchmark, "split": results.cohort.split}
    return Table("Per-image scores", [Column("Image", cells)], context=place)
