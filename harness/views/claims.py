"""Each reference paper's central claim, beside what the shipped entries measure."""

from dataclasses import dataclass
from statistics import fmean

from harness.analysis.entries import Results
from harness.analysis.loading import load_results
from harness.analysis.pair_test import PairTest, pair_test
from harness.analysis.shipped_boards import shipped_boards
from harness.metrics import formatting
from harness.published.papers import Claim, papers, reported_rows
from harness.stats.mean_test import measures_training_noise
from harness.store import shipped
from harness.views.headlines import training_budget
from harness.views.table import MISSING, Table, plain_column

_OUTCOMES = {"better": "confirmed", "worse": "reversed", "inconclusive": "inconclusive"}


@dataclass(frozen=True)
class Measured:
    paper: str
    claim: Claim
    results: Results | None
    """The system and its baseline, where both ship."""

    @property
    def test(self) -> PairTest | None:
        if not (results := self.results):
            return None
        system, baseline = results.entries
        return pair_test(results.cohort, system, baseline, results.metric(self.claim.metric))


def measured_claims() -> list[Measured]:
    boards, found = shipped_boards(), []
    for key, paper in papers().items():
        claim = paper.claim
        names = [shipped.PREFIX + name for name in (claim.entry, claim.rival)]
        copies = [name for name in boards if shipped.about(name).stands_in_for == claim.benchmark]
        place = next((name for name in (claim.benchmark, *copies) if name in boards), None)
        results = None
        if place and {*names} <= {*shipped.names(boards[place])}:
            both = load_results(place, names=names)
            if not both.set_aside:
                results = Results(both.cohort, list(map(both.entry, names)))
        found.append(Measured(key, claim, results))
    return found


def claims_table(claims: list[Measured]) -> Table:
    tests = [each.test for each in claims]
    said = [f"{each.claim.system} beats {each.claim.baseline}" for each in claims]
    columns = [
        plain_column("The paper's claim", "claim", said),
        plain_column("Metric", "metric", [_metric(each.claim.metric) for each in claims]),
        plain_column("Printed (%)", "printed", list(map(_printed, claims))),
        plain_column("Measured (%)", "measured", list(map(_scores, tests))),
        plain_column("Difference (95 % CI)", "difference", list(map(_difference, tests))),
        plain_column("Here, the claim is", "verdict", list(map(_outcome, claims, tests))),
        plain_column("Our budget", "budget", list(map(_budget, claims))),
    ]
    note = (
        "Each pair of scores is the system's, then the baseline's, on ISIC 2017. The systems are "
        "reconstructions, trained alike on far smaller budgets than the papers', and that limits "
        "each verdict. Printed scores follow each paper's own protocol. A paper that prints no "
        "baseline of its own is held against the network that it modifies."
    )
    return Table("The five papers' claims", columns, [note])


def _metric(key: str) -> str:
    return key.upper() if key == "auc" else key.capitalize()


def _printed(measured: Measured) -> str:
    """Where a table has a row for each class, their mean."""
    claim = measured.claim
    wanted = (measured.paper, claim.table, claim.dataset, "")
    rows = [r for r in reported_rows() if (r.paper, r.table, r.dataset, r.subgroup) == wanted]
    scores = (
        [float(row.scores[claim.metric].digits) for row in rows if row.model == model]
        for model in (claim.system, claim.baseline)
    )
    return ", ".join(f"{100 * fmean(each):.4g}" if each else MISSING for each in scores)


def _scores(test: PairTest | None) -> str:
    if not (test and test.values):
        return MISSING
    return ", ".join(formatting.score(value, test.metric) for value in test.values)


def _difference(test: PairTest | None) -> str:
    if not (test and test.ci and test.difference is not None):
        return MISSING
    interval = formatting.signed_interval(test.ci, test.metric)
    return f"{formatting.signed(test.difference, test.metric)} ({interval})"


def _outcome(measured: Measured, test: PairTest | None) -> str:
    if not (test and measured.results):
        return "not measured"
    of_methods = measures_training_noise(*(len(each.runs) for each in measured.results.entries))
    return _OUTCOMES[test.verdict] + ("" if of_methods else ", for these weights")


def _budget(measured: Measured) -> str:
    if not measured.results:
        return MISSING
    return training_budget(measured.results.entries[0], timed=False).partition(", recipe")[0]
