"""Packs entries, and takes in those of another workspace."""

import zipfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from harness.analysis.leakage import LeakFinder
from harness.analysis.shipped_boards import shipped_runs
from harness.analysis.tries import count_tries
from harness.benchmarks.benchmark import all_benchmarks
from harness.core.errors import HarnessError, listed
from harness.core.hashing import hash_json
from harness.core.records import Cohort, Provenance, Run, latest_of_each_seed
from harness.core.workspace import lock
from harness.evaluation.seeds import settle_seeds
from harness.store import database, folders
from harness.store.checking import KnownLeak, contradictions
from harness.store.entries import find_named
from harness.store.histories import key_of
from harness.store.pack_file import Packed, write_pack
from harness.store.predictions import has_predictions
from harness.submission.manifest import SLUG
from harness.tasks.registry import task_of


@dataclass(frozen=True)
class Arrival:
    name: str
    cohort: Cohort
    runs: int
    """How many were stored, the superseded too; 0 if all were here already."""


def pack(
    names: Sequence[str], path: Path, benchmark: str | None = None, predictions: bool = True
) -> int:
    """Packs the superseded runs too, since they are the entry's tries. Returns their number."""
    if path.suffix.lower() != ".zip":
        raise HarnessError(f"{path} must end in .zip, since a pack is one.")
    if path.exists():
        raise HarnessError(f"{path} exists already. Choose another name, or delete it.")
    history = [stored for stored in find_named(names, benchmark) if stored.run.error is None]
    if failed := sorted({*names} - {stored.run.submission for stored in history}):
        raise HarnessError(f"{listed(failed)} has only failed runs. See: harness show {failed[0]}")
    database.load_columns([stored.run for stored in history])
    packed, benchmarks = [], all_benchmarks()
    found = database.find_runs(names=names, removed=True)
    everything = [stored.run for stored in found]
    for stored in history:
        run, cohort = stored.run, database.load_cohort(stored.run)
        finder = LeakFinder(cohort, benchmarks.get(run.benchmark))
        leak = finder.of([run])
        # What only this workspace knows travels with the run.
        known: Provenance = {
            "tries": count_tries([other for other in everything if key_of(other) == key_of(run)]),
            "doubt": finder.doubt([run]),
        }
        run = replace(run, provenance=run.provenance | known)
        known_leak = KnownLeak(**asdict(leak)) if leak else None
        packed.append(Packed(cohort, run, known_leak, stored.current))
    kept = [s.run.id for s in history if predictions and s.current and has_predictions(s.run)]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_pack(path, packed, kept)
    return len(packed)


def import_runs(
    runs: Sequence[Packed], path: Path, rename: str | None = None, merge: bool = False
) -> list[Arrival]:
    """Those of the file at `path`. `merge` lets them join an imported entry with other runs."""
    if rename is not None and not SLUG.fullmatch(rename):
        raise HarnessError(f"'{rename}' cannot be a name. Use letters, digits, '.', '_' and '-'.")
    if rename and len(names := sorted({each.run.submission for each in runs})) > 1:
        raise HarnessError(
            f"--as names one entry, but {path} has {listed(names)}. Choose one with --only NAME."
        )
    with lock("import"):
        entries: dict[tuple[str, str, str], list[Packed]] = defaultdict(list)
        truths: dict[tuple[str, str, str], tuple[Cohort, np.ndarray]] = {}
        for each in runs:
            each = _checked(replace(each, run=_as_imported(each, rename)), truths, path)
            entries[each.run.submission, each.run.benchmark, each.run.split].append(each)
        due = {key: _is_due(history, merge) for key, history in entries.items()}
        if not merge:
            _refuse_namesakes({name for (name, _, _), is_due in due.items() if is_due}, entries)
        for key, history in entries.items():
            if due[key]:
                _store(history, merge)
    return [Arrival(key[0], h[-1].cohort, len(h) * due[key]) for key, h in entries.items()]


def _identity(run: Run) -> tuple:
    return run.seed, run.version, run.content, run.predictions


def _as_imported(each: Packed, rename: str | None) -> Run:
    """The ID, which names a folder, is made here and can never be a local run's."""
    run, name = each.run, rename or each.run.submission
    key = hash_json("imported", name, run.benchmark, run.split, run.fingerprint, _identity(run))
    provenance = run.provenance | {"packed": each.packed}
    provenance.pop("leak", None)
    if each.leak and each.leak.count:
        provenance["leak"] = each.leak.model_dump()
    run = replace(run, provenance=provenance, trained_images={}, reads=[])
    return replace(run, id=key[:20], submission=name, origin="imported")


def _checked(each: Packed, truths: dict, path: Path) -> Packed:
    """The run with this workspace's description of its cases, which a pack must not alter."""
    theirs, run = each.cohort, each.run
    key = run.benchmark, run.split, run.fingerprint
    if key not in truths:
        truths[key] = _known_truth(theirs) or (theirs, task_of(theirs).truth_in(run.columns))
    ours, truth = truths[key]
    problems = [f"its images are not those of {ours.benchmark} here"]
    if (ours.ids, ours.task, ours.classes) == (theirs.ids, theirs.task, theirs.classes):
        problems = contradictions(ours, run, truth)
    if problems:
        raise HarnessError(
            f"{path} is damaged: {problems[0]}. Nothing was imported. Pack it again."
        )
    return replace(each, cohort=ours)


def _known_truth(like: Cohort) -> tuple[Cohort, np.ndarray] | None:
    here = all_benchmarks().get(like.benchmark)
    cohort = here.cohort(like.split) if here and here.is_ready(like.split) else None
    if here and cohort and cohort.fingerprint == like.fingerprint:
        return cohort, here.task.truth_of(here.cases(like.split))
    for cohort, run in shipped_runs(like.benchmark, like.split, None):
        if run.fingerprint == like.fingerprint:
            return replace(cohort, benchmark=like.benchmark), task_of(cohort).truth_in(run.columns)
    for run in (stored.run for stored in database.find_runs(like.benchmark, like.split)):
        if run.error is None and run.fingerprint == like.fingerprint:
            database.load_columns([run])
            return (cohort := database.load_cohort(run)), task_of(cohort).truth_in(run.columns)
    return None


def _is_due(history: Sequence[Packed], merge: bool) -> bool:
    """Whether an entry's runs are news. Refuses those that would mix with another entry's."""
    last = history[-1].run
    stored = database.find_runs(last.benchmark, last.split, [last.submission])
    here = [each.run for each in stored if each.run.error is None]
    ours, theirs = set(map(_identity, here)), {_identity(each.run) for each in history}
    local = any(run.origin == "local" for run in here)
    if theirs <= ours:
        # A later pack of the same runs may bring more metrics, or a corrected `trained_on`.
        later = all(run.provenance.get("packed", "") < history[-1].packed for run in here)
        return theirs == ours and later and not local
    if local or not (ours <= theirs or merge):
        raise HarnessError(
            f"{last.submission} on {last.benchmark} has other runs here, "
            + ("made in this workspace" if local else "from another pack")
            + ". Nothing was imported. Import it under another name with --as NAME"
            + ("." if local else ", or use --merge if they are runs of one method.")
        )
    return True


def _refuse_namesakes(names: set[str], packed: Collection[tuple[str, str, str]]) -> None:
    """A name is one row of a suite's board, so two people's `ours` must not share it."""
    for stored in database.find_runs(names=[*names]) if names else ():
        run = stored.run
        if stored.current and (run.submission, run.benchmark, run.split) not in packed:
            raise HarnessError(
                f"{run.submission} has runs here that this pack lacks, on {run.benchmark}. Nothing "
                "was imported. Import it under another name with --as NAME, or use --merge if they "
                "are runs of one method."
            )


def _store(history: Sequence[Packed], merge: bool) -> None:
    current = [each.run for each in history if each.current]
    if history[0].current is None:
        current = latest_of_each_seed([each.run for each in history])

    def settle(before: list[Run]) -> list[Run]:
        if not merge or not current:
            return current
        task = task_of(history[-1].cohort)
        return settle_seeds(task, before, current, whole=False, choice="keep")

    for cohort, group in groupby(history, key=lambda each: each.cohort):
        runs = list(group)
        new = [f for each in runs if not (f := folders.run_folder(each.run.id)).exists()]
        try:
            for each in runs:
                _write_folder(each)
            database.save(cohort, [each.run for each in runs], settle)
        except BaseException:
            for folder in new:
                folders.discard(folder)
            raise


def _write_folder(each: Packed) -> None:
    folder = folders.run_folder(each.run.id)
    folder.mkdir(parents=True, exist_ok=True)
    if each.has_predictions:
        partial = folder / folders.PARTIAL_PREDICTIONS
        with zipfile.ZipFile(partial, "w") as archive:
            for case_id, data in each.predictions():
                archive.writestr(case_id, data)
        partial.replace(folder / folders.PREDICTIONS)
    folders.write_run(folder, each.cohort, each.run, each.histograms())
