"""The methods paragraph, from what the runs record."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.analysis.board import Board
from harness.core.errors import counted
from harness.core.splits import folds_of
from harness.core.text import joined
from harness.metrics.declaration import Metric
from harness.metrics.summary import comparable
from harness.report import citations
from harness.report.content import Content
from harness.views.headlines import shipped_notes


@dataclass(frozen=True)
class Sentence:
    text: str
    """Without its full stop, which follows the citation."""
    cites: Sequence[str] = ()

    def written(self, escape: Callable[[str], str], cite: Callable[[Sequence[str]], str]) -> str:
        return escape(self.text) + (cite(self.cites) if self.cites else "") + "."


def methods(content: Content) -> list[Sentence]:
    board = content.board
    texts = [*_scoring(content), *_testing(board), *_seeds(board), *_caveats(content)]
    return [*_data(content), *map(Sentence, texts), *_sources(board)]


def _data(content: Content) -> Iterator[Sentence]:
    cohort, setting = content.cohort, content.setting
    split = {"val": "validation", "train": "training"}.get(cohort.split, cohort.split)
    cases = counted(len(cohort.ids), ("synthetic " if cohort.synthetic else "") + f"{split} image")
    patients = f" from {counted(len(set(cohort.patients)), 'patient')}" if cohort.patients else ""
    source = "an unofficial copy of" if setting.is_copy else "drawn from"
    text = f"We evaluated on the {cases}{patients} of the benchmark {cohort.benchmark}"
    text += f", by {cohort.split} cross-validation" if folds_of(cohort.split) else ""
    text += f", {source} {setting.dataset}" if setting.dataset else ""
    yield Sentence(text, list(citations.entries(setting.citation)))
    yield Sentence(
        f"The fingerprint of its ground truth is {cohort.fingerprint[:12]}, and the statistics are "
        f"those of lesionbench {setting.release}"
    )


def _scoring(content: Content) -> Iterator[str]:
    if method := content.results.task.method():
        yield method
    for metric in _families(content.board):
        definition = re.sub("^[A-Z](?=[a-z])", lambda m: "the " + m[0].lower(), metric.definition)
        empty = f" ({metric.empty_rule})" if metric.empty_rule else ""
        yield f"{metric.label} is {definition}{empty}"


def _families(board: Board) -> list[Metric]:
    """The columns' metrics, with one for all the classes of a classifier's."""
    keys = dict.fromkeys(metric.family or metric.key for metric in board.columns)
    return [board.results.metric(key) for key in keys]


def _test_name(board: Board, metric: Metric) -> str:
    if metric.test == "bootstrap":
        return "paired bootstrap tests"
    if metric.per_image:
        return "paired t-tests on per-image scores"
    ranked = [row.entry for row in board if row.entry.has(metric) and not row.entry.disqualified]
    evidence = (comparable(board.cohort, entry.runs, metric) for entry in ranked)
    if all(each and each.right_or_wrong for each in evidence):
        return "exact McNemar tests"
    return f"paired t-tests on {'DeLong' if metric.test == 'DeLong' else 'per-case'} pseudo-values"


def _testing(board: Board) -> Iterator[str]:
    ranked = len(board.ranking.names)
    if board.ranking.untested:
        yield f"No differences were tested ({board.ranking.untested})"
    elif ranked > 1:
        by_test: dict[str, list[str]] = {}
        for metric in board.columns:
            by_test.setdefault(_test_name(board, metric), []).append(metric.label)
        tests = [
            test + (f" ({joined(ms)})" if len(by_test) > 1 else "") for test, ms in by_test.items()
        ]
        pairs = ranked * (ranked - 1) // 2
        holm = f", with Holm's correction over the {pairs:,} pairs for each metric"
        yield (
            f"Entries were ranked by {board.metric.label} and compared by {joined(tests)}, "
            f"two-sided at the 5 % level{holm if pairs > 1 else ''}"
        )
        if board.cohort.patients:
            yield "The tests treat patients, not images, as independent"
        if rough := [m.label for m in board.columns if _is_approximate(board, m)]:
            yield f"Intervals and tests are approximate for {joined(rough)}"


def _is_approximate(board: Board, metric: Metric) -> bool:
    return any((each := row.summaries.get(metric.key)) and each.approximate for row in board)


def _seeds(board: Board) -> Iterator[str]:
    if all(row.seeds == 1 for row in board):
        yield (
            "Each entry was run once, so training noise was not measured: the results are about "
            "these weights, not the methods"
        )
        return
    counts = sorted({row.seeds for row in board}, reverse=True)
    groups = [f"{k} for {joined([r.submission for r in board if r.seeds == k])}" for k in counts]
    seeds = f"{counts[0]} training seeds" if len(counts) == 1 else "training seeds"
    yield f"Scores are means over {seeds}" + (f" ({'; '.join(groups)})" if len(counts) > 1 else "")
    if board.scope == "weights":
        yield "Training noise was not measured for the ranked entries"
    elif len(board.ranking.names) > 1 and not board.ranking.untested:
        yield (
            "The tests count the variance between seeds, taking for each entry the larger of its "
            "own and that pooled over the entries"
        )
        if sum(row.seeds - 1 for row in board if row.rank) == 1:
            yield (
                "That variance rests on a single pair of seeds, so the results say little about "
                "the methods beyond these weights"
            )


_MARKED = {
    "resized": "The predictions of {} were resized bilinearly to the ground truth",
    "undeclared": "The training data of {} is undeclared, so leakage cannot be ruled out",
    "leaked": "Training on scored images excludes {} from the ranking",
    "equals truth": "The predictions of {} equal the ground truth, and are not ranked",
    "warned": "The predictions of {} drew a warning, and were scored as given",
    "not isolated": "The model of {} ran outside a sandbox",
    "imported": "The scores of {} were imported from another workspace",
    "shipped": "The scores of {} came with lesionbench",
}


def _caveats(content: Content) -> Iterator[str]:
    board = content.board
    for mark, sentence in _MARKED.items():
        if names := [row.submission for row in board if mark in row.marks]:
            yield sentence.format("every entry" if 1 < len(names) == len(board) else joined(names))
    yield from shipped_notes(row.entry for row in board)
    if tried := [f"{row.submission} ({row.tries} tries)" for row in board if row.tries > 1]:
        yield f"More than one version was scored on these images for {joined(tried)}"
    if left_out := content.setting.left_out:
        yield f"Of {len(board) + left_out:,} entries scored on these images, we show {len(board):,}"


def _sources(board: Board) -> Iterator[Sentence]:
    for row in board:
        if keys := list(citations.entries(row.entry.runs[0].provenance.get("citation", ""))):
            yield Sentence(f"The entry {row.submission} is based on", keys)
