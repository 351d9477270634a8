"""All that a report is made from. Writing and verifying derive the same documents from it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version

from harness.analysis.entries import Results
from harness.analysis.loading import load_results
from harness.analysis.suite_results import SuiteResults, load_suite
from harness.benchmarks.benchmark import all_benchmarks
from harness.benchmarks.suites import find_suite
from harness.core.log import warn
from harness.core.records import Cohort
from harness.files.text import Strict
from harness.reports.citations import is_plain
from harness.reports.grid import Grid
from harness.reports.paper import PAPER, Paper, parse_paper
from harness.store import shipped


class SetFacts(Strict):
    """What a report says of a test set, beyond its runs."""

    left_out: int = 0
    """The user's other comparable entries, which the report does not show."""
    dataset: str = ""
    """The title of the public data set, if it is one."""
    is_copy: bool = False
    citation: str = ""


class Place(Strict):
    """A suite as it stood when the report was written, or one benchmark."""

    sets: list[str]
    ranked_on: list[str]
    repeats: list[str]
    ranked_by: str


class Setting(Strict):
    release: str
    places: dict[str, Place]
    """By `BENCHMARK/SPLIT`, as the next is."""
    facts: dict[str, SetFacts]
    paper_is_users: bool = False
    """The report's paper.toml is the user's only copy, which a later report must not replace."""
    overlays: str = ""
    """The caption of the qualitative figure, if there is one."""


@dataclass(frozen=True)
class Content:
    paper_text: str
    sets: dict[str, Results]
    """By `BENCHMARK/SPLIT`, with the entries that some table shows."""
    setting: Setting

    @cached_property
    def paper(self) -> Paper:
        return parse_paper(self.paper_text, PAPER)

    @cached_property
    def grids(self) -> list[Grid]:
        grids = []
        for table in self.paper.tables:
            place = self.setting.places[table.place]
            sets = {name: self.sets[f"{name}/{table.scored_split}"] for name in place.sets}
            results = SuiteResults(
                table.benchmark, place.ranked_by, sets, place.ranked_on, place.repeats
            )
            grids.append(Grid(table, self.paper.style_of(table), results.of_only(table.entries)))
        return grids


def load_place(benchmark: str, split: str) -> SuiteResults:
    """A single benchmark is a suite of one set."""
    if suite := find_suite(benchmark):
        return load_suite(suite, split)
    results = load_results(benchmark, split)
    return SuiteResults(benchmark, results.cohort.ranked_by, {benchmark: results}, [benchmark])


def gather(paper_text: str, source: object = PAPER, paper_is_users: bool = False) -> Content:
    """From this workspace, the runs of every entry that the paper names."""
    tables = parse_paper(paper_text, source).tables
    loaded = {
        t.place: load_place(t.benchmark, t.scored_split)
        for t in {t.place: t for t in tables}.values()
    }
    every: dict[str, Results] = {}
    shown: dict[str, set[str]] = defaultdict(set)
    for table in tables:
        for name in table.entries:
            loaded[table.place].check_has(name)
        for name, results in loaded[table.place].sets.items():
            every[key := f"{name}/{table.scored_split}"] = results
            shown[key].update(table.entries)
    sets = {
        key: Results(
            _without_patient_ids(each.cohort), [e for e in each.entries if e.name in shown[key]]
        )
        for key, each in every.items()
    }
    entries = {entry.name: entry for results in sets.values() for entry in results.entries}
    for name, entry in entries.items():
        if not is_plain(entry.runs[0].provenance.get("citation", "")):
            warn(f"The citation of {name} is not plain BibTeX, so it was left out.")
    setting = Setting(
        release=version("lesionbench"),
        places={
            key: Place(
                sets=[*s.sets], ranked_on=s.ranked_on, repeats=s.repeats, ranked_by=s.ranked_by
            )
            for key, s in loaded.items()
        },
        facts={key: _facts(each, shown[key]) for key, each in every.items()},
        paper_is_users=paper_is_users,
    )
    return Content(paper_text, sets, setting)


def _facts(results: Results, shown: set[str]) -> SetFacts:
    hidden = [e for e in results.entries if e.name not in shown and not e.is_shipped]
    name, known = results.cohort.benchmark, all_benchmarks()
    here = known.get(name) or known.get(shipped.about(name).stands_in_for)
    if not here or not here.original or here.about.synthetic:
        return SetFacts(left_out=len(hidden))
    return SetFacts(
        left_out=len(hidden),
        dataset=here.about.title,
        is_copy=name != here.original,
        citation=here.about.citation,
    )


def _without_patient_ids(cohort: Cohort) -> Cohort:
    """Numbers in the same order give the same statistics."""
    if cohort.patients is None:
        return cohort
    numbers = {name: f"{i:06}" for i, name in enumerate(sorted(set(cohort.patients)))}
    return replace(cohort, patients=[numbers[name] for name in cohort.patients])
