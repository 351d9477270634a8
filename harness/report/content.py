"""All that a report is made from. Writing and verifying derive the same documents from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version

from harness.analysis.board import Board, board
from harness.analysis.entries import Entry, Results
from harness.analysis.loading import load_results
from harness.benchmarks.benchmark import all_benchmarks
from harness.core.errors import HarnessError
from harness.core.log import warn
from harness.core.records import Cohort
from harness.files.text import Strict
from harness.metrics.declaration import Metric
from harness.report.citations import is_plain


class Setting(Strict):
    """What a report says beyond its runs."""

    release: str
    metric: str
    columns: list[str]
    """The metrics beside the ranking one; empty for the board's."""
    left_out: int
    """Comparable entries of the workspace that the report does not show."""
    dataset: str = ""
    """The title of the public data set, if it is one."""
    is_copy: bool = False
    citation: str = ""
    overlays: str = ""
    """The caption of the overlay grid, if there is one."""


@dataclass(frozen=True)
class Content:
    results: Results
    setting: Setting

    @property
    def cohort(self) -> Cohort:
        return self.results.cohort

    @cached_property
    def board(self) -> Board:
        return board(self.results, self.setting.metric, others=self.setting.columns or None)


def gather(
    benchmark: str | None,
    names: Sequence[str] = (),
    metric: str | None = None,
    columns: Sequence[str] = (),
    split: str = "test",
) -> Content:
    """The named entries of a benchmark in this workspace, or all of them."""
    everything = load_results(benchmark or load_results(None, split, names).cohort.benchmark, split)
    ranked_by, extra = everything.metric(metric), [everything.metric(key) for key in columns]
    entries = [everything.entry(name) for name in dict.fromkeys(names)] or everything.entries
    lacking = [e.why_lacking(m) for m in (ranked_by, *extra) for e in entries if not e.has(m)]
    usable = [entry for entry in entries if entry.has(ranked_by)]
    if lacking and (len(usable) < max(len({*names}), 1) or _empty_column(usable, extra)):
        raise HarnessError(lacking[0])
    for reason in [*lacking, *(() if names else everything.set_aside.values())]:
        warn(reason)
    if not usable:
        name = everything.cohort.benchmark
        raise HarnessError(f"{name} has no entry to report. Run: harness eval PATH -b {name}")
    for entry in usable:
        if not is_plain(entry.runs[0].provenance.get("citation", "")):
            warn(f"The citation of {entry.name} is not plain BibTeX, so it was left out.")

    here = all_benchmarks().get(everything.cohort.benchmark)
    public = here if here and here.original and not here.about.synthetic else None
    setting = Setting(
        release=version("lesionbench"),
        metric=ranked_by.key,
        columns=[each.key for each in extra],
        left_out=len(everything.entries) - len(usable),
        dataset=public.about.title if public else "",
        is_copy=bool(public and public.name != public.original),
        citation=public.about.citation if public else "",
    )
    usable.sort(key=lambda entry: entry.name)
    return Content(Results(_without_patient_ids(everything.cohort), usable), setting)


def _empty_column(entries: Sequence[Entry], metrics: Sequence[Metric]) -> bool:
    return any(not any(entry.has(metric) for entry in entries) for metric in metrics)


def _without_patient_ids(cohort: Cohort) -> Cohort:
    """Numbers in the same order give the same statistics."""
    if cohort.patients is None:
        return cohort
    numbers = {name: f"{i:06}" for i, name in enumerate(sorted(set(cohort.patients)))}
    return replace(cohort, patients=[numbers[name] for name in cohort.patients])
