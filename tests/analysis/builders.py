"""Synthetic results, built without a store."""

import numpy as np

from harness.analysis.entries import Entry, Leak, Results
from harness.core.records import Cohort, Run
from harness.tasks.registry import task_for

CLEAN = Leak(0, [])


def ids(n):
    return [f"case{i}" for i in range(n)]


def cohort(n, task="segmentation", benchmark="toy", **fields):
    ranked_by = "dice" if task == "segmentation" else "auc"
    return Cohort(benchmark, "test", task, ranked_by, "print", ids(n), **fields)


def run(name, seed, columns, keys, **fields):
    about = (f"{name}-{seed}", name, "toy", "test", seed, "v", "c", "print", "2020-01-01")
    return Run(*about, metric_versions=dict.fromkeys(keys, 1), columns=columns, **fields)


def segmenter(name, dice, leak=CLEAN, area=1000.0, **fields):
    """An entry with these seeds × images of Dice, and counts and distances to match."""
    runs = []
    for seed, row in enumerate(np.atleast_2d(np.array(dice, float))):
        tp, wrong = area * row, area * (1 - row)
        counts = {"tp": tp, "fp": wrong, "fn": wrong, "tn": 9 * area - wrong}
        counts |= {f"{key}_256": counts[key] for key in ("tp", "fp", "fn")}
        scores = {"dice": row, "jaccard": row / (2 - row), "hd95": (1 - row) / 2}
        runs.append(run(name, seed, counts | scores, scores, **fields))
    return Entry(name, runs, leak=leak)


def classifier(name, labels, probabilities):
    """`labels` maps class to cases, and `probabilities` class to seeds × cases."""
    runs = []
    for seed in range(len(np.atleast_2d(next(iter(probabilities.values()))))):
        columns = {f"label_{c}": np.array(labels[c], float) for c in labels}
        columns |= {f"probability_{c}": np.atleast_2d(probabilities[c])[seed] for c in labels}
        runs.append(run(name, seed, columns, task_for("classification", list(labels)).metrics))
    return Entry(name, runs, leak=CLEAN)


def results(*entries, **fields):
    columns = entries[0].runs[0].columns
    classes = [key.removeprefix("label_") for key in columns if key.startswith("label_")]
    task = "classification" if classes else "segmentation"
    n = len(next(iter(columns.values())))
    return Results(cohort(n, task, classes=classes, **fields), list(entries))


def scores(seed, mean, n=200, seeds=1, noise=0.03):
    """Seeds × images around `mean`. Which images are hard is the same for every `seed`."""
    difficulty = np.random.default_rng(0).uniform(-0.05, 0.05, n)
    own = np.random.default_rng(seed + 1).normal(0, noise, (seeds, n))
    return np.clip(mean + difficulty + own - own.mean(), 0, 1)


def classifiers(n=300, seeds=1, classes=("x",), skills=(2.0, 1.0), **fields):
    """Entries a, b, ... of the given skills, on one set of labels."""
    rng = np.random.default_rng(0)
    labels = {c: rng.permutation(np.arange(n) < n // 3) for c in classes}

    def predict(skill, y):
        return 1 / (1 + np.exp(-skill * (y - 0.5) - rng.normal(size=(seeds, n))))

    entries = [
        classifier(name, labels, {c: predict(skill, y) for c, y in labels.items()})
        for name, skill in zip("abcdef", skills, strict=False)
    ]
    return results(*entries, **fields)
