"""What a contributor's pack must pass, beyond being whole."""

from collections.abc import Iterator
from pathlib import Path

from harness.analysis import verdict_text
from harness.analysis.loading import load_results
from harness.core.errors import HarnessError
from harness.core.workspace import scratch_workspace
from harness.packs import import_runs
from harness.shared_board.gathering import check_is_folder, files_in, runs_in


def faults_of(folder: Path) -> dict[Path, list[str]]:
    """By pack. They are checked together, since two may claim one name or differ on the truth."""
    check_is_folder(folder)
    faults: dict[Path, list[str]] = {}
    with scratch_workspace():
        arrivals = {}
        for file in files_in(folder):
            try:
                runs = runs_in(file)
                arrivals[file], faults[file] = import_runs(runs, file), []
            except HarnessError as error:
                faults[file] = [str(error)]
                continue
            if any(each.has_predictions for each in runs):
                faults[file].append(
                    "It holds predicted masks, which a data set's terms may forbid publishing. "
                    "Pack it with --no-predictions."
                )
        for file, entries in arrivals.items():
            for each in entries:
                faults[file] += _of_entry(each.name, each.cohort.benchmark, each.cohort.split)
    return faults


def _of_entry(name: str, benchmark: str, split: str) -> Iterator[str]:
    results = load_results(benchmark, split)
    if name in results.set_aside:
        yield results.set_aside[name]
        return
    entry = results.entry(name)
    reasons = verdict_text.reservations([entry])
    reasons += [verdict_text.leak(entry)] if entry.leaked and split != "val" else []
    reasons += [f"Its {entry.disqualified}."] if entry.equals_truth else []
    yield from (f"On {benchmark}: {reason}" for reason in reasons)
