"""Finds and removes stored entries by name."""

from collections.abc import Sequence

from harness.benchmarks.suites import benchmarks_in
from harness.core.errors import HarnessError, unknown
from harness.core.records import Stored
from harness.store import database, folders, shipped


def remove(name: str, benchmark: str | None = None, seed: int | None = None) -> int:
    """Deletes an entry's runs, the superseded and failed too, and returns their number."""
    runs = [each.run for each in find_named([name], benchmark) if seed in (None, each.run.seed)]
    if not runs:
        raise HarnessError(f"{name} has no run with seed {seed}. See: harness show {name}")
    database.remove(runs)
    for run in runs:
        folders.discard(folders.run_folder(run.id))
    return len(runs)


def find_named(names: Sequence[str], benchmark: str | None) -> list[Stored]:
    members = benchmark and benchmarks_in(benchmark)
    everything = [s for s in database.find_runs() if not members or s.run.benchmark in members]
    known = sorted({stored.run.submission for stored in everything})
    for name in names:
        if name.startswith(shipped.PREFIX):
            raise HarnessError(f"{name} ships with lesionbench, and is read-only.")
        if name not in known:
            raise unknown(f"entry on {benchmark}" if benchmark else "entry", name, known)
    return [stored for stored in everything if not names or stored.run.submission in names]
