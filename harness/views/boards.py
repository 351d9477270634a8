"""The tables of a board. `harness.views.formats` writes them out."""

from statistics import fmean, stdev

from harness.analysis import verdict_text
from harness.analysis.board import MARKS, Board, BoardRow
from harness.analysis.entries import distinct_titles
from harness.analysis.mean_ranks import Across
from harness.analysis.ranking import Ranking, rank
from harness.analysis.stability import Stability
from harness.core.errors import counted, listed
from harness.core.records import Cohort
from harness.core.splits import folds_of, split_option
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.summary import Summary
from harness.metrics.testable import RELIABLE_UNITS
from harness.views.headlines import shipped_notes
from harness.views.table import (
    LEVEL_MARK,
    MISSING,
    Cell,
    Column,
    Emphasis,
    Table,
    Value,
    plain_column,
)

LETTERS = dict(zip(MARKS, "LUTWRSPIN", strict=True))
RANKS_SHOWN = 8


def context(cohort: Cohort) -> dict[str, Value]:
    return {"benchmark": cohort.benchmark, "split": cohort.split, "synthetic": cohort.synthetic}


def board_table(board: Board, *, paper: bool = False, roomy: bool = False) -> Table:
    """For a paper: scores only, and the best of every column marked, each by its own tests.

    A roomy table spells out what a terminal abbreviates.
    """
    rows, (metric, *others) = board.rows, board.columns
    columns = [
        Column("Rank", [_rank_cell(row) for row in rows], key="rank"),
        *name_columns([(row.submission, row.entry.title) for row in rows], titled=paper or roomy),
        _score_column(board, metric, board.ranking),
    ]
    if folds_of(board.cohort.split):
        columns.append(Column("Over folds", [folds_cell(r.summaries[metric.key]) for r in rows]))
    if not paper:
        cells = [interval_cell(row.summaries[metric.key]) for row in rows]
        columns.append(Column("95 % CI", cells, key="ci"))
    for other in others:
        columns.append(_score_column(board, other, rank(board.results, other) if paper else None))
    columns.append(plain_column("Seeds", "seeds", [row.seeds for row in rows]))
    if not paper:
        columns += _detail_columns(board, "Latency (ms)" if roomy else "ms")
    columns.append(Column("Marks", [_marks_cell(row) for row in rows], numeric=False, key="marks"))

    title = f"{_subject(board)}, ranked by {metric.label}"
    title += "" if metric.higher_is_better else " (lower is better)"
    about = {"subgroup": board.subgroup, "n": len(board.cohort.ids), "ranked_by": metric.key}
    return Table(title, columns, _notes(board, columns, roomy), context(board.cohort) | about)


def name_columns(entries: list[tuple[str, str]], titled: bool) -> list[Column]:
    """From names with their titles. A terminal leads with the name, which commands take."""
    titles = distinct_titles(dict(entries))
    cells = [Cell(titles[n] if titled else n, {"submission": n, "title": t}) for n, t in entries]
    names = Column("Entry", cells, numeric=False, key="submission")
    if titled or all(name == title for name, title in entries):
        return [names]
    shown = [Cell("" if name == title else title) for name, title in entries]
    return [names, Column("Title", shown, numeric=False, optional=True)]


def _subject(board: Board) -> str:
    subgroup = f", {board.subgroup}" if board.subgroup else ""
    return f"{formatting.place(board.cohort)}{subgroup}: {formatting.cases(board.cohort)}"


def _rank_cell(row: BoardRow) -> Cell:
    best, worst = row.rank_range or (None, None)
    values = {"rank": row.rank, "rank_best": best, "rank_worst": worst}
    if best is None or worst is None:
        return Cell("leaked" if row.leaked else MISSING, values)
    return Cell(f"{row.rank} ({formatting.rank_range(best, worst)})", values)


def _score_column(board: Board, metric: Metric, ranking: Ranking | None) -> Column:
    emphasis: dict[str, Emphasis] = dict.fromkeys(ranking.leaders if ranking else (), "best")
    emphasis |= dict.fromkeys(ranking.level_with_leader if ranking else (), "level")
    cells = []
    for row in board:
        summary = row.summaries.get(metric.key, Summary(metric, None, 0))
        spread = summary.sd if _spread_is_over_images(board) else summary.sd_seeds
        numbers = [formatting.score(x, metric) for x in (summary.value, spread) if x is not None]
        values = {metric.key: summary.value, f"{metric.key}_sd": summary.sd}
        values[f"{metric.key}_sd_seeds"] = summary.sd_seeds
        cells.append(Cell(" ± ".join(numbers) or MISSING, values, emphasis.get(row.submission)))
    return Column(formatting.heading(metric), cells, optional=metric != board.metric)


def _spread_is_over_images(board: Board) -> bool:
    return any(metric.per_image for metric in board.columns)


def folds_cell(summary: Summary) -> Cell:
    """The mean and SD of the folds' scores."""
    key, folds = summary.metric.key, summary.folds
    numbers = (fmean(folds), stdev(folds)) if folds else ()
    text = " ± ".join(formatting.score(number, summary.metric) for number in numbers)
    names = f"{key}_fold_mean", f"{key}_fold_sd"
    return Cell(text or MISSING, dict(zip(names, numbers, strict=False)))


def interval_cell(summary: Summary) -> Cell:
    low, high = summary.ci or (None, None)
    values = {f"{summary.metric.key}_ci_low": low, f"{summary.metric.key}_ci_high": high}
    if summary.ci is None:
        return Cell(MISSING, values)
    dash = "–" if summary.ci[0] >= 0 else " to "
    return Cell(dash.join(formatting.score(end, summary.metric) for end in summary.ci), values)


def _detail_columns(board: Board, latency: str) -> list[Column]:
    """Those that have something to say."""
    columns = []
    spreads = [row.summaries[board.metric.key].sd_seeds for row in board]
    if board.metric.per_image and any(sd is not None for sd in spreads):
        texts = [MISSING if sd is None else formatting.score(sd, board.metric) for sd in spreads]
        columns.append(Column("Seed SD", [Cell(text) for text in texts], optional=True))
    columns.append(plain_column("Tries", "tries", [row.tries for row in board]))
    for title, name, spec in (("Parameters", "parameters", ","), (latency, "latency_ms", ",.1f")):
        values = [getattr(row, name) for row in board]
        if any(value is not None for value in values):
            columns.append(plain_column(title, name, values, spec=spec, optional=True))
    return columns


def _marks_cell(row: BoardRow) -> Cell:
    letters = "".join(LETTERS[mark] for mark in row.marks)
    values: dict[str, Value] = {"marks": "; ".join(row.marks), "leaked": row.leaked}
    if row.unseen:
        values |= {"unseen_n": row.unseen.n, f"unseen_{row.unseen.metric.key}": row.unseen.value}
    return Cell(letters, values)


def _notes(board: Board, columns: list[Column], roomy: bool) -> list[str]:
    cohort = board.cohort
    if not board.rows and not board.set_aside:
        split = split_option(cohort.split)
        return [f"No runs yet. Run: harness eval PATH -b {cohort.benchmark}{split}"]
    notes = _reading_notes(board, columns)
    notes += filter(None, [cohort.caveat, marks_note([row.marks for row in board], roomy)])
    notes += [f"{budget}." for budget in shipped_notes(row.entry for row in board)]
    notes += [_leak_note(row, board.metric) for row in board if row.leaked]
    return notes + [f"Set aside: {reason}" for reason in board.set_aside.values()]


def marks_note(marks: list[list[str]], roomy: bool) -> str:
    used = [mark for mark in MARKS if any(mark in each for each in marks)]
    if roomy:
        return " ".join(f"{mark.capitalize()}: {MARKS[mark]}." for mark in used)
    return "; ".join(f"{LETTERS[m]} = {m} ({MARKS[m]})" for m in used) + ("." if used else "")


def _reading_notes(board: Board, columns: list[Column]) -> list[str]:
    metric, cells = board.metric, [cell for column in columns for cell in column.cells]
    notes = []
    if any("±" in cell.text for cell in cells):
        over = "images" if _spread_is_over_images(board) else "seeds"
        folds = ", but for the column over folds" if folds_of(board.cohort.split) else ""
        notes.append(f"Mean ± SD over {over}{folds}.")
    if board.ranking.untested:
        notes.append(f"No ranks were tested ({board.ranking.untested}).")
    elif len(board.ranking.names) > 1:
        notes.append("In brackets: the ranks that paired, Holm-adjusted tests at 5 % leave open.")
        if any(cell.emphasis == "level" for cell in cells):
            notes.append(f"{LEVEL_MARK} Not significantly worse than the best.")
        if board.scope == "weights":
            notes.append("Training noise was not measured: ranks are about these weights.")
    if any(row.summaries[metric.key].approximate for row in board):
        cohort = board.cohort
        units, noun = (cohort.patients, cohort.cluster) if cohort.patients else (cohort.ids, "case")
        small = len(set(units)) < RELIABLE_UNITS or metric.calibrated
        why = f"with so few {noun}s" if small else f"for {metric.label}"
        notes.append(f"Intervals and tests are approximate {why}.")
    return [" ".join(notes)] if notes else []


def _leak_note(row: BoardRow, metric: Metric) -> str:
    note = verdict_text.leak(row.entry)
    if row.unseen and row.unseen.value is not None:
        score = formatting.stated(row.unseen.value, metric)
        note += f" On the {counted(row.unseen.n, 'unseen image')} its {score}."
    return note


def stability_table(board: Board, stability: Stability, most: int = RANKS_SHOWN) -> Table:
    """Ranks beyond `most` share the last column."""
    columns = [plain_column("Entry", "submission", stability.names)]
    for place in range(1, min(len(stability.names), most) + 1):
        rest = place == most < len(stability.names)
        shares = stability.shares[:, place - 1 : None if rest else place].sum(axis=1).tolist()
        name = f"rank_{place}{'_or_worse' if rest else ''}"
        columns.append(plain_column(f"{place}{'+' if rest else ''}", name, shares, spec=".0%"))
    note = "How often each entry takes each rank when images and seeds are resampled."
    if not stability.names:
        note = f"No ranks to resample: {board.ranking.untested or 'no entry is ranked'}."
    title = f"Rank stability by {board.metric.label} on {_subject(board)}"
    basis = {"subgroup": board.subgroup, "ranked_by": board.metric.key}
    return Table(title, columns, [note], context(board.cohort) | basis)


def across_table(across: Across) -> Table:
    rows = across.rows
    columns = [
        plain_column("Entry", "submission", [row.submission for row in rows]),
        plain_column("Mean rank", "mean_rank", [row.mean_rank for row in rows], spec=".2f"),
    ]
    for board in across.boards:
        ranks = [row.ranks[board.cohort.benchmark] for row in rows]
        place = formatting.place(board.cohort)
        columns.append(plain_column(place, f"rank on {place}", ranks, spec="g"))
    notes = ["Ranks among the entries ranked on every one of these. A mean rank is not a test."]
    if not rows:
        notes = ["No entry is ranked on every one of these benchmarks."]
    bases = (f"{board.metric.label} on {_subject(board)}" for board in across.boards)
    notes.append(f"Ranked by {'; '.join(bases)}.")
    if across.left_out:
        gaps = (f"{name} (no rank on {listed(gaps)})" for name, gaps in across.left_out.items())
        notes.append(f"Left out: {listed(gaps)}.")
    return Table(f"Mean rank across {counted(len(across.boards), 'benchmark')}", columns, notes)
