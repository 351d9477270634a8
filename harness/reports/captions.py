"""A table's caption, of at most three lines, and the notes beneath it, which no style removes."""

from collections.abc import Iterator

from harness.analysis.board import MARKS
from harness.core.errors import counted
from harness.core.splits import folds_of
from harness.core.text import joined
from harness.metrics import formatting
from harness.reports import numbers
from harness.reports.grid import Grid
from harness.reports.paper import MEAN
from harness.views.boards import LETTERS
from harness.views.latex_text import RAISED
from harness.views.table import LEVEL_MARK

QUOTED, DIFFERS = "‡", "∗"
_GRAVE = ("leaked", "undeclared", "equals truth", "warned")
_MEANINGS = MARKS | {
    "leaked": "trained on scored images, so not ranked where its score is marked",
    "warned": "predictions look wrong and were scored as given",
    "shipped": "scores that come with lesionbench; the methods say how they were made",
}


def caption(grid: Grid) -> str:
    subject = grid.spec.caption.rstrip(". ") or f"Results on {formatting.place(grid.cohort)}"
    if len(grid.entries) == 1:
        return subject
    if grid.spec.against:
        key = f"{DIFFERS} Differs significantly from ref. (Holm over the rows of each column)"
    else:
        family = "Holm over all pairs of rows in each column"
        key = f"Best in bold; {LEVEL_MARK} not significantly worse ({family})"
    return f"{subject}. {key}"


def tests_caption(grid: Grid) -> str:
    block, metric = grid.main_block, grid.metrics[0]
    place = formatting.place(grid.cohort if block == MEAN else grid.results.sets[block].cohort)
    against = (
        "ref. (Holm over the rows)"
        if grid.spec.against
        else "the best (Holm over all pairs of rows)"
    )
    return f"{'Mean ' if block == MEAN else ''}{metric.label} on {place}, against {against}"


def tests_notes(grid: Grid) -> list[str]:
    return [
        "The tests are paired, so they can separate entries whose intervals overlap.",
        "Tries are the versions of an entry that were scored on these images.",
        *_marks(grid),
    ]


def raised(grid: Grid, name: str) -> str:
    """The letters that follow a row's title."""
    return "".join(RAISED[LETTERS[mark]] for mark in grid.marks(name) if _has_a_letter(grid, mark))


def spread_is_over_images(grid: Grid) -> bool:
    return any(metric.per_image for metric in grid.metrics)


def notes(grid: Grid) -> list[str]:
    said = [*_reading(grid), *_tests(grid), *_seeds_and_tries(grid), *_marks(grid)]
    if any(row.quoted for row in grid.spec.rows):
        said.append(
            f"{QUOTED} Quoted from its paper, with that paper's protocol, so not tested or in bold."
        )
    said += filter(None, [*(cohort.caveat for cohort in grid.cohorts), grid.spec.note])
    return said


def _reading(grid: Grid) -> Iterator[str]:
    style, parts = grid.style, []
    if style.scale == "percent" and any(metric.unit == "fraction" for metric in grid.metrics):
        parts.append("scores are in %")
    if style.spread:
        over = "images" if spread_is_over_images(grid) else "seeds"
        but = ", but for the column over folds" if folds_of(grid.cohort.split) else ""
        parts.append(f"± is the SD over {over}{but}")
    if style.intervals:
        parts.append("brackets hold 95 % intervals")
    if grid.mean_over:
        parts.append(f"the mean is over {grid.spoken(*grid.mean_over)}")
    if grid.spec.against:
        parts.append(f"the best is in bold; Δ and p are for {numbers.heading(grid.metrics[0])}")
    if text := "; ".join(parts):
        yield f"{text[0].upper()}{text[1:]}."
    if len(grid.cohorts) == 1:
        yield f"There are {formatting.cases(grid.cohort)}."
    if "images_per_second" in grid.spec.columns:
        runs = (run for each in grid.entries.values() for entry in each for run in entry.runs)
        devices = {
            run.provenance.get("device", "an unknown device")
            for run in runs
            if "latency_ms" in run.provenance
        }
        if devices:
            differ = ", so they cannot be compared" if len(devices) > 1 else ""
            yield f"Speeds were measured on {joined(sorted(devices))}{differ}."


def _tests(grid: Grid) -> Iterator[str]:
    if len(grid.entries) == 1:
        return
    if filmed := [cohort.benchmark for cohort in grid.cohorts if cohort.cluster == "video"]:
        yield f"Tests count videos, not frames, on {grid.spoken(*filmed)}."
    measures = {block: [grid.measure(block, m) for m in grid.metrics] for block in grid.blocks}
    for block, each in measures.items():
        if untested := next(filter(None, (measure.ranking.untested for measure in each)), ""):
            yield f"Not tested on {grid.spoken(block)} ({untested})."
    if against := grid.spec.against:
        lacking = [
            b for b, ms in measures.items() if any(against not in m.ranking.names for m in ms)
        ]
        if lacking:
            yield f"Not tested on {grid.spoken(*lacking)}, where ref. has no ranked score."
    summaries = (s for each in measures.values() for m in each for s in m.summaries.values())
    if any(summary.approximate for summary in summaries):
        yield "Some tests are approximate; the methods say which."


def seeds(grid: Grid) -> str:
    """As in "3 training seeds (1 for PraNet)"."""
    usual, *others = grid.by_seeds
    if others and len(grid.by_seeds[usual]) < len(grid.entries) / 2:
        several = (f"{k} for {joined(titles)}" for k, titles in grid.by_seeds.items() if k > 1)
        single = "; the rest have 1" if 1 in grid.by_seeds else ""
        return f"training seeds ({'; '.join(several)}{single})"
    rest = "; ".join(f"{count} for {joined(grid.by_seeds[count])}" for count in others)
    return counted(usual, "training seed") + (f" ({rest})" if rest else "")


def _seeds_and_tries(grid: Grid) -> Iterator[str]:
    if grid.by_seeds.keys() == {1}:
        yield "Each row is one run, so the tests are about these weights, not the methods."
    else:
        yield f"Rows are means over {seeds(grid)}."
    if tried := [f"{grid.tries(n)} for {t}" for n, t in grid.titles.items() if grid.tries(n) > 1]:
        yield f"Tries on these images: {joined(tried)}."


def _has_a_letter(grid: Grid, mark: str) -> bool:
    """The methods tell of resizing, and the seeds have a sentence, as has what all rows share."""
    is_shared = len(grid.with_mark[mark]) == len(grid.spec.rows)
    return LETTERS[mark] in RAISED and (mark in _GRAVE or not is_shared)


def _marks(grid: Grid) -> Iterator[str]:
    for mark in (mark for mark in MARKS if grid.with_mark[mark] and LETTERS[mark] in RAISED):
        if _has_a_letter(grid, mark):
            yield f"{RAISED[LETTERS[mark]]} {_MEANINGS[mark].capitalize()}."
        else:
            yield f"In every row: {_MEANINGS[mark]}."
