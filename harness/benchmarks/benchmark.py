"""A benchmark: a task, a ranking metric and fixed splits of a data set."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from harness.core.errors import HarnessError, unknown
from harness.core.records import Cohort
from harness.core.splits import (
    FIT,
    FOLD,
    SPLITS,
    Fold,
    assign_folds,
    folds_of,
    hold_out,
)
from harness.data.case import Case
from harness.data.catalog import BenchmarkSpec, DatasetSpec, catalog, fingerprint
from harness.data.close_copies import has_sketches
from harness.data.index import Index, OwnBenchmark, dataset_names, is_users_own, load_index
from harness.data.official import official_splits
from harness.tasks.registry import task_for, tasks_on
from harness.tasks.task import Task


@dataclass(frozen=True)
class Benchmark:
    name: str
    spec: BenchmarkSpec
    dataset: str
    """Its data set's name in the workspace."""
    original: str | None
    """The catalogued benchmark that this is, or is a copy of."""

    @cached_property
    def index(self) -> Index:
        return load_index(self.dataset) or Index(name=self.dataset, cases={}, classes=[])

    @property
    def task(self) -> Task:
        return task_for(self.spec.task, self.index.classes or self.about.classes)

    @property
    def classes(self) -> list[str]:
        return list(self.task.classes)

    @property
    def about(self) -> DatasetSpec:
        if self.original:
            return catalog().datasets[self.spec.dataset]
        return DatasetSpec(title=self.dataset, terms="Your own data")

    @property
    def description(self) -> str:
        if self.original in (None, self.name):
            return self.spec.description or self.about.title
        return (
            f"A copy of {self.original} that may be resized or partial. It is not the official "
            "data, and its scores are not comparable with those on that"
        )

    @cached_property
    def splits(self) -> dict[str, list[str]]:
        """The IDs of each of the protocol's splits that is known here, with or without files."""
        index = self.index
        if self.spec.pool is None:
            found = {split: ids for split in SPLITS if (ids := index.ids(split))}
            known = self.about.splits if self.name == self.original else {}
            # A part of a split may be here for the sake of another benchmark.
            return {s: ids for s, ids in found.items() if s not in known or known[s].matches(ids)}
        official = official_splits(str(self.original)) if index.cases else {}
        return {split: sorted(ids) for split, ids in official.items() if ids <= index.cases.keys()}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The number of cases in each of the protocol's splits, known even without the data."""
        official = {split: known.size for split, known in self.about.splits.items()}
        if self.name != self.original or not official:
            counts = {split: len(self._known(ids)) for split, ids in self.splits.items()}
            return {split: counts[split] for split in SPLITS if counts.get(split)}
        if self.spec.pool is None:
            return official
        return {split: len(ids) for split, ids in official_splits(self.name).items()}

    @property
    def holds_out(self) -> bool:
        """Whether its validation split is a tenth of its training split."""
        return "train" in self.sizes and "val" not in self.sizes

    def check_has(self, split: str) -> None:
        """That the split exists, on disk or not."""
        derived = ["val", FIT] if "train" in self.sizes else []
        known = dict.fromkeys([*self.sizes, *derived] if self.sizes else [*SPLITS, FIT])
        if split not in known and not folds_of(split):
            raise unknown(f"split of {self.name}", split, known)

    def ids(self, split: str) -> list[str]:
        """Like `splits`, and for those that follow from the protocol's too."""
        if folds_of(split):
            whole = all(map(self.is_ready, self.sizes))
            return sorted(i for part in self.sizes for i in self._with_truth(part)) if whole else []
        if split in ("val", FIT) and self.holds_out:
            return self.held_out_of(self._with_truth("train"))[split]
        return self.splits.get("train" if split == FIT else split, [])

    def held_out_of(self, ids: Iterable[str]) -> dict[str, list[str]]:
        return hold_out(self.original or self.name, self._units(ids))

    def folds(self, split: str) -> dict[str, int]:
        """The fold of each case of a cross-validation."""
        units = self._units(case.id for case in self.cases(split))
        return assign_folds(self.original or self.name, units, len(folds_of(split)))

    def fold_cases(self, fold: Fold, images: bool = False) -> tuple[list[Case], list[Case]]:
        """Those of the other folds, and those of this one."""
        cases, number = self.cases(fold.split, images), self.folds(fold.split)
        return (
            [case for case in cases if number[case.id] != fold.number],
            [case for case in cases if number[case.id] == fold.number],
        )

    def is_official(self, split: str) -> bool:
        """Whether the split has just the IDs that the catalogued benchmark's has."""
        split = "train" if split == FIT or (split == "val" and self.holds_out) else split
        known = self.about.splits.get(split)
        ids = self.splits.get(split, [])
        return bool(ids) if self.spec.pool else bool(known and known.matches(ids))

    def is_ready(self, split: str = "test", images: bool = False) -> bool:
        ids = self._with_truth(split)
        return bool(ids) and (not images or all(self.index.cases[i].image for i in ids))

    def cases(self, split: str = "test", images: bool = False) -> list[Case]:
        """The split's cases in order of ID, or an error that says how to get what is lacking."""
        self.check_has(split)
        if split == "val" and self.holds_out and self.is_ready("train") and not self.ids(split):
            raise HarnessError(f"{self.name} has too few training cases to hold any out.")
        if not self.is_ready(split, images):
            lacking = "images" if self.is_ready(split) else "ground truth"
            raise HarnessError(
                f"{self.name} lacks its {split} {lacking}. Run: {self.how_to_get(split, images)}"
            )
        return [Case(case_id, self.index) for case_id in self._with_truth(split)]

    def how_to_get(self, split: str | None = "test", images: bool = True) -> str:
        dataset = self.spec.dataset
        if self.original is None:
            return f"harness data add {self.dataset} --images DIR (with the options given before)"
        if self.about.synthetic:
            return "harness demo"
        if self.dataset != dataset:
            return f"harness data import {dataset} PATH --as {self.dataset}"
        if not self.about.downloads:
            return f"harness data import {dataset} PATH"
        if split == FIT or (split == "val" and self.holds_out):
            split = "train"
        whole = split is None or folds_of(split) or len(self.about.splits) == 1
        only = "" if whole else f" --split {self.spec.pool or split}"
        return f"harness data fetch {dataset}{only}{'' if images else ' --truth-only'}"

    def cohort(self, split: str = "test") -> Cohort:
        cases = self.cases(split)
        records = [case.record for case in cases]
        names = sorted({name for record in records for name in record.groups or ()})
        groups = {n: [(r.groups or {}).get(n) or "unknown" for r in records] for n in names}
        task = self.task
        truth = {case.id: _spelt(task.truth(r)) for case, r in zip(cases, records, strict=True)}
        if folds_of(split):  # other folds make another experiment
            folds = self.folds(split)
            groups[FOLD] = [str(folds[case.id]) for case in cases]
            truth = {case_id: f"{value} {folds[case_id]}" for case_id, value in truth.items()}
        patients = [record.patient for record in records if record.patient]
        known = self.about.splits.get(split) if self.name == self.original else None
        official = known.fingerprint if known and has_sketches(self.name) else None
        digest = fingerprint(truth)
        cohort = Cohort(
            benchmark=self.name,
            split=split,
            task=self.task.key,
            ranked_by=self.spec.ranked_by,
            fingerprint=digest,
            ids=[case.id for case in cases],
            classes=self.classes,
            groups=groups | task.groups(cases),
            patients=patients or None,
            synthetic=self.about.synthetic,
            cluster=self.index.cluster,
            close_to=official if official and official != digest else "",  # as `import` found
        )
        return self.described(cohort)

    def described(self, cohort: Cohort) -> Cohort:
        """The cohort with what the catalogue says of it today."""
        columns = [key for key in self.about.metrics if key in self.task.metrics]
        caveat = self.spec.caveat if cohort.split == "test" else ""
        return replace(cohort, columns=columns, caveat=caveat)

    def _with_truth(self, split: str) -> list[str]:
        return self._known(self.ids(split))

    def _known(self, ids: list[str]) -> list[str]:
        """Those that have their truth. An official split has it for all or does not count."""
        truth = self.task.truth
        known = [case_id for case_id in ids if truth(self.index.cases[case_id])]
        may_be_partial = self.name != self.original and not self.spec.pool
        return known if may_be_partial or len(known) == len(ids) else []

    def _units(self, ids: Iterable[str]) -> dict[str, str]:
        return {case_id: self.index.cases[case_id].patient or case_id for case_id in ids}


def _spelt(truth: str | dict[str, int]) -> str:
    return truth if isinstance(truth, str) else _labels_as_json(*truth.items())


@lru_cache(maxsize=1024)
def _labels_as_json(*labels: tuple[str, int]) -> str:
    """Many cases have the same labels."""
    return json.dumps(dict(labels), sort_keys=True)


def all_benchmarks() -> dict[str, Benchmark]:
    """The catalogued benchmarks, on disk or not, then copies of them and the user's own."""
    specs = catalog().benchmarks
    own = list(filter(is_users_own, dataset_names()))
    found = {n: Benchmark(n, s, s.dataset, n) for n, s in specs.items() if s.dataset not in own}
    for index in filter(None, map(load_index, own)):
        dataset = index.name
        for name, stored in (index.own_benchmarks or {}).items():
            found[name] = Benchmark(name, _spec_of(stored, index), dataset, None)
        for original, spec in specs.items():
            if spec.dataset == index.origin:
                name = dataset
                if original != spec.dataset:
                    name += f"-{original.removeprefix(f'{spec.dataset}-')}"
                if (copy := Benchmark(name, spec, dataset, original)).sizes:
                    found[name] = copy
    return found


def _spec_of(stored: OwnBenchmark, index: Index) -> BenchmarkSpec:
    then = now = task_for(stored.task)
    if index.format == 1:  # which knew fewer tasks
        now = next(task for task in tasks_on(index) if task.kind == then.kind)
    ranked_by = now.ranked_by if stored.ranked_by == then.ranked_by else stored.ranked_by
    return BenchmarkSpec(dataset=index.name, task=now.key, ranked_by=ranked_by)


def open_benchmark(name: str) -> Benchmark:
    """The named benchmark. The synthetic ones are generated on first use."""
    benchmarks = all_benchmarks()
    if name.lower() not in benchmarks:
        if name.lower() in catalog().suites:
            raise HarnessError(f"{name} is a suite, and this takes one benchmark.")
        raise unknown("benchmark", name, dict.fromkeys([*benchmarks, *catalog().suites]))
    benchmark = benchmarks[name.lower()]
    if benchmark.about.synthetic and not load_index(benchmark.dataset):
        from harness.data.synthetic import ensure_demo

        ensure_demo()
    return benchmark
