"""Measures how often the product's tests are wrong, and how often they find a real difference.

    python scripts/simulate.py --trials 10000

All scores are synthetic. Each trial runs the functions that verdicts and boards run.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from harness.analysis.entries import Entry
from harness.analysis.pair_test import pair_test
from harness.core.errors import counted
from harness.core.records import Cohort, Run
from harness.data.catalog import catalog
from harness.data.official import official_splits
from harness.metrics import multiclass
from harness.metrics.classification import metrics
from harness.metrics.segmentation import METRICS
from harness.metrics.summary import testable
from harness.stats import mean_test, multiple, sides
from harness.stats.mean_test import ALPHA

SEED = 0
SEED_SD = 0.0065
"""How far a retraining moves mean Dice."""
GAIN = 0.02
"""The true difference at which power is measured."""
FEWEST_IMAGES, MOST_IMAGES = 200, 600
BOARD_SEEDS = (1, 2, 3, 5) * 5

Rng = np.random.Generator
Trial = Callable[[Rng, float], bool]
"""Given the true difference, whether the test called one."""


@dataclass(frozen=True)
class Scenario:
    name: str
    trial: Trial
    limit: float | None = None
    """The most false verdicts allowed. None for what is shown as a warning."""


def dice_scores(
    rng: Rng, seeds: tuple[int, ...], patients: np.ndarray, seed_sd: float = SEED_SD
) -> list[np.ndarray]:
    """Seeds × images for each of several methods that are equally good.

    A score is 1 minus a product of heavy-tailed errors: the image's, the method's on that patient
    and the run's on that image. So most are near 0.9, with a long tail down to 0.
    As with real models, Dice is 85 ± 14 points and two methods differ by ± 10 on an image.
    """
    images = len(patients)
    difficulty = rng.beta(1.1, 6.2, images)
    methods = []
    for runs in seeds:
        weakness = rng.gamma(12, 1 / 12, patients.max() + 1)[patients]
        luck = rng.gamma(20, 1 / 20, (runs, images))
        training = rng.normal(1, seed_sd / difficulty.mean(), (runs, 1))
        methods.append(np.clip(1 - difficulty * weakness * luck * training, 0, 1))
    return methods


def one_each(rng: Rng) -> np.ndarray:
    return np.arange(rng.integers(FEWEST_IMAGES, MOST_IMAGES + 1))


def unequal_patients(rng: Rng) -> np.ndarray:
    """Up to 60 patients, most with a few images and some with dozens."""
    weights = rng.lognormal(0, 1, 60)
    return rng.choice(len(weights), len(one_each(rng)), p=weights / weights.sum())


def pair(
    seeds: tuple[int, int],
    *,
    clustered: bool = False,
    naive: bool = False,
    seed_sd: float = SEED_SD,
) -> Trial:
    """`naive` takes each image's mean over seeds and ignores patients: a plain paired t-test."""

    def trial(rng: Rng, gain: float) -> bool:
        patients = unequal_patients(rng) if clustered else one_each(rng)
        a, b = dice_scores(rng, seeds, patients, seed_sd)
        if naive:
            a, b = a.mean(axis=0, keepdims=True), b.mean(axis=0, keepdims=True)
        known = patients if clustered and not naive else None
        test = mean_test.difference(sides.from_cases(a + gain, known), sides.from_cases(b, known))
        return test.p < ALPHA

    return trial


def borrowed_noise(times_ours: float) -> Trial:
    """Two single runs, tested with the seed noise of three other entries of three seeds."""

    def trial(rng: Rng, gain: float) -> bool:
        images = one_each(rng)
        a, b = dice_scores(rng, (1, 1), images, times_ours * SEED_SD)
        lenders = list(map(sides.from_cases, dice_scores(rng, (3, 3, 3), images)))
        pair = sides.from_cases(a + gain), sides.from_cases(b)
        tests = mean_test.difference(*pair), mean_test.difference_with_noise(*pair, lenders)
        return all(test.p < ALPHA for test in tests)

    return trial


def lopsided(*, wilcoxon: bool = False, size: int | None = None) -> Trial:
    """Fixed weights with equal means: A is a little better on most images, much worse on a few."""

    def trial(rng: Rng, gain: float) -> bool:
        images = size or len(one_each(rng))
        gaps = gain + 0.05 - rng.gamma(0.25, 0.2, images) + rng.normal(0, 0.04, images)
        if wilcoxon:
            return stats.wilcoxon(gaps).pvalue < ALPHA
        return mean_test.mean(sides.from_cases(gaps[None])).p < ALPHA

    return trial


def board(rng: Rng, gain: float) -> bool:
    """With no gain, whether any pair is separated; with one, whether an entry that has it is."""
    methods = dice_scores(rng, BOARD_SEEDS, one_each(rng))
    improved = rng.integers(len(methods))
    methods[improved] += gain
    p = multiple.holm_pairs(multiple.all_pairs([sides.from_cases(runs) for runs in methods]))
    return bool(((p[improved] if gain else p) < ALPHA).any())


def classifiers(key: str, seeds: int) -> Trial:
    """One case in five is positive, AUC is near 0.85, and the gain adds about as much to it."""
    metric = metrics(["x"])[key]

    def trial(rng: Rng, gain: float) -> bool:
        cases = len(one_each(rng))
        positive, shared = (rng.random(cases) < 0.2).astype(float), rng.normal(0, 0.8, cases)
        cohort = Cohort("synthetic", "test", "classification", key, "", [""] * cases, ["x"])
        tested = []
        for skill in (1.5 + 6 * gain, 1.5):
            shared_by_seeds, runs = shared + rng.normal(0, 0.45, cases), []
            for seed in range(seeds):
                logit = rng.normal(skill, 6 * SEED_SD * (seeds > 1)) * positive - 1
                logit += shared_by_seeds + rng.normal(0, 0.4, cases)
                columns = {"label_x": positive, "probability_x": 1 / (1 + np.exp(-logit))}
                runs.append(Run("", "", "", "", seed, "", "", "", "", columns=columns))
            evidence = testable(cohort, runs, metric)
            assert evidence is not None
            tested.append(evidence.side)
        return mean_test.difference(*tested).p < ALPHA

    return trial


def rare_class(key: str, positive_patients: int) -> Trial:
    """Thirty positive images from a few patients, beside 450 negative ones from 150.

    Each classifier is lucky with some patients and unlucky with others.
    """
    metric = metrics(["x"])[key]
    patients = np.r_[np.arange(30) % positive_patients, 30 + np.arange(450) // 3]
    positive, names = (patients < 30).astype(float), list(map(str, patients))
    cohort = Cohort("synthetic", "test", "classification", key, "", names, ["x"], patients=names)

    def trial(rng: Rng, gain: float) -> bool:
        entries, shared = [], rng.normal(0, 0.5, patients.max() + 1)
        for skill in (1.5 + 6 * gain, 1.5):
            luck = shared + rng.normal(0, 0.8, len(shared))
            logit = skill * positive - 1 + luck[patients] + rng.normal(0, 0.4, len(patients))
            columns = {"label_x": positive, "probability_x": 1 / (1 + np.exp(-logit))}
            entries.append(Entry("", [Run("", "", "", "", 0, "", "", "", "", columns=columns)]))
        return pair_test(cohort, entries[0], entries[1], metric).significant

    return trial


def seven_classes(seeds: int) -> Trial:
    """Classes as unequal as those of ISIC 2018 Task 3's test set. Recall is near 0.65."""
    counts, names = [171, 909, 93, 43, 217, 44, 35], list("abcdefg")
    truth = np.eye(7)[np.repeat(range(7), counts)]
    metric = multiclass.metrics(names)["balanced_accuracy"]
    cohort = Cohort("synthetic", "test", "multiclass", metric.key, "", [""] * len(truth), names)
    labels = {f"label_{name}": column for name, column in zip(names, truth.T, strict=True)}

    def trial(rng: Rng, gain: float) -> bool:
        entries, shared = [], rng.normal(0, 0.7, truth.shape)
        for skill in (1.8 + 4 * gain, 1.8):
            own, runs = shared + rng.normal(0, 0.55, truth.shape), []
            for seed in range(seeds):
                logits = own + rng.normal(0, 0.45, truth.shape)
                logits += rng.normal(skill, 4 * SEED_SD if seeds > 1 else 0) * truth
                predicted = special.softmax(logits, axis=1).T
                columns = labels | {
                    f"probability_{n}": p for n, p in zip(names, predicted, strict=True)
                }
                runs.append(Run("", "", "", "", seed, "", "", "", "", columns=columns))
            entries.append(Entry("", runs))
        return pair_test(cohort, entries[0], entries[1], metric).significant

    return trial


def videos_of(benchmark: str) -> np.ndarray:
    """The video of each test frame of a built-in benchmark."""
    ids, about = sorted(official_splits(benchmark)["test"]), catalog().datasets[benchmark]
    return np.unique([str(about.video_of(case_id)) for case_id in ids], return_inverse=True)[1]


def suite(seeds: tuple[int, int], *sets: np.ndarray) -> Trial:
    """Test sets with these clusters. A lucky training is as lucky on each of them."""
    seed_sd, bounds = SEED_SD * (max(seeds) > 1), np.cumsum([len(each) for each in sets])[:-1]
    apart = np.concatenate([each + 1000 * number for number, each in enumerate(sets)])

    def trial(rng: Rng, gain: float) -> bool:
        a, b = (np.split(runs, bounds, axis=1) for runs in dice_scores(rng, seeds, apart, seed_sd))
        first = sides.mean_of([sides.from_cases(x + gain, p) for x, p in zip(a, sets, strict=True)])
        second = sides.mean_of([sides.from_cases(x, p) for x, p in zip(b, sets, strict=True)])
        return mean_test.difference(first, second).p < ALPHA

    return trial


def refitted(folds: int, own: int, *, alike: bool = False, widened: bool = True) -> Trial:
    """A cross-validation of 200 cases, in which a ridge regression is fitted for each fold.

    Both methods have ten features, and each has some of its own. If those tell nothing, the methods
    are alike and differ only in how they were fitted.
    """
    cases, metric = 200, METRICS["dice"]
    fold = np.arange(cases) % folds
    split = f"{folds}-fold" if widened else "test"
    cohort = Cohort("synthetic", split, "segmentation", "dice", "", [""] * cases)

    def trial(rng: Rng, gain: float) -> bool:
        shared, extra = rng.normal(size=(cases, 10)), rng.normal(size=(2, cases, own))
        signal = shared.sum(axis=1) + (0 if alike else extra.sum(axis=(0, 2)))
        target = signal / 10 + rng.normal(0, 0.3, cases)
        entries = []
        for features, bonus in zip(extra, (gain, 0), strict=True):
            x, errors = np.hstack([shared, features]), np.empty(cases)
            for held in (fold == number for number in range(folds)):
                fit = np.linalg.solve(
                    x[~held].T @ x[~held] + np.eye(10 + own), x[~held].T @ target[~held]
                )
                errors[held] = x[held] @ fit - target[held]
            columns = {"dice": bonus + 1 / (1 + errors**2)}
            entries.append(Entry("", [Run("", "", "", "", 0, "", "", "", "", columns=columns)]))
        return pair_test(cohort, entries[0], entries[1], metric).significant

    return trial


POLYP = np.arange(100), videos_of("cvc-clinicdb"), videos_of("cvc-colondb")
SKIN = np.arange(600), np.arange(200)
SCENARIOS = [
    Scenario("3 seeds a side", pair((3, 3)), 0.07),
    Scenario("5 seeds a side", pair((5, 5)), 0.07),
    Scenario("3 seeds a side, seed SD 1.6 points", pair((3, 3), seed_sd=0.016), 0.07),
    Scenario("3 seeds a side, unequal patients", pair((3, 3), clustered=True), 0.07),
    Scenario("Fixed weights, unequal patients", pair((1, 1), clustered=True, seed_sd=0), 0.07),
    Scenario("Fixed weights, lopsided differences", lopsided(), 0.07),
    Scenario("1 run against 3", pair((1, 3)), 0.085),
    Scenario("2 seeds a side", pair((2, 2)), 0.085),
    Scenario("2 seeds against 3", pair((2, 3)), 0.085),
    Scenario("2 seeds against 5", pair((2, 5)), 0.085),
    Scenario("1 run a side, with shipped entries' seed noise", borrowed_noise(1), 0.07),
    Scenario("Board of 20, with 1, 2, 3 or 5 seeds each", board, 0.07),
    Scenario("Skin suite, fixed weights", suite((1, 1), *SKIN), 0.07),
    Scenario("Skin suite, 3 seeds a side", suite((3, 3), *SKIN), 0.07),
    Scenario("Polyp suite, fixed weights", suite((1, 1), *POLYP), 0.07),
    Scenario("Polyp suite, 3 seeds a side", suite((3, 3), *POLYP), 0.07),
    Scenario("Polyp suite, 1 run against 3", suite((1, 3), *POLYP), 0.085),
    Scenario("2 folds, methods that are alike", refitted(2, 3, alike=True), 0.07),
    Scenario("5 folds, methods that are alike", refitted(5, 10, alike=True), 0.07),
    Scenario("5 folds, methods that differ", refitted(5, 10), 0.07),
    Scenario("Approximate: 5 folds, methods that overfit", refitted(5, 50)),
    Scenario("10 folds, methods that differ", refitted(10, 10), 0.07),
    Scenario("AUC, fixed weights", classifiers("auc", 1), 0.07),
    Scenario("AUC, 3 seeds a side", classifiers("auc", 3), 0.07),
    Scenario("AP by bootstrap, fixed weights", classifiers("ap", 1), 0.07),
    Scenario("Balanced accuracy of seven classes, fixed weights", seven_classes(1), 0.07),
    Scenario("Balanced accuracy of seven classes, 3 seeds a side", seven_classes(3), 0.07),
    *(
        Scenario(
            f"{label}, 30 positive images of {counted(k, 'patient')}", rare_class(key, k), 0.07
        )
        for key, label in {"auc": "AUC", "sensitivity": "Sensitivity", "ap": "AP"}.items()
        for k in (1, 2, 3, 5, 10)
    ),
    Scenario("Approximate: 12 images, lopsided differences", lopsided(size=12)),
    Scenario("Approximate: 40 images, lopsided differences", lopsided(size=40)),
    Scenario("Approximate: 1 run a side, with twice the shipped seed noise", borrowed_noise(2)),
    Scenario("Not used: 2 folds as one test set", refitted(2, 3, alike=True, widened=False)),
    Scenario("Not used: 5 folds that overfit, as one test set", refitted(5, 50, widened=False)),
    Scenario("Not used: Wilcoxon, lopsided differences", lopsided(wilcoxon=True)),
    Scenario("Not used: images alone, 3 seeds a side", pair((3, 3), naive=True)),
    Scenario("Not used: images alone, seed SD 1.6 points", pair((3, 3), naive=True, seed_sd=0.016)),
    Scenario(
        "Not used: images alone, unequal patients",
        pair((1, 1), clustered=True, naive=True, seed_sd=0),
    ),
]


def rate(scenario: Scenario, trials: int, gain: float) -> float:
    rng = np.random.default_rng(SEED)
    return sum(scenario.trial(rng, gain) for _ in range(trials)) / trials


def report(trials: int, chosen: str) -> Iterator[tuple[str, bool]]:
    """Each scenario's table row, and whether it kept to its limit."""
    for scenario in SCENARIOS:
        if chosen.casefold() in scenario.name.casefold():
            false, power = rate(scenario, trials, 0), rate(scenario, trials, GAIN)
            limit = "" if scenario.limit is None else f"{100 * scenario.limit:g} %"
            row = f"| {scenario.name} | {100 * false:.1f} % | {limit} | {100 * power:.0f} % |"
            yield row, false <= (scenario.limit or 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--only", default="", help="run the scenarios whose names contain this")
    options = parser.parse_args()
    print("| Scenario | False verdicts | Limit | Power |\n|---|---:|---:|---:|")
    passed = True
    for row, kept in report(options.trials, options.only):
        print(row, flush=True)
        passed &= kept
    raise SystemExit(0 if passed else "A test exceeded its limit.")


if __name__ == "__main__":
    main()
