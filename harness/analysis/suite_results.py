"""The entries of a suite: those of each of its sets, and their mean over several."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from harness.analysis.entries import Entry, Results
from harness.analysis.loading import NoRuns, load_results
from harness.benchmarks.suites import Suite
from harness.core.errors import HarnessError, listed, unknown
from harness.core.hashing import hash_json
from harness.core.records import Cohort, Run
from harness.core.splits import check_split, split_option
from harness.core.text import joined
from harness.metrics.declaration import Metric
from harness.metrics.summary import comparable
from harness.metrics.testable import Testable, of_suite
from harness.store import shipped


@dataclass(frozen=True)
class SuiteResults:
    name: str
    ranked_by: str
    sets: dict[str, Results]
    """Those that have an entry, in the suite's order."""
    ranked_on: list[str]
    repeats: list[str] = field(default_factory=list)
    """The sets that share images with another, and so are in no mean."""
    notes: list[str] = field(default_factory=list)

    @property
    def first(self) -> Results:
        return next(iter(self.sets.values()))

    @property
    def names(self) -> list[str]:
        return sorted({entry.name for results in self.sets.values() for entry in results.entries})

    def metric(self, key: str | None = None) -> Metric:
        return self.first.metric(key or self.ranked_by)

    def entries_of(self, name: str) -> dict[str, Entry]:
        """By set, on those that it has."""
        pairs = ((key, entry) for key, results in self.sets.items() for entry in results.entries)
        return {key: entry for key, entry in pairs if entry.name == name}

    def of_only(self, names: Collection[str]) -> "SuiteResults":
        """These entries alone, on every set."""
        sets = {
            key: replace(results, entries=[e for e in results.entries if e.name in names])
            for key, results in self.sets.items()
        }
        return replace(self, sets=sets)

    def check_has(self, name: str) -> None:
        if not self.entries_of(name):
            reasons = (
                each.set_aside[name] for each in self.sets.values() if name in each.set_aside
            )
            reason = next(reasons, None)
            raise HarnessError(reason or str(unknown(f"entry on {self.name}", name, self.names)))

    def chosen(self, over: Sequence[str]) -> list[str]:
        """The sets that the user asks for a mean of, in the suite's order."""
        wanted = {name.lower() for name in over}
        for name in sorted(wanted):
            if name in self.repeats:
                raise HarnessError(f"{name} repeats images of another set, so it is in no mean.")
            if name not in self.sets:
                raise unknown(f"set of {self.name} with runs", name, self.sets)
        return [name for name in self.sets if name in wanted]

    def cohort(self, over: Sequence[str]) -> Cohort:
        """These sets' cases as one, for naming and counting them."""
        parts, like = [self.sets[key].cohort for key in over if key in self.sets], self.first.cohort
        return Cohort(
            self.name,
            like.split,
            like.task,
            self.ranked_by,
            hash_json([part.fingerprint for part in parts]),
            [f"{part.benchmark}/{case_id}" for part in parts for case_id in part.ids],
            like.classes,
            synthetic=any(each.cohort.synthetic for each in self.sets.values()),
        )

    def why_no_mean(self, name: str, over: Sequence[str], metric: Metric) -> str:
        """Empty if the entry has one over these sets."""
        entries = self.entries_of(name)
        if lacking := [key for key in over if key not in entries or not entries[key].has(metric)]:
            return f"it lacks {joined(lacking)}"
        if barred := [key for key in over if entries[key].disqualified]:
            return f"{entries[barred[0]].disqualified} on {joined(barred)}"
        return _why_not_one_model({key: entries[key] for key in over}, self.name)

    def evidence(self, name: str, over: Sequence[str], metric: Metric) -> Testable | None:
        """Of an entry that has a mean. None where the metric is undefined on one of the sets."""
        entries = self.entries_of(name)
        each = {key: comparable(self.sets[key].cohort, entries[key].runs, metric) for key in over}
        defined = {key: evidence for key, evidence in each.items() if evidence}
        return of_suite(defined) if len(defined) == len(over) else None


def _why_not_one_model(entries: Mapping[str, Entry], suite: str) -> str:
    """A mean over the sets of different checkpoints would describe none of them."""
    seeds = {key: [run.seed for run in entry.runs] for key, entry in entries.items()}
    fix = f"; evaluate it again with -b {suite}"
    if len(set(map(tuple, seeds.values()))) > 1:
        has = (f"{listed(numbers)} on {key}" for key, numbers in seeds.items())
        return f"its seeds differ between the sets ({'; '.join(has)}){fix}"
    for runs in zip(*(entry.runs for entry in entries.values()), strict=True):
        sources = set(map(_made_from, runs))
        if len(sources) > 1:
            return f"its sets come from different weights, or versions of its folder{fix}"
        if sources == {None} and len({run.origin for run in runs}) > 1:
            return f"only some of its sets were imported{fix}"
        if sources == {None} and len({entry.tries for entry in entries.values()}) > 1:
            return f"its sets were scored one by one, and some have changed more often{fix}"
        if len({frozenset(run.trained_on or ()) for run in runs} - {frozenset()}) > 1:
            return f"its declared training data differs between the sets{fix}"
    return ""


def _made_from(run: Run) -> object:
    """What one model's runs on all the sets share. None where nothing ties them together."""
    if run.provenance.get("kind") == "predictions":
        return run.provenance.get("suite_files")
    return (run.artefact, run.version) if run.artefact else None


def load_suite(
    suite: Suite, split: str = "test", load: Callable[[str, str], Results] = load_results
) -> SuiteResults:
    check_split(split)
    sets, notes, stand_ins = {}, [], {}
    for member in suite.members(split):
        if member not in suite.benchmarks:
            notes.append(f"{member} is left out: {suite.why_absent(member)}.")
            continue
        copies = [b for b in shipped.benchmarks() if shipped.about(b).stands_in_for == member]
        for name in [member, *(copies if suite.built_in else ())]:
            with suppress(NoRuns):
                if (results := load(name, split)).entries or results.set_aside:
                    sets[name], stand_ins[member] = results, name
                    break
    if not sets:
        command = f"harness eval PATH -b {suite.name}{split_option(split)}"
        raise NoRuns(f"{suite.name} has no {split} runs yet. Run: {command}")
    wanted = suite.spec.ranked_on if split == "test" else suite.spec.train
    ranked_on = [stand_ins.get(name, name) for name in wanted if name in suite.benchmarks]
    repeats = suite.spec.repeats if split == "test" else []
    return SuiteResults(suite.name, suite.spec.ranked_by, sets, ranked_on, repeats, notes)
