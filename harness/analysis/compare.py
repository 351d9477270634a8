"""Is A better than B? The whole verdict."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from harness.analysis import subsets, verdict_text
from harness.analysis.board import marks
from harness.analysis.entries import Entry, Results
from harness.analysis.pair_test import PairTest, adjusted, pair_test
from harness.analysis.ranking import rank
from harness.analysis.seed_noise import SeedNoise, borrow_seed_noise
from harness.core.errors import HarnessError, counted
from harness.core.records import Cohort
from harness.core.result import Result, flattened
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.stats.mean_test import SEEDS_TO_LEND, measures_training_noise
from harness.stats.sides import TINY
from harness.tasks.conventions import LABELS
from harness.tasks.task import Task


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict(PairTest, Result):
    """The main test, which this extends, and all that is said around it."""

    a: str
    b: str
    cohort: Cohort
    seeds: tuple[int, int]
    leaked: tuple[int | None, int | None]
    """Scored images in each side's training data; None where that is undeclared."""
    marks: tuple[list[str], list[str]] = ([], [])
    """Each side's, as on the board."""
    titles: tuple[str, str] = ("", "")
    sentence: str
    notes: list[str] = field(default_factory=list)
    seed_noise: SeedNoise | None = None
    """For a significant difference of two single runs, the test with shipped entries' noise."""
    wilcoxon_p: float | None = None
    """A second opinion on the typical image, which ignores seeds and patients."""
    frames_p: float | None = None
    """Where the cases are frames of videos, a second opinion that takes them as independent."""
    empty_masks: tuple[int, int] | None = None
    """Each side's empty predictions, over all its seeds. They dominate distance metrics."""
    secondary: list[PairTest] = field(default_factory=list)
    by: str | None = None
    subgroups: list[PairTest] = field(default_factory=list)
    overlap: str = "dice"
    conventions: dict[str, tuple[float, float]] = field(default_factory=dict)
    """A's and B's `overlap` under each convention."""
    unseen: "Verdict | None" = None
    """Where a side is leaked: the verdict on the images that neither trained on, if known."""

    @property
    def scope(self) -> Literal["method", "weights"]:
        return "method" if measures_training_noise(*self.seeds) else "weights"

    def __repr__(self) -> str:
        return self.sentence

    def records(self) -> list[dict[str, Any]]:
        """The main test, then the other metrics' and the subgroups'."""
        place = {"benchmark": self.cohort.benchmark}
        return [place | test.record() for test in (self, *self.secondary, *self.subgroups)]

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """For a logger: the numbers of the main test."""
        return flattened(self.record(), prefix)

    def to_json(self) -> dict[str, Any]:
        return {
            "a": self.a,
            "b": self.b,
            "titles": list(self.titles),
            "benchmark": self.cohort.benchmark,
            "split": self.cohort.split,
            "synthetic": self.cohort.synthetic,
            "sentence": self.sentence,
            **super().to_json(),
            "seeds": list(self.seeds),
            "scope": self.scope,
            "leaked": list(self.leaked),
            "marks": list(self.marks),
            "notes": self.notes,
            "seed_noise": self.seed_noise
            and asdict(self.seed_noise) | {"ci": [*self.seed_noise.ci]},
            "wilcoxon_p": self.wilcoxon_p,
            "frames_p": self.frames_p,
            "empty_masks": self.empty_masks and list(self.empty_masks),
            "secondary": [row.to_json() for row in self.secondary],
            "by": self.by,
            "subgroups": [row.to_json() for row in self.subgroups],
            "conventions": {f"{self.overlap}_{k}": list(v) for k, v in self.conventions.items()},
            "unseen": self.unseen and self.unseen.to_json(),
        }


def compare(
    results: Results,
    a: str,
    b: str,
    metric: str | None = None,
    by: str | None = None,
    margin: float | None = None,
    p_adjusted: float | None = None,
) -> Verdict:
    """`by` names a grouping of the cases; `margin` is in the metric's unit, so 0.01 is a point.

    As one row of a table of tests, the verdict follows `p_adjusted`.
    """
    cohort, chosen = results.cohort, results.metric(metric)
    first, second = results.entry(a), results.entry(b)
    for entry in (first, second):
        if not entry.has(chosen):
            raise HarnessError(entry.why_lacking(chosen))
    check_margin(margin, chosen)
    if by is not None:
        subsets.members(cohort, by)

    pair, place = Results(cohort, [first, second]), formatting.place(cohort)
    if first.leaked or second.leaked:
        verdict = _withheld(pair, chosen, by, margin)
    else:
        verdict = _in_full(pair, chosen, by, margin, place, p_adjusted)
    notes = verdict.notes
    if verdict.test and p_adjusted is None:
        notes = verdict_text.against_the_board(verdict, a, b, rank(results, chosen)) + notes
    noise = borrow_seed_noise(results, first, second, chosen) if verdict.significant else None
    if noise:
        notes = [noise.sentence(chosen), *notes]
    if exposed := [entry.name for entry in pair.entries if "not isolated" in marks(entry)]:
        notes = [*notes, f"{' and '.join(exposed)} ran outside a sandbox (not isolated)."]
    sentence = " ".join([verdict.sentence, *verdict_text.reservations(pair.entries)])
    return replace(verdict, sentence=sentence, notes=notes, seed_noise=noise)


def check_margin(margin: float | None, metric: Metric) -> None:
    if margin is not None and not 0 < margin < metric.bounds[1]:
        example = "0.01 is one point" if metric.unit == "fraction" else "2 is two pixels"
        raise HarnessError(
            f"The margin must be above 0 and below {metric.bounds[1]:g}, not {margin:g}. "
            f"It is in the unit of {metric.key}: {example}."
        )


def _bare(
    pair: Results, metric: Metric, margin: float | None, place: str, p_adjusted: float | None = None
) -> Verdict:
    cohort, (a, b) = pair.cohort, pair.entries
    test = replace(pair_test(cohort, a, b, metric, margin), p_adjusted=p_adjusted)
    frames = replace(cohort, patients=None)
    by_frame = pair_test(frames, a, b, metric) if cohort.cluster == "video" else None
    said = [
        verdict_text.finding(test, a.name, b.name, place),
        *verdict_text.caveats(test, a, b),
        *verdict_text.about_the_cases(cohort, test, by_frame),
    ]
    return Verdict(
        **vars(test),
        a=a.name,
        b=b.name,
        cohort=pair.cohort,
        seeds=(len(a.runs), len(b.runs)),
        leaked=(a.leak.count if a.leak else None, b.leak.count if b.leak else None),
        marks=(marks(a), marks(b)),
        titles=(a.title, b.title),
        sentence=" ".join(said),
        frames_p=by_frame.p if by_frame and by_frame.test else None,
    )


def _withheld(pair: Results, metric: Metric, by: str | None, margin: float | None) -> Verdict:
    """No test on images that a side has seen; the verdict on the rest, where they are known."""
    place = formatting.place(pair.cohort)
    leaked = list({entry.name: entry for entry in pair.entries if entry.leaked}.values())
    said = [f"No verdict on the whole of {place}.", *map(verdict_text.leak, leaked)]
    unseen = None
    if rest := subsets.unseen(pair.cohort, pair.entries):
        where = f"the {counted(len(rest.cohort.ids), 'unseen image')} of {place}"
        unseen = _in_full(rest, metric, by, margin, where)
        said.append(unseen.sentence)
    elif any(entry.leak and entry.leak.ids is None for entry in leaked):
        said.append("The unseen images are not known here, so they cannot be compared.")
    else:
        said.append("No unseen image is left to compare on.")
    return replace(_bare(pair, metric, margin, place), sentence=" ".join(said), unseen=unseen)


def _in_full(
    pair: Results,
    metric: Metric,
    by: str | None,
    margin: float | None,
    place: str,
    p_adjusted: float | None = None,
) -> Verdict:
    cohort, (a, b) = pair.cohort, pair.entries
    others = [m for m in pair.secondary_metrics(metric) if a.has(m) and b.has(m)]
    subgroups = []
    for name, keep in (subsets.members(cohort, by) if by else {}).items():
        part = subsets.restrict(pair, keep)
        test = pair_test(part.cohort, part.entries[0], part.entries[1], metric)
        subgroups.append(replace(test, subgroup=name))
    verdict = replace(
        _bare(pair, metric, margin, place, p_adjusted),
        secondary=adjusted([pair_test(cohort, a, b, other) for other in others]),
        by=by,
        subgroups=adjusted(subgroups),
    )
    if metric.per_image:
        verdict = _with_image_details(verdict, pair.task, a, b)
    return replace(verdict, notes=_convention_note(verdict) + seed_note(verdict))


def _with_image_details(verdict: Verdict, task: Task, a: Entry, b: Entry) -> Verdict:
    from scipy.stats import wilcoxon  # slow to import, and classifiers do without it

    key = verdict.metric.key
    gaps = a.matrix(key).mean(axis=0) - b.matrix(key).mean(axis=0)
    gaps[np.abs(gaps) <= TINY] = 0
    overlap = "jaccard" if "jaccard" in key else "dice"
    of_a, of_b = task.conventions(a.runs, overlap), task.conventions(b.runs, overlap)
    empty_a, empty_b = task.empty_predictions(a.runs), task.empty_predictions(b.runs)
    return replace(
        verdict,
        wilcoxon_p=float(wilcoxon(gaps).pvalue) if verdict.test else None,
        empty_masks=None if empty_a is None or empty_b is None else (empty_a, empty_b),
        overlap=overlap,
        conventions={name: (of_a[name], of_b[name]) for name in of_a if name in of_b},
    )


def _convention_note(verdict: Verdict) -> list[str]:
    gaps = {key: a - b for key, (a, b) in verdict.conventions.items() if abs(a - b) > TINY}
    ours = gaps.get("per_image", 0)
    flipped = [LABELS[key] for key, gap in gaps.items() if gap * ours < 0]
    if not flipped:
        return []
    ahead, behind = (verdict.a, verdict.b) if ours > 0 else (verdict.b, verdict.a)
    return [
        f"The winner changes with the convention: {ahead} has the higher {verdict.overlap.title()} "
        f"{LABELS['per_image']}, but {behind} has with {'; and with '.join(flipped)}."
    ]


def seed_note(verdict: Verdict) -> list[str]:
    if not verdict.test or verdict.scope == "weights" or min(verdict.seeds) >= SEEDS_TO_LEND:
        return []
    if min(verdict.seeds) == 2:
        return ["Two seeds measure training noise poorly; use three or more a side."]
    single, other = (verdict.a, verdict.b) if verdict.seeds[0] == 1 else (verdict.b, verdict.a)
    return [f"{single} has one run, and is taken to vary between seeds as much as {other} does."]
