"""How often an entry was scored on the same images."""

from collections import defaultdict
from collections.abc import Sequence

from harness.core.records import Run


def count_tries(history: Sequence[Run]) -> int:
    """A try is a change in predictions. `history` has the entry's removed runs too.

    New predictions for several seeds at once are one try, and so is adding a seed.
    """
    versions: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run in history:
        if run.error is None:
            versions[run.version][run.seed].add(run.predictions)
    tries, seen = 0, set[str]()
    seeds_seen: set[int] = set()
    for seeds in versions.values():
        predictions = set().union(*seeds.values())
        goes_on = not seen.isdisjoint(predictions)  # an edit that changed nothing
        tries += max(
            len(made - seen) - (goes_on and seed not in seeds_seen) for seed, made in seeds.items()
        )
        seen |= predictions
        seeds_seen |= seeds.keys()
    return max(tries, 1, *(run.provenance.get("tries", 0) for run in history))
