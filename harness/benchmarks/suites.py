"""A suite: one training set and several test sets. It is accepted wherever a benchmark is."""

from dataclasses import dataclass
from pathlib import Path

from harness.benchmarks.benchmark import Benchmark, all_benchmarks
from harness.core.errors import HarnessError
from harness.core.splits import folds_of
from harness.core.workspace import home
from harness.data.catalog import SuiteSpec, catalog
from harness.files.sources import single_file
from harness.files.text import read_toml, validate


@dataclass(frozen=True)
class Suite:
    name: str
    spec: SuiteSpec
    built_in: bool
    benchmarks: dict[str, Benchmark]
    """Its members, but for those that are gone, or whose names the user's own data has."""

    @property
    def trained_as(self) -> str | None:
        """Its training set's name: its own or, where one benchmark is all of it, that one's."""
        return self.name if len(self.spec.train) > 1 else next(iter(self.spec.train), None)

    def members(self, split: str) -> list[str]:
        """The names of those that have the split."""
        if folds_of(split):
            raise HarnessError(f"--folds divides one benchmark, and {self.name} is a suite.")
        return self.spec.tests if split == "test" else self.spec.train

    def every_member(self, split: str) -> list[Benchmark]:
        """For a job that cannot do with some of them."""
        if not (names := self.members(split)):
            raise HarnessError(f"The suite {self.name} has no {split} split.")
        if absent := [name for name in names if name not in self.benchmarks]:
            raise HarnessError(f"{self.name} needs {absent[0]}, but {self.why_absent(absent[0])}.")
        return [self.benchmarks[name] for name in names]

    def why_absent(self, member: str) -> str:
        if self.built_in:
            return "your own data has that name or its data set's, and is never mixed with it"
        return f"there is no benchmark {member} any more"


def all_suites() -> dict[str, Suite]:
    """A user's benchmark or suite keeps its name, though a later release gives that to a suite."""
    known = all_benchmarks()
    built_in = {name: each for name, each in known.items() if each.original == name}
    found = {name: _suite(name, spec, True, built_in) for name, spec in catalog().suites.items()}
    for path in sorted(suite_path("*").parent.glob("*.toml")):
        spec = validate(SuiteSpec, read_toml(single_file(path)), path)
        found[path.stem] = _suite(path.stem, spec, False, known)
    return {name: suite for name, suite in found.items() if name not in known}


def find_suite(name: str | None) -> Suite | None:
    name = (name or "").lower()
    exists = name in catalog().suites or suite_path(Path(name).name).exists()
    return all_suites().get(name) if exists else None


def benchmarks_in(name: str) -> list[str]:
    """A suite's members, or else the one benchmark of that name."""
    return list(suite.benchmarks) if (suite := find_suite(name)) else [name.lower()]


def suite_path(name: str) -> Path:
    return home() / "suites" / f"{name}.toml"


def _suite(name: str, spec: SuiteSpec, built_in: bool, known: dict[str, Benchmark]) -> Suite:
    members = {each: known[each] for each in [*spec.tests, *spec.train] if each in known}
    return Suite(name, spec, built_in, members)
