"""A benchmark: a task, a ranking metric and fixed splits of a data set."""

import json
from dataclasses import dataclass
from functools import cached_property

from harness.core.errors import HarnessError, unknown
from harness.core.records import Cohort
from harness.data.case import Case
from harness.data.catalog import (
    SPLITS,
    BenchmarkSpec,
    DatasetSpec,
    catalog,
    fingerprint,
    id_digest,
    split_by_hash,
)
from harness.data.index import Index, dataset_names, is_users_own, load_index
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
        own = DatasetSpec(title=self.dataset, terms="Your own data")
        return catalog().datasets[self.spec.dataset] if self.original else own

    @cached_property
    def splits(self) -> dict[str, list[str]]:
        """The IDs of each split that is known here, whether or not its files are."""
        spec, index = self.spec, self.index
        if spec.pool is None:
            return {split: ids for split in SPLITS if (ids := index.ids(split))}
        pool = index.ids(spec.pool)
        if id_digest(pool) != self.about.splits[spec.pool].digest:
            return {}
        if spec.by_hash:
            return split_by_hash(str(self.original), pool, spec.by_hash)
        test = index.test_list if spec.test_list else [pool[i] for i in spec.test_positions]
        return {"train": sorted({*pool} - {*test}), "test": sorted(test)} if test else {}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The number of cases in each split, known even without the data."""
        official = {split: known.size for split, known in self.about.splits.items()}
        if self.name != self.original or not official:
            return {split: len(ids) for split in SPLITS if (ids := self._with_truth(split))}
        if self.spec.pool is None:
            return official
        held = self.spec.by_hash or {"test": len(self.spec.test_positions) or self.spec.test_list}
        train = official[self.spec.pool] - sum(held.values())
        return {split: size for split in SPLITS if (size := {"train": train, **held}.get(split))}

    def is_official(self, split: str) -> bool:
        """Whether the split has just the IDs that the catalogued benchmark's has."""
        known = self.about.splits.get(split)
        ids = self.splits.get(split, [])
        return bool(ids) if self.spec.pool else bool(known and known.matches(ids))

    def is_ready(self, split: str = "test", images: bool = False) -> bool:
        ids = self._with_truth(split)
        return bool(ids) and (not images or all(self.index.cases[i].image for i in ids))

    def cases(self, split: str = "test", images: bool = False) -> list[Case]:
        """The split's cases in order of ID, or an error that says how to get what is lacking."""
        if split not in SPLITS or (self.sizes and split not in self.sizes):
            raise unknown(f"split of {self.name}", split, self.sizes or SPLITS)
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
        whole = split is None or len(self.about.splits) == 1
        only = "" if whole else f" --split {self.spec.pool or split}"
        return f"harness data fetch {dataset}{only}{'' if images else ' --truth-only'}"

    def cohort(self, split: str = "test") -> Cohort:
        cases = self.cases(split)
        records = [case.record for case in cases]
        names = sorted({name for record in records for name in record.groups or ()})
        groups = {n: [(r.groups or {}).get(n) or "unknown" for r in records] for n in names}
        values = {case.id: self.task.truth(case.record) for case in cases}
        truth = {
            i: v if isinstance(v, str) else json.dumps(v, sort_keys=True) for i, v in values.items()
        }
        patients = [record.patient for record in records if record.patient]
        return Cohort(
            benchmark=self.name,
            split=split,
            task=self.task.key,
            ranked_by=self.spec.ranked_by,
            fingerprint=fingerprint(truth),
            ids=[case.id for case in cases],
            classes=self.classes,
            groups=groups | self.task.groups(cases),
            patients=patients or None,
            synthetic=self.about.synthetic,
        )

    def _with_truth(self, split: str) -> list[str]:
        truth = self.task.truth
        return [i for i in self.splits.get(split, []) if truth(self.index.cases[i])]


def all_benchmarks() -> dict[str, Benchmark]:
    """The catalogued benchmarks, on disk or not, then copies of them and the user's own."""
    specs = catalog().benchmarks
    own = list(filter(is_users_own, dataset_names()))
    found = {n: Benchmark(n, s, s.dataset, n) for n, s in specs.items() if s.dataset not in own}
    for index in filter(None, map(load_index, own)):
        dataset = index.name
        for name, spec in (index.own_benchmarks or {}).items():
            found[name] = Benchmark(name, _with_todays_task(spec, index), dataset, None)
        for original, spec in specs.items():
            if spec.dataset == index.origin:
                name = original.replace(spec.dataset, dataset, 1)
                if (copy := Benchmark(name, spec, dataset, original)).sizes:
                    found[name] = copy
    return found


def _with_todays_task(spec: BenchmarkSpec, index: Index) -> BenchmarkSpec:
    """Format 1 knew fewer tasks."""
    if index.format > 1:
        return spec
    then = task_for(spec.task)
    now = next(task for task in tasks_on(index) if task.kind == then.kind)
    ranked_by = now.ranked_by if spec.ranked_by == then.ranked_by else spec.ranked_by
    return spec.model_copy(update={"task": now.key, "ranked_by": ranked_by})


def open_benchmark(name: str) -> Benchmark:
    """The named benchmark. The synthetic ones are generated on first use."""
    benchmarks = all_benchmarks()
    if name.lower() not in benchmarks:
        raise unknown("benchmark", name, benchmarks)
    benchmark = benchmarks[name.lower()]
    if benchmark.about.synthetic and not load_index(benchmark.dataset):
        from harness.data.synthetic import ensure_demo

        ensure_demo()
    return benchmark
