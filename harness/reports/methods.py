"""The methods text, from what the runs record: in short paragraphs, and in three sentences."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.core.errors import counted
from harness.core.records import Cohort
from harness.core.splits import folds_of
from harness.core.text import joined
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.metrics.pooled import PooledOverlap
from harness.metrics.summary import fold_widening
from harness.reports import captions, citations, numbers
from harness.reports.content import Content
from harness.reports.grid import Grid
from harness.reports.paper import MEAN
from harness.stats.mean_test import measures_training_noise
from harness.views.headlines import shipped_notes


@dataclass(frozen=True)
class Sentence:
    text: str
    """Without its full stop, which follows the citation."""
    cites: tuple[str, ...] = ()

    def written(self, escape: Callable[[str], str], cite: Callable[[Sequence[str]], str]) -> str:
        return escape(self.text.removesuffix(".")) + (cite(self.cites) if self.cites else "") + "."


def methods(content: Content) -> list[list[Sentence]]:
    """Paragraphs on the data, the scores, the tests, the seeds and the entries."""
    grids = content.grids
    paragraphs: list[Iterable[Sentence | str]] = [
        _data(content),
        (text for grid in grids for text in _scoring(grid)),
        (text for grid in grids for text in _testing(grid)),
        (text for part in (_family, _seeds, _seed_variance) for text in _by_table(grids, part)),
        [*_caveats(content), *(each for grid in grids for each in _sources(grid))],
    ]
    said = ([Sentence(s) if isinstance(s, str) else s for s in each] for each in paragraphs)
    return list(filter(None, (list(dict.fromkeys(each)) for each in said)))


def short_methods(content: Content) -> list[Sentence]:
    """For a page limit. What would mislead if it were left out stays in."""
    grids, cohorts = content.grids, _cohorts(content)
    sets = [f"{formatting.place(cohort)} ({formatting.cases(cohort)})" for cohort in cohorts]
    cites = [key for cohort in cohorts for key in _cites(content, cohort)]
    data = f"We evaluated on {joined(sets)} with lesionbench {content.setting.release}"
    tests = "No differences were tested"
    if kinds := list(dict.fromkeys(name for grid in grids for name in _tests_used(grid))):
        units = list(dict.fromkeys(f"{c.cluster}s" for c in cohorts if c.patients))
        tests = f"Differences were judged by {joined(kinds)} at the 5 % level, two-sided and "
        tests += "Holm-corrected within each column of a table"
        tests += f", with {joined(units)} as the units where images share them" if units else ""
        tests += ", and some are approximate" if any(map(_approximate, grids)) else ""
    facts = [*_by_table(grids, _seeds), *_marked(grids, _GRAVE), *_tries(grids)]
    first, *rest = dict.fromkeys(facts)
    entries = "; ".join([first, *(fact[0].lower() + fact[1:] for fact in rest)])
    return [Sentence(data, tuple(dict.fromkeys(cites))), Sentence(tests), Sentence(entries)]


def _cohorts(content: Content) -> list[Cohort]:
    every = (cohort for grid in content.grids for cohort in grid.cohorts)
    return list({_key(cohort): cohort for cohort in every}.values())


def _key(cohort: Cohort) -> str:
    return f"{cohort.benchmark}/{cohort.split}"


def _cites(content: Content, cohort: Cohort) -> tuple[str, ...]:
    return tuple(citations.entries(content.setting.facts[_key(cohort)].citation))


def _data(content: Content) -> Iterator[Sentence | str]:
    cohorts = _cohorts(content)
    if len(cohorts) > 1:
        yield f"We evaluated on {len(cohorts)} sets of images"
    for cohort in cohorts:
        facts, folds = content.setting.facts[_key(cohort)], folds_of(cohort.split)
        split = {"val": "validation", "train": "training"}.get(cohort.split, cohort.split)
        kind = ["synthetic" if cohort.synthetic else "", "" if folds else split, "image"]
        cases = counted(len(cohort.ids), " ".join(filter(None, kind)))
        if cohort.patients:
            cases += f" from {counted(len(set(cohort.patients)), cohort.cluster)}"
        text = f"The benchmark {cohort.benchmark} has {cases}"
        if len(cohorts) == 1:
            text = f"We evaluated on the {cases} of the benchmark {cohort.benchmark}"
        text += f", by {cohort.split} cross-validation" if folds else ""
        if facts.dataset:
            source = "an unofficial copy of" if facts.is_copy else "drawn from"
            text += f", {source} {facts.dataset}"
        yield Sentence(text, _cites(content, cohort))
    yield from filter(None, (cohort.caveat for cohort in cohorts))
    for grid in (grid for grid in content.grids if grid.mean_over):
        over = grid.spoken(*grid.mean_over)
        yield f"The score on {grid.results.name} is the plain mean over {over}"
    prints = joined([cohort.fingerprint[:12] for cohort in cohorts])
    truth = (
        "fingerprint of the ground truth is"
        if len(cohorts) == 1
        else "fingerprints of the ground truth are"
    )
    release = content.setting.release
    yield f"The {truth} {prints}, and the statistics are those of lesionbench {release}"
    for cohort in cohorts:
        runs = (run for entry in content.sets[_key(cohort)].entries for run in entry.runs)
        if any(run.provenance.get("close_to") for run in runs):
            yield (
                f"Some scores on {cohort.benchmark} use masks that differ from the official ones "
                "by a few boundary pixels"
            )


def _scoring(grid: Grid) -> Iterator[str]:
    if method := grid.results.first.task.method():
        is_pooled = any(isinstance(metric, PooledOverlap) for metric in grid.metrics)
        yield method + (", unless it is pooled" if is_pooled else "")
    # One sentence serves for all the classes of a classifier's metric.
    for metric in map(grid.results.metric, dict.fromkeys(m.family or m.key for m in grid.metrics)):
        definition = re.sub("^[A-Z](?=[a-z])", lambda m: "the " + m[0].lower(), metric.definition)
        if metric.key.endswith("_sweep"):
            definition = metric.definition.partition(" (")[0]
        empty = f" ({metric.empty_rule})" if metric.empty_rule else ""
        yield f"{numbers.name(metric)} is {definition}{empty}"


def _tests_used(grid: Grid) -> dict[str, list[str]]:
    """The labels of the metrics that each kind of test was run on."""
    used: dict[str, list[str]] = {}
    for metric in grid.metrics:
        rankings = {block: grid.measure(block, metric).ranking for block in grid.blocks}
        tested = {b: r for b, r in rankings.items() if len(r.names) > 1 and not r.untested}
        for kind in dict.fromkeys(_test_name(grid, metric, b, r.names) for b, r in tested.items()):
            used.setdefault(kind, []).append(numbers.name(metric))
    return used


def _test_name(grid: Grid, metric: Metric, block: str, names: list[str]) -> str:
    if metric.test == "bootstrap":
        return "paired bootstrap tests"
    if metric.per_image:
        return "paired t-tests on per-image scores"
    evidence = (grid.results.evidence(name, [block], metric) for name in names)
    if block != MEAN and all(each and each.right_or_wrong for each in evidence):
        return "exact McNemar tests"
    return f"paired t-tests on {'DeLong' if metric.test == 'DeLong' else 'per-case'} pseudo-values"


def _testing(grid: Grid) -> Iterator[str]:
    if used := _tests_used(grid):
        tests = [kind + (f" ({joined(used[kind])})" if len(used) > 1 else "") for kind in used]
        yield f"Entries were compared by {joined(tests)}, two-sided at the 5 % level"
        for unit in dict.fromkeys(cohort.cluster for cohort in grid.cohorts if cohort.patients):
            sets = [c.benchmark for c in grid.cohorts if c.patients and c.cluster == unit]
            yield f"On {grid.spoken(*sets)} the tests treat {unit}s, not images, as independent"
        if folds := len(folds_of(grid.cohort.split)):
            factor = f"{fold_widening(folds):.3g}"
            yield f"Folds share training data, so each test's variance was multiplied by {factor}"
        yield from _approximate(grid)
    for block in grid.blocks if len(grid.entries) > 1 else ():
        if untested := grid.measure(block, grid.metrics[0]).ranking.untested:
            yield f"No differences were tested on {grid.spoken(block)} ({untested})"


def _family(grid: Grid) -> Iterator[str]:
    rows = max(len(grid.measure(block, grid.metrics[0]).ranking.names) for block in grid.blocks)
    family = f"the {rows * (rows - 1) // 2:,} pairs of measured rows"
    if against := grid.spec.against:
        family = f"the {rows - 1:,} rows tested against {grid.titles[against]}"
    if rows > 2 and _tests_used(grid):
        yield f"Each column has Holm's correction over {family}, or over those with a score in it"


def _approximate(grid: Grid) -> list[str]:
    """A sentence for each list of metrics whose tests are approximate, saying where."""
    places: dict[str, list[str]] = {}
    for block in grid.blocks:
        summaries = {numbers.name(m): grid.measure(block, m).summaries for m in grid.metrics}
        rough = [k for k, each in summaries.items() if any(s.approximate for s in each.values())]
        which = "every metric" if 1 < len(rough) == len(grid.metrics) else joined(rough)
        places.setdefault(which, []).append(block)
    return [
        f"Intervals and tests are approximate for {which} on {grid.spoken(*blocks)}"
        for which, blocks in places.items()
        if which
    ]


def _seeds(grid: Grid) -> Iterator[str]:
    if grid.by_seeds.keys() == {1}:
        yield (
            "Each entry was run once, so training noise was not measured: the results are about "
            "these weights, not the methods"
        )
    else:
        yield f"Scores are means over {captions.seeds(grid)}"


def _seed_variance(grid: Grid) -> Iterator[str]:
    if grid.by_seeds.keys() == {1} or not _tests_used(grid):
        return
    if against := grid.spec.against:
        seeds = {title: grid.seeds(name) for name, title in grid.titles.items() if name != against}
        blind = [t for t, k in seeds.items() if not measures_training_noise(k, grid.seeds(against))]
        but = f", but not in the test of {joined(blind)}" if blind else ""
        yield f"The variance between seeds is counted{but}"
        return
    ranked = {block: grid.measure(block, grid.metrics[0]).ranking.names for block in grid.blocks}
    spare = {block: sum(grid.seeds(name) - 1 for name in names) for block, names in ranked.items()}
    if any(spare.values()):
        yield (
            "The tests count the variance between seeds, taking for each entry the larger of its "
            "own and that pooled over the entries"
        )
    if max(spare.values()) == 1:
        yield (
            "That variance rests on a single pair of seeds, so the results say little about "
            "the methods beyond these weights"
        )
    if blind := [block for block in grid.blocks if not spare[block]]:
        yield f"Training noise was not measured for the ranked entries on {grid.spoken(*blind)}"


def _by_table(grids: list[Grid], part: Callable[[Grid], Iterator[str]]) -> Iterator[str]:
    """A sentence that does not hold for every table says which it is about."""
    tables: dict[str, list[str]] = {}
    for grid in grids:
        for text in part(grid):
            tables.setdefault(text, []).append(
                "main" if grid.spec.name == "table" else grid.spec.name
            )
    for text, names in tables.items():
        where = f"In the {joined(names)} table{'s' if len(names) > 1 else ''}, "
        yield text if len(names) == len(grids) else where + text[0].lower() + text[1:]


_GRAVE = {
    "undeclared": "The training data of {} is undeclared, so leakage cannot be ruled out",
    "leaked": "Training on scored images excludes {} from the ranking on those sets",
    "equals truth": "The predictions of {} equal the ground truth, and are not ranked",
    "warned": "The predictions of {} drew a warning, and were scored as given",
}
_MARKED = _GRAVE | {
    "resized": "The predictions of {} were resized bilinearly to the ground truth",
    "not isolated": "The model of {} ran outside a sandbox",
    "imported": "The scores of {} were imported from another workspace",
    "shipped": "The scores of {} came with lesionbench",
}


def _marked(grids: list[Grid], sentences: dict[str, str]) -> Iterator[str]:
    everyone = {title for grid in grids for title in grid.titles.values()}
    for mark, sentence in sentences.items():
        if titles := list(dict.fromkeys(t for grid in grids for t in grid.with_mark[mark])):
            yield sentence.format(
                "every entry" if 1 < len(titles) == len(everyone) else joined(titles)
            )


def _tries(grids: list[Grid]) -> Iterator[str]:
    tries = {title: grid.tries(name) for grid in grids for name, title in grid.titles.items()}
    if tried := [f"{title} ({count} tries)" for title, count in tries.items() if count > 1]:
        yield f"More than one version was scored on these images for {joined(tried)}"


def _caveats(content: Content) -> Iterator[str]:
    grids = content.grids
    yield from _marked(grids, _MARKED)
    yield from shipped_notes(
        g.titled(e) for g in grids for each in g.entries.values() for e in each
    )
    yield from _tries(grids)
    if left_out := max(content.setting.facts[_key(c)].left_out for c in _cohorts(content)):
        yield f"We scored {left_out:,} more on these images, which we do not show"
    quoted = (row.title for grid in grids for row in grid.spec.rows if not row.entry)
    if titles := list(dict.fromkeys(quoted)):
        yield f"The numbers of {joined(titles)} are quoted from their papers, and were not tested"


def _sources(grid: Grid) -> Iterator[Sentence]:
    for name, (entry, *_) in grid.entries.items():
        if keys := tuple(citations.entries(entry.runs[0].provenance.get("citation", ""))):
            yield Sentence(f"{grid.titles[name]} is based on", keys)
