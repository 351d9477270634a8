"""Which shipped results belong on which board of this workspace."""

from dataclasses import replace

from harness.benchmarks.benchmark import Benchmark, all_benchmarks
from harness.core.records import Cohort, Run
from harness.data.catalog import catalog
from harness.store import shipped
from harness.store.predictions import has_predictions


def shipped_boards(split: str = "test") -> dict[str, str]:
    """Each benchmark that has shipped results, with the one that they were scored on."""
    known = all_benchmarks()
    # A user's own data may have a name that was built in later, and is never mixed with that.
    taken = [n for n in catalog().benchmarks if n not in known or known[n].original != n]
    boards = {name: name for name in shipped.benchmarks() if split == "test" and name not in taken}
    for name in list(boards):
        official = known.get(shipped.about(name).stands_in_for)
        if official and official.name not in taken and official.is_ready():
            boards[official.name] = name
    return boards


def shipped_runs(name: str, split: str, here: Benchmark | None) -> list[tuple[Cohort, Run]]:
    """On the ground truth that is here, wherever their predictions allow that."""
    if not (source := shipped_boards(split).get(name)):
        return []
    about, found = shipped.about(source), []
    cohort = here.cohort(split) if here and here.is_ready(split) else None
    for theirs, run in shipped.runs(source):
        caveat = about.on_the_copy
        moved = cohort and not cohort.has_truth_of(run)
        if here and cohort and moved and has_predictions(run) and {*cohort.ids} <= {*theirs.ids}:
            from harness.evaluation.shipped_masks import scored_here  # slow to import

            run, caveat = scored_here(run, cohort, here.cases(split)), about.on_other_masks
        provenance = run.provenance | ({"caveat": caveat} if caveat else {})
        found.append((theirs, replace(run, benchmark=name, provenance=provenance)))
    return found
