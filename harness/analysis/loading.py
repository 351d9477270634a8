"""Gathers the stored and shipped runs of a benchmark into comparable entries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from harness.analysis.entries import Entry, Results
from harness.analysis.leakage import LeakFinder
from harness.analysis.shipped_boards import shipped_boards, shipped_runs
from harness.analysis.tries import count_tries
from harness.benchmarks.benchmark import Benchmark, all_benchmarks
from harness.benchmarks.image_sets import images_digest, images_named, meaning_in_format_1, pinned
from harness.benchmarks.suites import all_suites, benchmarks_in
from harness.core.errors import HarnessError, listed, unknown
from harness.core.records import Cohort, Run, Stored
from harness.core.splits import check_split, folds_of, split_option
from harness.core.workspace import home
from harness.data.catalog import catalog
from harness.data.index import dataset_names
from harness.store import database
from harness.store import shipped as store
from harness.tasks.registry import task_of


class NoRuns(HarnessError):
    pass


def stored_benchmarks(split: str = "test") -> list[str]:
    """The benchmarks that have runs here, then those that have shipped ones."""
    own = own_benchmarks(split)
    return own + sorted(name for name in shipped_boards(split) if name not in own)


def default_benchmarks(split: str = "test") -> list[str]:
    """What a command without -b is about: shipped runs must not make the choice ambiguous."""
    every, known = sorted(shipped_boards(split)), all_benchmarks()
    on_disk = [name for name in every if name in known and known[name].is_ready(split)]
    return own_benchmarks(split) or on_disk or ([] if dataset_names() else every)


def own_benchmarks(split: str) -> list[str]:
    check_split(split)
    return sorted({each.run.benchmark for each in database.find_runs(split=split) if each.current})


def load_results(
    benchmark: str | None = None, split: str = "test", names: Sequence[str] = ()
) -> Results:
    """The entries of a benchmark, or only those named, on the one benchmark that they share."""
    check_split(split)
    benchmark = benchmark.lower() if benchmark else only_benchmark(split, names)
    history = database.find_runs(benchmark, split, removed=True)
    current = [stored.run for stored in history if stored.current]
    benchmarks = all_benchmarks()
    shipped = shipped_runs(benchmark, split, benchmarks.get(benchmark))
    if benchmark in benchmarks and benchmarks[benchmark].is_ready(split):
        cohort = benchmarks[benchmark].cohort(split)
    elif current or shipped:
        # A stranger's pack must not decide whose ground truth counts.
        deciding = [run for run in current if run.origin == "local" or not shipped]
        cohort = database.load_cohort(deciding[-1]) if deciding else shipped[0][0]
        cohort = benchmarks[benchmark].described(cohort) if benchmark in benchmarks else cohort
    elif benchmark in benchmarks:
        benchmarks[benchmark].check_has(split)
        command = f"harness eval PATH -b {benchmark}{split_option(split)}"
        raise NoRuns(f"{benchmark} has no {split} runs yet. Run: {command}")
    else:
        raise unknown("benchmark", benchmark, [*benchmarks, *all_suites()])

    by_name: dict[str, list[Run]] = defaultdict(list)
    every = [*current, *(run for _, run in shipped)]
    for run in sorted(every, key=lambda run: (run.submission, run.seed)):
        by_name[run.submission].append(run)
    for name in names:
        if name not in by_name:
            raise _absent(name, benchmark, history, list(by_name))
    by_name = {name: runs for name, runs in by_name.items() if not names or name in names}
    return _compared(cohort, benchmarks.get(benchmark), by_name, history)


def _compared(
    cohort: Cohort,
    benchmark: Benchmark | None,
    by_name: dict[str, list[Run]],
    history: list[Stored],
) -> Results:
    images = _Images(cohort)
    reasons = {name: _why_set_aside(runs, cohort, images) for name, runs in by_name.items()}
    comparable = {name: runs for name, runs in by_name.items() if not reasons[name]}
    database.load_columns([run for runs in comparable.values() for run in runs if not run.columns])
    earlier: dict[str, list[Run]] = defaultdict(list)
    for stored in history:
        earlier[stored.run.submission].append(stored.run)
    leaks, entries = LeakFinder(cohort, benchmark), []
    for name, runs in comparable.items():
        leak, doubt = leaks.of(runs), leaks.doubt(runs)
        if not (leak and leak.count) and _outlived_a_split(runs[0], earlier[name]):
            leak, doubt = None, "it was first scored before its benchmark's data changed"
        copied = any(task_of(cohort).equals_truth(run.columns) for run in runs)
        entries.append(Entry(name, runs, count_tries(earlier[name]), leak, doubt, copied))
    return Results(cohort, entries, {name: why for name, why in reasons.items() if why})


def _outlived_a_split(run: Run, history: list[Run]) -> bool:
    """Format 1 took the training split as it stood, though the model might be older."""
    own = run.origin == "local" and run.benchmark not in catalog().benchmarks
    return (
        own
        and not run.artefact
        and f"{run.benchmark}/train" in (run.trained_on or ())
        and run.provenance.get("kind") != "predictions"
        and any(
            other.version == run.version
            and other.fingerprint != run.fingerprint
            and other.predictions != run.predictions
            for other in history
        )
    )


class _Images:
    """Tells whether a model was shown the images that the split has today."""

    def __init__(self, cohort: Cohort) -> None:
        self.item = f"{cohort.benchmark}/{cohort.split}"

    @cached_property
    def today(self) -> str:
        return images_digest(images_named(self.item) or [])

    @cached_property
    def in_format_1(self) -> str:
        digest = meaning_in_format_1(self.item)
        return images_digest(pinned(digest) or []) if digest else ""

    def changed_since(self, run: Run) -> bool:
        if run.origin != "local" or run.provenance.get("kind") == "predictions":
            return False
        then = run.images if run.artefact else self.in_format_1
        return bool(then and self.today) and then != self.today


def history_of(name: str, benchmark: str | None = None) -> list[tuple[Run, bool]]:
    """Every run of a name, oldest first, each with whether it is current."""
    runs = [(stored.run, stored.current) for stored in database.find_runs()]
    for board, source in shipped_boards().items():
        if name in store.names(source):
            runs += [(replace(run, benchmark=board), True) for _, run in store.runs(source)]
    if benchmark:
        members = benchmarks_in(benchmark)
        runs = [(run, current) for run, current in runs if run.benchmark in members]
    if name not in (names := sorted({run.submission for run, _ in runs})):
        raise unknown(f"entry on {benchmark}" if benchmark else "entry", name, names)
    return [(run, current) for run, current in runs if run.submission == name]


def revision() -> tuple[tuple[str, int, int], ...]:
    """Changes whenever `load_results` could give something else; a key for caches."""
    paths = [*home().glob("results.duckdb*"), *home().glob("data/*/index.json")]
    paths += home().glob("suites/*.toml")
    states = []
    for path in sorted(paths):
        try:
            states.append((str(path), (status := path.stat()).st_mtime_ns, status.st_size))
        except FileNotFoundError:  # the write-ahead log comes and goes
            continue
    return tuple(states)


def only_benchmark(split: str, names: Sequence[str], suites: bool = False) -> str:
    """With `suites`, several benchmarks that are all of one suite give that suite."""
    if names:
        places: dict[str, set[str]] = defaultdict(set)
        for stored in database.find_runs(split=split):
            if stored.current:
                places[stored.run.submission].add(stored.run.benchmark)
        for board, source in shipped_boards(split).items():
            for name in store.names(source):
                places[name].add(board)
        if absent := [name for name in names if name not in places]:
            kind = "entry" if split == "test" else f"entry with {split} runs"
            raise unknown(kind, absent[0], sorted(places))
        ran_on = [places[name] for name in names]
        choices = sorted(set.intersection(*ran_on))
        if not choices:
            where = "; ".join(
                f"{name} ran on {listed(sorted(b))}" for name, b in zip(names, ran_on, strict=True)
            )
            raise HarnessError(f"They share no benchmark: {where}. Evaluate them on the same one.")
    else:
        choices = default_benchmarks(split)
    if not choices:
        raise HarnessError(
            f"There are no {split} runs yet. Try `harness demo`, or `harness eval PATH`."
        )
    if len(choices) > 1:
        whole = [name for name, s in all_suites().items() if {*choices} <= s.benchmarks.keys()]
        if suites and len(whole) == 1 and not folds_of(split):
            return whole[0]
        raise HarnessError(f"Choose a benchmark with -b: {listed(choices, 40)}.")
    return choices[0]


def _absent(name: str, benchmark: str, history: list[Stored], names: list[str]) -> HarnessError:
    if any(each.run.submission == name and each.status == "failed" for each in history):
        return HarnessError(f"{name} has only failed on {benchmark}. See why: harness show {name}")
    return unknown(f"entry on {benchmark}", name, names)


def _why_set_aside(runs: list[Run], cohort: Cohort, images: _Images) -> str:
    """Empty if the entry can be compared."""
    if run := next((run for run in runs if not cohort.has_truth_of(run)), None):
        return _other_truth(run, cohort)
    if any(map(images.changed_since, runs)):
        return (
            f"{runs[0].submission} was run on other images than {cohort.benchmark} has now, so it "
            "is not compared. Run `harness eval` on it again."
        )
    return ""


def _other_truth(run: Run, cohort: Cohort) -> str:
    fix = "It can be compared only where the ground truth is the same."
    if run.origin == "local":
        fix = f"Run: harness rescore {run.submission} -b {run.benchmark}"
    return (
        f"{run.submission} was scored against other ground truth (fingerprint "
        f"{run.fingerprint[:12]}) than {cohort.benchmark} has here ({cohort.fingerprint[:12]}), "
        f"so it is not compared. {fix}"
    )
