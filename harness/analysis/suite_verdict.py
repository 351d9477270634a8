"""Is A better than B over a suite, and on which of its test sets?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.analysis import verdict_text
from harness.analysis.board import MARKS
from harness.analysis.compare import Verdict, check_margin, compare, seed_note
from harness.analysis.pair_test import PairTest, adjusted, carried_out, pair_test
from harness.analysis.seed_noise import SeedNoise, lends_noise, seed_noise_of
from harness.analysis.suite_board import suite_board
from harness.analysis.suite_results import SuiteResults
from harness.core.errors import HarnessError, unknown
from harness.core.records import Cohort
from harness.core.text import joined
from harness.metrics import formatting
from harness.metrics.declaration import Metric


@dataclass(frozen=True, kw_only=True, repr=False)
class SuiteVerdict(Verdict):
    """The test of the mean over sets, which this extends, and the verdict on each set."""

    over: list[str]
    """The sets in that mean."""
    benchmarks: list[Verdict] = field(default_factory=list)

    @property
    def place(self) -> str:
        return _place(self.cohort, self.over)

    def records(self) -> list[dict[str, Any]]:
        main, *others = super().records()
        return [main, *(each.records()[0] for each in self.benchmarks), *others]

    def to_json(self) -> dict[str, Any]:
        each = [verdict.to_json() for verdict in self.benchmarks]
        return super().to_json() | {"over": self.over, "benchmarks": each}


def compare_on_suite(
    results: SuiteResults,
    a: str,
    b: str,
    metric: str | None = None,
    by: str | None = None,
    margin: float | None = None,
    over: Sequence[str] = (),
) -> SuiteVerdict:
    """The mean is over `over` or else over all the independent sets that both entries have."""
    chosen = results.metric(metric)
    check_margin(margin, chosen)
    each = _on_each_set(results, a, b, chosen, by, margin)
    left_out = {key: why for key in each if (why := _why_left_out(results, key, a, b))}
    used = results.chosen(over) or [key for key in each if key not in left_out]
    if not used:
        reasons = "; ".join(f"{key} {why}" for key, why in left_out.items())
        raise HarnessError(f"No set of {results.name} can decide between them: {reasons}.")
    for name in (a, b):
        if why := results.why_no_mean(name, used, chosen):
            raise HarnessError(f"{name} has no mean on {results.name}: {why}.")
    test = _test(results, a, b, used, chosen, margin)
    first, second = (results.sets[used[0]].entry(name) for name in (a, b))
    entries = [results.sets[key].entry(name) for key in used for name in (a, b)]
    place = _place(results.cohort(used), used)
    said = [
        verdict_text.finding(test, a, b, place),
        _where_it_holds(list(each.values())),
        *verdict_text.caveats(test, first, second),
        _videos([results.sets[key].cohort for key in used]),
        *verdict_text.reservations(entries),
    ]
    verdict = SuiteVerdict(
        **vars(test),
        a=a,
        b=b,
        cohort=results.cohort(used),
        seeds=(len(first.runs), len(second.runs)),
        leaked=(_leaked(each, 0), _leaked(each, 1)),
        marks=(_marks(each, 0), _marks(each, 1)),
        titles=(first.title, second.title),
        sentence=" ".join(filter(None, said)),
        seed_noise=_seed_noise(results, a, b, used, chosen) if test.significant else None,
        secondary=_secondary(results, a, b, used, chosen),
        by=by,
        over=used,
        benchmarks=list(each.values()),
    )
    notes = [verdict.seed_noise.sentence(chosen)] if verdict.seed_noise else []
    notes += [f"The mean leaves out {key}, which {why}." for key, why in left_out.items()]
    notes += _unshared(results, a, b, chosen, each)
    notes += filter(None, (results.sets[key].cohort.caveat for key in used))
    return replace(verdict, notes=[*notes, *seed_note(verdict), *results.notes])


def suite_standing(results: SuiteResults, name: str) -> str:
    """Where an entry stands against the leader or, if it leads, against the runner-up."""
    board = suite_board(results)
    place = formatting.place(board.cohort)
    row = next((row for row in board if row.submission == name), None)
    if not row or not row.rank_range:
        why = row.why_no_mean if row else board.set_aside.get(name, "")
        return f"{name} has no mean or rank on {place}: {why.rstrip('.')}."
    ranked = board.ranking.names
    if len(ranked) == 1:
        return f"{name} is the only ranked entry on {place} so far, and so the leader."
    rival = ranked[1] if name == ranked[0] else ranked[0]
    verdict = compare_on_suite(results, name, rival, over=board.ranked_on)
    span = formatting.rank_range(*row.rank_range)
    said = [f"{name} ranks {row.rank} of {len(ranked)} (rank range {span}).", verdict.sentence]
    return " ".join([*said, *verdict_text.against_the_board(verdict, name, rival, board.ranking)])


def _on_each_set(
    results: SuiteResults, a: str, b: str, metric: Metric, by: str | None, margin: float | None
) -> dict[str, Verdict]:
    for name in (a, b):
        results.check_has(name)
    first, second = results.entries_of(a), results.entries_of(b)
    if not (shared := [key for key in first if key in second]):
        has = f"{a} has {joined(list(first))}, and {b} has {joined(list(second))}"
        raise HarnessError(f"They share no set of {results.name}: {has}.")
    lacking = [e for key in shared for e in (first[key], second[key]) if not e.has(metric)]
    if not (
        shared := [key for key in shared if first[key].has(metric) and second[key].has(metric)]
    ):
        raise HarnessError(lacking[0].why_lacking(metric))
    groupings = {key: results.sets[key].cohort.groups for key in shared}
    if by and not any(by in groups for groups in groupings.values()):
        raise unknown(f"grouping of {results.name}", by, sorted(set().union(*groupings.values())))
    tests = [pair_test(results.sets[key].cohort, first[key], second[key], metric) for key in shared]
    return {
        key: compare(
            results.sets[key],
            a,
            b,
            metric.key,
            by if by in groupings[key] else None,
            margin,
            test.p_adjusted,
        )
        for key, test in zip(shared, adjusted(tests), strict=True)
    }


def _why_left_out(results: SuiteResults, key: str, a: str, b: str) -> str:
    if key in results.repeats:
        return "repeats images of another set"
    entries = (results.sets[key].entry(name) for name in (a, b))
    return next(
        (f"disqualifies {e.name} ({e.disqualified})" for e in entries if e.disqualified), ""
    )


def _test(
    results: SuiteResults,
    a: str,
    b: str,
    over: list[str],
    metric: Metric,
    margin: float | None = None,
) -> PairTest:
    blank = PairTest(metric=metric, n=len(results.cohort(over).ids), margin=margin)
    return carried_out(blank, results.evidence(a, over, metric), results.evidence(b, over, metric))


def _secondary(
    results: SuiteResults, a: str, b: str, over: list[str], metric: Metric
) -> list[PairTest]:
    others = results.first.secondary_metrics(metric)
    both = [m for m in others if not any(results.why_no_mean(name, over, m) for name in (a, b))]
    return adjusted([_test(results, a, b, over, other) for other in both])


def _seed_noise(
    results: SuiteResults, a: str, b: str, over: list[str], metric: Metric
) -> SeedNoise | None:
    whole = [name for name in results.names if not results.why_no_mean(name, over, metric)]
    entries = {name: results.sets[over[0]].entry(name) for name in whole}
    lenders = [name for name, entry in entries.items() if lends_noise(entry)]
    if not lenders or len(entries[a].runs) > 1 or len(entries[b].runs) > 1:
        return None
    return seed_noise_of([results.evidence(name, over, metric) for name in (a, b, *lenders)])


def _place(cohort: Cohort, over: list[str]) -> str:
    return f"{formatting.place(cohort)} ({_named(over)})"


def _named(sets: list[str]) -> str:
    return f"the mean over {joined(sets)}" if len(sets) > 1 else f"only {sets[0]}"


def _where_it_holds(verdicts: list[Verdict]) -> str:
    places: dict[str, list[str]] = defaultdict(list)
    for verdict in verdicts:
        places[verdict.verdict if verdict.test else "untested"].append(verdict.cohort.benchmark)
    phrases = {
        "better": "it is better on",
        "worse": "it is worse on",
        "equivalent": "they are equivalent on",
        "inconclusive": "it is inconclusive on",
        "untested": "there is no test on",
    }
    said = [f"{phrase} {joined(places[key])}" for key, phrase in phrases.items() if places[key]]
    return f"Set by set, {'; '.join(said)}."


def _videos(cohorts: list[Cohort]) -> str:
    filmed = [cohort.benchmark for cohort in cohorts if cohort.cluster == "video"]
    return f"On {joined(filmed)} the tests count videos, not frames." if filmed else ""


def _unshared(
    results: SuiteResults, a: str, b: str, metric: Metric, shared: dict[str, Verdict]
) -> list[str]:
    alone = {
        name: [k for k, e in results.entries_of(name).items() if k not in shared and e.has(metric)]
        for name in (a, b)
    }
    return [
        f"Of the two, only {name} has {metric.label} on {joined(keys)}."
        for name, keys in alone.items()
        if keys
    ]


def _leaked(verdicts: dict[str, Verdict], side: int) -> int | None:
    counts = [verdict.leaked[side] for verdict in verdicts.values()]
    return sum(filter(None, counts)) or (None if None in counts else 0)


def _marks(verdicts: dict[str, Verdict], side: int) -> list[str]:
    return [mark for mark in MARKS if any(mark in each.marks[side] for each in verdicts.values())]
