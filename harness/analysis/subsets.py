"""Results on some of the cases: a subgroup, or the images that nobody trained on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from harness.analysis.results import Entry, Leak, Results
from harness.errors import HarnessError, listed, unknown
from harness.store.records import Sample


def restrict(results: Results, keep: np.ndarray) -> Results:
    """The same entries on the cases where `keep` is true. A leaked entry stays leaked."""
    sample, positions = results.sample, np.flatnonzero(keep).tolist()

    def pick(values: list[str]) -> list[str]:
        return [values[position] for position in positions]

    def narrow(entry: Entry) -> Entry:
        runs = [
            replace(run, columns={key: column[keep] for key, column in run.columns.items()})
            for run in entry.runs
        ]
        return replace(entry, runs=runs)

    narrowed = replace(
        sample,
        ids=pick(sample.ids),
        groups={grouping: pick(values) for grouping, values in sample.groups.items()},
        patients=None if sample.patients is None else pick(sample.patients),
    )
    return replace(results, sample=narrowed, entries=[narrow(entry) for entry in results.entries])


def unseen(sample: Sample, entries: Iterable[Entry]) -> Results | None:
    """These entries on the cases that none of them trained on; None if unknown, or none is left."""
    entries, seen = list(entries), set[str]()
    for entry in entries:
        if entry.leak and entry.leak.count:
            if entry.leak.ids is None:
                return None
            seen.update(entry.leak.ids)
    keep = np.array([case not in seen for case in sample.ids])
    clean = [replace(entry, leak=Leak(0, [])) if entry.leaked else entry for entry in entries]
    return restrict(Results(sample, clean), keep) if keep.any() else None


def members(sample: Sample, grouping: str) -> dict[str, np.ndarray]:
    """Which cases belong to each subgroup of a grouping."""
    if grouping not in sample.groups:
        raise unknown(f"grouping of {sample.benchmark}", grouping, sample.groups)
    values = np.array(sample.groups[grouping])
    # This puts sizes in their order: under 5 %, 5–25 %, over 25 %.
    names = sorted(set(sample.groups[grouping]), key=lambda n: (not n.startswith("under "), n))
    return {name: values == name for name in names}


def subgroups(sample: Sample) -> dict[str, np.ndarray]:
    """The cases of every subgroup, under names such as "diagnosis=melanoma"."""
    return {
        f"{grouping}={name}": keep
        for grouping in sample.groups
        for name, keep in members(sample, grouping).items()
    }


def find_subgroup(sample: Sample, wanted: str) -> tuple[str, np.ndarray]:
    """The full name and the cases of "diagnosis=melanoma", or of plain "melanoma".

    Case and punctuation may be left out, so "5-25" finds "size=5–25 %".
    """
    known = subgroups(sample)
    spellings = {name: (name, name.partition("=")[2]) for name in known}
    found = [name for name in known if wanted in spellings[name]] or [
        name for name in known if _letters(wanted) in map(_letters, spellings[name])
    ]
    if not found:
        raise unknown(f"subgroup of {sample.benchmark}", wanted, known)
    if len(found) > 1:
        raise HarnessError(f"Several subgroups are called '{wanted}'. Choose: {listed(found)}.")
    return found[0], known[found[0]]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
