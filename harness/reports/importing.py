"""Takes the entries of another group's report into this workspace."""

from dataclasses import asdict, replace
from pathlib import Path

from harness.core.errors import HarnessError, counted
from harness.core.records import Provenance
from harness.reports.verifying import verify
from harness.store.checking import KnownLeak
from harness.store.pack_file import Packed, check_names


def runs_of_report(path: Path) -> list[Packed]:
    """As a pack without predictions would hold them. Shipped entries are here already."""
    result = verify(path)
    if result.problems or not result.content:
        raise HarnessError(
            f"{path} does not verify, so nothing was imported. It has "
            f"{counted(len(result.problems), 'difference')}, which `harness verify` lists."
        )
    found = []
    for results in result.content.sets.values():
        for entry in (each for each in results.entries if not each.is_shipped):
            known: Provenance = {"tries": entry.tries, "doubt": entry.doubt}
            leak = KnownLeak(**asdict(entry.leak)) if entry.leak else None
            for run in entry.runs:
                try:
                    check_names(results.cohort, run)
                except ValueError as error:
                    raise HarnessError(f"{path} cannot be imported: {error}.") from None
                run = replace(run, provenance=run.provenance | known)
                cohort = replace(results.cohort, fingerprint=run.fingerprint)
                found.append(Packed(cohort, run, leak, current=True, packed=run.created))
    if not found:
        raise HarnessError(f"{path} has only entries that ship with lesionbench.")
    return found
