"""The figures that differ from one task to another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import plotly.graph_objects as go

from harness.analysis.curves import Curve, class_curve, confusion, pixel_curve, whole_confusion
from harness.analysis.entries import Entry
from harness.core.records import Cohort, Run
from harness.metrics import formatting
from harness.metrics.declaration import Metric
from harness.store.folders import read_histograms
from harness.views.figures import curves, entries, pairs


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: go.Figure


@dataclass(frozen=True)
class Curves:
    """What a task's ROC and precision-recall curves are made of."""

    of_run: Callable[[Run, np.ndarray, str], Curve | None]
    """Given which of its cases count, and the class that is chosen."""
    caption: str
    why_none: str


@dataclass(frozen=True)
class TaskFigures:
    of_the_best: Callable[[Cohort, list[Entry], Metric], Iterator[Chart]]
    """For a report, of its best one or two entries."""
    of_an_entry: Callable[[Cohort, Entry, Metric, str], Chart]
    """For an entry's page, given the class that is chosen there."""
    per_image: str
    """What a plot of single images shows."""
    curves: Curves
    outlines: bool = False
    """Whether a prediction can be drawn on its image."""


def _per_image(cohort: Cohort, best: list[Entry], metric: Metric) -> Iterator[Chart]:
    caption = f"{metric.label} of {_names(best)} on each image of {formatting.place(cohort)}"
    caption += ", averaged over seeds." if any(len(e.runs) > 1 for e in best) else "."
    if len(best) == 2:
        yield Chart("per-image", caption, pairs.paired_scatter(cohort, best[0], best[1], metric))
    else:
        yield Chart("per-image", caption, entries.distribution_plot(best[0], metric))


def _against_size(cohort: Cohort, entry: Entry, metric: Metric, _: str) -> Chart:
    figure = entries.size_plot(cohort, entry, metric)
    return Chart(
        "Score against lesion size",
        "Each point is an image with a lesion. Click one to see it.",
        figure,
    )


def _roc_curves(cohort: Cohort, best: list[Entry], _: Metric) -> Iterator[Chart]:
    for number, name in enumerate(cohort.classes, 1):
        lines = {e.name: [c for run in e.runs if (c := class_curve(run, name))] for e in best}
        if any(lines.values()):
            caption = (
                f"ROC curves of {_names(best)} for {name} on {formatting.place(cohort)}, with a "
                "line for each seed."
            )
            yield Chart(f"roc-{number}", caption, curves.roc_plot(lines))


def _one_against_the_rest(cohort: Cohort, entry: Entry, _: Metric, name: str) -> Chart:
    figure = entries.confusion_plot(confusion(entry.runs, name), [name, "other"])
    caption = f"Called positive above a probability of 0.5.{_over_seeds(entry)}"
    return Chart("Confusion matrix", caption, figure)


def _all_classes(cohort: Cohort, entry: Entry, *_: object) -> Chart:
    counts = whole_confusion(entry.runs, cohort.classes)
    has_ties = counts[:, -1].any()
    figure = entries.confusion_plot(counts if has_ties else counts[:, :-1], cohort.classes)
    caption = (
        f"The true class against the one that {entry.name} finds most probable.{_over_seeds(entry)}"
    )
    return Chart("Confusion matrix", caption, figure)


def _confusions(cohort: Cohort, best: list[Entry], _: Metric) -> Iterator[Chart]:
    for place, entry in enumerate(best, 1):
        yield replace(_all_classes(cohort, entry), name=f"confusion-{place}")


def _names(best: list[Entry]) -> str:
    return " and ".join(entry.name for entry in best)


def _over_seeds(entry: Entry) -> str:
    return " The mean over seeds." if len(entry.runs) > 1 else ""


_ERRORS = (
    "How far each image's probability is from its label, averaged over seeds. This describes the "
    "errors; the verdict and its count of wins follow the chosen metric."
)
_OF_PIXELS = Curves(
    lambda run, keep, _: None if (h := read_histograms(run)) is None else pixel_curve(h[keep]),
    "Over the pixels of all images, each image weighing the same, by seed.",
    "that needs soft maps scored in this workspace, not hard masks or shipped scores",
)
_OF_A_CLASS = Curves(
    lambda run, keep, name: class_curve(run, name, keep),
    "One class against the rest, by seed.",
    "these images do not include both positive and negative cases",
)
_SCORES = "Each image's score, averaged over seeds."
FIGURES = {
    "segmentation": TaskFigures(_per_image, _against_size, _SCORES, _OF_PIXELS, outlines=True),
    "classification": TaskFigures(_roc_curves, _one_against_the_rest, _ERRORS, _OF_A_CLASS),
    "multiclass": TaskFigures(_confusions, _all_classes, _ERRORS, _OF_A_CLASS),
}
