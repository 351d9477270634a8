"""A test's result in plain words."""

from collections.abc import Sequence

from harness.analysis.entries import Entry
from harness.analysis.pair_test import PairTest
from harness.analysis.ranking import Ranking
from harness.core.errors import counted
from harness.core.records import Cohort
from harness.core.splits import folds_of
from harness.metrics import formatting
from harness.stats.mean_test import measures_training_noise


def finding(test: PairTest, a: str, b: str, place: str) -> str:
    """Who won and by how much."""
    metric = test.metric
    if test.difference is None:
        return f"Inconclusive on {place}: {metric.label} is {test.untested}."
    change = f"{formatting.signed(test.difference, metric)} {formatting.difference_unit(metric)}"
    direction = "" if metric.higher_is_better else " (lower is better)"
    numbers = f"{metric.label}{direction} {change}"
    if test.ci is None or test.p is None:
        return f"Inconclusive for {a} against {b} on {place}: {numbers}, {test.untested}."
    interval = formatting.signed_interval(test.ci, metric)
    p = formatting.p_equals(test.p)
    if test.p_adjusted is not None:
        p = f"Holm-adjusted {formatting.p_equals(test.p_adjusted)}"
    numbers += f" (95 % interval {interval}, {p})"
    margin = f"±{formatting.amount(test.margin or 0, metric)}"
    if test.verdict == "equivalent":
        return f"{a} is equivalent to {b} on {place}, within {margin}: {numbers}."
    if test.verdict == "inconclusive":
        return (
            f"Inconclusive: {place} cannot tell whether {a} or {b} is ahead: {numbers}. "
            "That does not show that they are equal."
        )
    within = f", but within the margin of {margin}" if test.within_margin else ""
    return f"{a} is {test.verdict} than {b} on {place}{within}: {numbers}."


def caveats(test: PairTest, a: Entry, b: Entry) -> list[str]:
    """What limits the finding, and so must travel with it."""
    said = []
    if test.test and not measures_training_noise(len(a.runs), len(b.runs)):
        said.append(
            "Training noise was not measured: this is about these weights, not the methods."
        )
    if test.small:
        never = "" if test.margin is None else " and cannot show equivalence"
        said.append(f"With {test.small} it is approximate{never}.")
    elif test.approximate:
        said.append("The test is approximate for this metric.")
    return said


def about_the_cases(cohort: Cohort, test: PairTest, by_frame: PairTest | None) -> list[str]:
    """`by_frame` is the test with every frame taken as independent, for cases that are videos."""
    said = []
    if test.test and folds_of(cohort.split):
        said.append("The folds share training data, so the test is widened, and is approximate.")
    if by_frame and cohort.patients:
        videos = counted(len(set(cohort.patients)), "video")
        if test.test:
            said.append(f"The test counts {videos}, since the frames of one are not independent.")
        if by_frame.test and by_frame.p is not None:
            said.append(
                f"As a second opinion only, a test on frames, which papers would print, gives "
                f"{formatting.p_equals(by_frame.p)}."
            )
    return [*said, *filter(None, [cohort.caveat])]


def reservations(entries: Sequence[Entry]) -> list[str]:
    """What is in doubt about the entries themselves."""
    unknown = {entry.name: entry.doubt for entry in entries if entry.leak is None}
    said = [
        f"Leakage into {name} cannot be ruled out: {why}." for name, why in unknown.items() if why
    ]
    if names := " and ".join(name for name, why in unknown.items() if not why):
        said.append(f"The training data of {names} is undeclared, so leakage cannot be ruled out.")
    warned = {entry.name for entry in entries if any(run.warnings for run in entry.runs)}
    if warned:
        said.append(f"The predictions of {' and '.join(sorted(warned))} drew a warning.")
    return said


def leak(entry: Entry) -> str:
    assert entry.leak is not None
    count = f"It was trained on {entry.leak.count:,} of the benchmark's scored images."
    return f"{entry.name} is leaked. {entry.leak.message or count}"


def against_the_board(test: PairTest, a: str, b: str, ranking: Ranking) -> list[str]:
    """Says both, where the pair's own test and the board's disagree."""
    if not test.test or test.significant == ranking.separates(a, b):
        return []
    pairs = counted(len(ranking.names) * (len(ranking.names) - 1) // 2, "pair")
    if test.significant:
        return [
            "This pair is significant alone but not on the board, which allows for testing "
            f"{pairs} and for the training noise of all its entries."
        ]
    return [
        "This pair is not significant alone, but the board separates it: the board measures "
        "training noise from the seeds of all its entries."
    ]
