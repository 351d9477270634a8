"""Writes the description of a first table, from what the workspace holds."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from harness.analysis.entries import Entry
from harness.analysis.loading import only_benchmark
from harness.analysis.suite_board import suite_board
from harness.analysis.suite_results import SuiteResults
from harness.benchmarks.benchmark import all_benchmarks
from harness.core.errors import HarnessError
from harness.core.log import note, warn
from harness.core.splits import folds_of
from harness.metrics.declaration import Metric
from harness.reports import citations
from harness.reports.content import load_place
from harness.reports.paper import COSTS

_TEMPLATE = Path(__file__).with_name("paper.template.toml")
_MOST_WITH_SPREAD = 4


def first_paper(
    benchmark: str | None,
    names: Sequence[str] = (),
    metric: str | None = None,
    columns: Sequence[str] = (),
    split: str = "test",
    shipped: bool = False,
) -> str:
    """One table of the named entries, or of the user's own, from the best down."""
    benchmark = (benchmark or only_benchmark(split, names, suites=True)).lower()
    results = load_place(benchmark, split)
    chosen = results.metric(metric)
    entries = _entries(results, names, chosen, shipped)
    keys = [chosen.key, *(key if key in COSTS else results.metric(key).key for key in columns)]
    if not columns:
        keys += _usual_columns(results.of_only(list(entries)), chosen)
    folds = len(folds_of(split))
    other_split = "" if split == "test" else f"split = {_spelt(split)}\n"
    is_small = len(results.sets) == 1 and len({*keys}) <= _MOST_WITH_SPREAD
    return Template(_TEMPLATE.read_text("utf-8")).substitute(
        benchmark=_spelt(benchmark),
        split=f"folds = {folds}\n" if folds else other_split,
        columns=_spelt(list(dict.fromkeys(keys))),
        headings=_headings(results),
        spread=_spelt(is_small),
        rows="".join(f"  {_row(name, entry)},\n" for name, entry in entries.items()),
    )


def _entries(
    results: SuiteResults, names: Sequence[str], metric: Metric, shipped: bool
) -> dict[str, Entry]:
    for name in names:
        results.check_has(name)
    every = {name: list(results.entries_of(name).values()) for name in results.names}
    own = [name for name, each in every.items() if not each[0].is_shipped]
    theirs = [name for name in every if name not in own]
    wanted = list(
        dict.fromkeys([*(names or own), *(theirs if shipped or not (names or own) else ())])
    )
    if not names:
        for reason in (why for each in results.sets.values() for why in each.set_aside.values()):
            warn(reason)
        if len(wanted) < len(every):
            note("The shipped entries are left out. Name some, or give --shipped for all.")
    for name in [name for name in wanted if not any(entry.has(metric) for entry in every[name])]:
        if name in names or len(wanted) == 1:
            raise HarnessError(every[name][0].why_lacking(metric))
        warn(every[name][0].why_lacking(metric))
        wanted.remove(name)
    if not wanted:
        place = results.name
        raise HarnessError(f"{place} has no entry to report. Run: harness eval PATH -b {place}")
    board = suite_board(results.of_only(wanted), metric.key)
    return {row.submission: every[row.submission][0] for row in board}


def _usual_columns(results: SuiteResults, metric: Metric) -> list[str]:
    """Those that the field prints, where it has its own, and otherwise the board's."""
    usual = [each.key for each in results.first.board_columns(metric)]
    printed = [key for key in usual if key in results.first.cohort.columns]
    return printed if "dice_sweep" in printed else [key for key in usual if key not in printed]


def _headings(results: SuiteResults) -> str:
    """The names by which papers know the built-in test sets."""
    known = all_benchmarks()
    names = {key: known[key].spec.folders for key in results.sets if key in known}
    pairs = [f"{_spelt(key)} = {_spelt(said[0])}" for key, said in names.items() if said]
    return f"headings = {{ {', '.join(pairs)} }}\n" if pairs and len(results.sets) > 1 else ""


def _row(name: str, entry: Entry) -> str:
    keys = list(citations.entries(entry.runs[0].provenance.get("citation", "")))[:1]
    values = {"entry": name, "title": entry.title[:100]} | ({"cite": keys[0]} if keys else {})
    return "{ " + ", ".join(f"{key} = {_spelt(value)}" for key, value in values.items()) + " }"


def _spelt(value: object) -> str:
    """JSON spells these values as TOML does, but for the one character that TOML also forbids."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "?")
