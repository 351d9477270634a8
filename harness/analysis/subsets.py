"""Results on some of the cases: a subgroup, or the images that nobody trained on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from harness.analysis.entries import Entry, Leak, Results
from harness.core.errors import HarnessError, listed, unknown
from harness.core.records import Cohort


def restrict(results: Results, keep: np.ndarray) -> Results:
    """The same entries on the cases where `keep` is true. A leaked entry stays leaked."""
    cohort, positions = results.cohort, np.flatnonzero(keep).tolist()

    def pick(values: list[str]) -> list[str]:
        return [values[position] for position in positions]

    def narrow(entry: Entry) -> Entry:
        runs = [
            replace(run, columns={key: column[keep] for key, column in run.columns.items()})
            for run in entry.runs
        ]
        return replace(entry, runs=runs)

    narrowed = replace(
        cohort,
        ids=pick(cohort.ids),
        groups={grouping: pick(values) for grouping, values in cohort.groups.items()},
        patients=None if cohort.patients is None else pick(cohort.patients),
    )
    return replace(results, cohort=narrowed, entries=[narrow(entry) for entry in results.entries])


def unseen(cohort: Cohort, entries: Iterable[Entry]) -> Results | None:
    """These entries on the cases that none of them trained on; None if unknown, or none is left."""
    entries, seen = list(entries), set[str]()
    for entry in entries:
        if entry.leak and entry.leak.count:
            if entry.leak.ids is None:
                return None
            seen.update(entry.leak.ids)
    keep = np.array([case not in seen for case in cohort.ids])
    clean = [replace(entry, leak=Leak(0, [])) if entry.leaked else entry for entry in entries]
    return restrict(Results(cohort, clean), keep) if keep.any() else None


def members(cohort: Cohort, grouping: str) -> dict[str, np.ndarray]:
    """Which cases belong to each subgroup of a grouping."""
    if grouping not in cohort.groups:
        raise unknown(f"grouping of {cohort.benchmark}", grouping, cohort.groups)
    values = np.array(cohort.groups[grouping])
    # This puts sizes in their order: under 5 %, 5–25 %, over 25 %.
    names = sorted(set(cohort.groups[grouping]), key=lambda n: (not n.startswith("under "), n))
    return {name: values == name for name in names}


def subgroups(cohort: Cohort) -> dict[str, np.ndarray]:
    """The cases of every subgroup, under names such as "diagnosis=melanoma"."""
    return {
        f"{grouping}={name}": keep
        for grouping in cohort.groups
        for name, keep in members(cohort, grouping).items()
    }


def find_subgroup(cohort: Cohort, wanted: str) -> tuple[str, np.ndarray]:
    """The full name and the cases of "diagnosis=melanoma", or of plain "melanoma".

    Case and punctuation may be left out, so "5-25" finds "size=5–25 %".
    """
    known = subgroups(cohort)
    spellings = {name: (name, name.partition("=")[2]) for name in known}
    found = [name for name in known if wanted in spellings[name]] or [
        name for name in known if _letters(wanted) in map(_letters, spellings[name])
    ]
    if not found:
        raise unknown(f"subgroup of {cohort.benchmark}", wanted, known)
    if len(found) > 1:
        raise HarnessError(f"Several subgroups are called '{wanted}'. Choose: {listed(found)}.")
    return found[0], known[found[0]]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
