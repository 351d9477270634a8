"""Gathers the stored and shipped runs of a benchmark into comparable entries."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.analysis.leakage import LeakFinder
from harness.analysis.results import Entry, Results
from harness.data.benchmark import all_benchmarks
from harness.data.catalog import SPLITS
from harness.errors import HarnessError, listed, unknown
from harness.resources import SHIPPED_RUNS
from harness.store import database
from harness.store.folders import RECORD, read_run
from harness.store.records import Run, Sample
from harness.workspace import home

SHIPPED = "shipped/"


def stored_benchmarks(split: str = "test") -> list[str]:
    """The benchmarks that have runs here, then those that are on disk and have shipped ones."""
    own = _own_benchmarks(split)
    return own + [name for name in _shipped_benchmarks(split) if name not in own]


def default_benchmarks(split: str = "test") -> list[str]:
    """What a command without -b is about: shipped runs must not make the choice ambiguous."""
    return _own_benchmarks(split) or _shipped_benchmarks(split)


def _own_benchmarks(split: str) -> list[str]:
    _check_split(split)
    return sorted({each.run.benchmark for each in database.find_runs(split=split) if each.current})


def _shipped_benchmarks(split: str) -> list[str]:
    shipped = {run.benchmark for _, run in shipped_runs() if run.split == split}
    return sorted(n for n, b in all_benchmarks().items() if n in shipped and b.is_ready(split))


def load_results(
    benchmark: str | None = None, split: str = "test", names: Sequence[str] = ()
) -> Results:
    """The entries of a benchmark, or only those named, on the one benchmark that they share."""
    _check_split(split)
    benchmark = benchmark.lower() if benchmark else only_benchmark(split, names)
    history = database.find_runs(benchmark, split)
    current = [stored.run for stored in history if stored.current]
    shipped = [
        (s, run) for s, run in shipped_runs() if (run.benchmark, run.split) == (benchmark, split)
    ]

    benchmarks = all_benchmarks()
    if benchmark in benchmarks and benchmarks[benchmark].is_ready(split):
        sample = benchmarks[benchmark].sample(split)
    elif current or shipped:
        sample = database.load_sample(current[-1]) if current else shipped[0][0]
    elif benchmark in benchmarks:
        if (sizes := benchmarks[benchmark].sizes) and split not in sizes:
            raise unknown(f"split of {benchmark}", split, sizes)
        command = f"harness eval PATH -b {benchmark}" + f" --split {split}" * (split != "test")
        raise HarnessError(f"{benchmark} has no {split} runs yet. Run: {command}")
    else:
        raise unknown("benchmark", benchmark, benchmarks)

    by_name: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(
        [*current, *(run for _, run in shipped)], key=lambda r: (r.submission, r.seed)
    ):
        by_name[run.submission].append(run)
    for name in names:
        if name not in by_name:
            raise _absent(name, benchmark, history, list(by_name))
    by_name = {name: runs for name, runs in by_name.items() if not names or name in names}
    set_aside = {
        name: _why_set_aside(stale, sample)
        for name, runs in by_name.items()
        if (stale := next((run for run in runs if run.fingerprint != sample.fingerprint), None))
    }
    comparable = {name: runs for name, runs in by_name.items() if name not in set_aside}
    database.load_columns([run for runs in comparable.values() for run in runs if not run.columns])
    tries, leaks = count_tries([stored.run for stored in history]), LeakFinder(sample, benchmarks)
    entries = [
        Entry(name, runs, tries[name] or 1, leaks.of(runs), leaks.doubt(runs))
        for name, runs in comparable.items()
    ]
    return Results(sample, entries, set_aside)


def history_of(name: str, benchmark: str | None = None) -> list[tuple[Run, bool]]:
    """Every run of a name, oldest first, each with whether it is current."""
    runs = [(stored.run, stored.current) for stored in database.find_runs()]
    runs += [(run, True) for _, run in shipped_runs()]
    runs = [
        (run, current)
        for run, current in runs
        if not benchmark or run.benchmark == benchmark.lower()
    ]
    if name not in (names := sorted({run.submission for run, _ in runs})):
        raise unknown(f"entry on {benchmark}" if benchmark else "entry", name, names)
    return [(run, current) for run, current in runs if run.submission == name]


def count_tries(history: Sequence[Run]) -> Counter[str]:
    """For each name, its versions, plus each time that one seed's predictions were replaced."""
    attempts: dict[tuple[str, str], dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run in history:
        if run.error is None:
            attempts[run.submission, run.version][run.seed].add(run.predictions)
    tries: Counter[str] = Counter()
    for (name, _), seeds in attempts.items():
        tries[name] += max(map(len, seeds.values()))
    return tries


def shipped_runs() -> Iterator[tuple[Sample, Run]]:
    for record in sorted(SHIPPED_RUNS.glob(f"*/{RECORD}")):
        if found := read_run(record.parent):
            sample, run = found
            name = SHIPPED + run.submission.removeprefix(SHIPPED)
            yield sample, replace(run, submission=name, origin="shipped")


def revision() -> tuple[tuple[str, int, int], ...]:
    """Changes whenever `load_results` could give something else; a key for caches."""
    paths = [*home().glob("results.duckdb*"), *home().glob("data/*/index.json")]
    states = []
    for path in sorted(paths):
        try:
            states.append((str(path), (status := path.stat()).st_mtime_ns, status.st_size))
        except FileNotFoundError:  # the write-ahead log comes and goes
            continue
    return tuple(states)


def only_benchmark(split: str, names: Sequence[str]) -> str:
    if names:
        runs = [stored.run for stored in database.find_runs(split=split) if stored.current]
        runs += [run for _, run in shipped_runs() if run.split == split]
        ran_on = [{run.benchmark for run in runs if run.submission == name} for name in names]
        if not all(ran_on):
            raise unknown(
                "entry" if split == "test" else f"entry with {split} runs",
                names[ran_on.index(set())],
                sorted({run.submission for run in runs}),
            )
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
        raise HarnessError(f"Choose a benchmark with -b: {listed(choices, 40)}.")
    return choices[0]


def _check_split(split: str) -> None:
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)


def _absent(
    name: str, benchmark: str, history: list[database.Stored], names: list[str]
) -> HarnessError:
    if any(stored.run.submission == name for stored in history):
        return HarnessError(f"{name} has only failed on {benchmark}. See why: harness show {name}")
    return unknown(f"entry on {benchmark}", name, names)


def _why_set_aside(run: Run, sample: Sample) -> str:
    fix = (
        f"Run: harness rescore {run.submission} -b {run.benchmark}"
        if run.origin == "local"
        else "It can be compared only where the ground truth is the same."
    )
    return (
        f"{run.submission} was scored against other ground truth (fingerprint "
        f"{run.fingerprint[:12]}) than {sample.benchmark} has here ({sample.fingerprint[:12]}), "
        f"so it is not compared. {fix}"
    )
