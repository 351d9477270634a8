"""The one scorer, whatever the predictions came from."""

import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from harness.console import progress
from harness.data.benchmark import Case
from harness.hashing import hash_bytes, hash_json
from harness.metrics import classification
from harness.metrics.pair import Pair
from harness.metrics.prediction import Prediction
from harness.metrics.segmentation import METRICS

PROTOCOL = 1
"""The version of how files and model outputs become predictions."""


@dataclass(frozen=True)
class Scores:
    columns: dict[str, np.ndarray]
    metric_versions: dict[str, int]
    predictions: str
    """A hash of what was predicted."""
    warnings: list[str]
    histograms: np.ndarray | None = None
    provenance: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ScoredImage:
    id: str
    values: dict[str, Any]
    histograms: np.ndarray | None
    resized: bool
    kept: bytes


class MaskScorer:
    """`score` runs on many threads; `collect` gathers its results and keeps the predictions."""

    def __init__(
        self, cases: Sequence[Case], keep_in: Path, label: str, requested: Collection[str] = ()
    ) -> None:
        self.cases, self.keep_in, self.label = cases, keep_in, label
        self.metrics = [m for m in METRICS.values() if not m.on_request or m.key in requested]
        self.scores: Scores

    def score(self, case: Case, prediction: Prediction) -> ScoredImage:
        pair, soft = Pair(case.read_truth(), prediction), prediction.soft is not None
        metrics = [m for m in self.metrics if soft or not m.soft_only]
        values = {m.key: (m.curve or m.compute)(pair) for m in metrics}
        histograms = pair.histograms if soft else None
        return ScoredImage(
            case.id, pair.counts() | values, histograms, prediction.resized, prediction.to_bytes()
        )

    def collect(self, images: Iterator[ScoredImage]) -> None:
        position = {case.id: i for i, case in enumerate(self.cases)}
        n, resized, digests = len(position), 0, {}
        columns: dict[str, np.ndarray] = {}
        histograms = np.zeros((n, 2, 256), np.int32)
        self.keep_in.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(self.keep_in, "w") as archive:
            for image in progress(images, n, self.label):
                columns = columns or {
                    name: np.full((n, *np.shape(value)), np.nan)
                    for name, value in image.values.items()
                }
                for name, value in image.values.items():
                    columns[name][position[image.id]] = value
                if image.histograms is not None:
                    histograms[position[image.id]] = image.histograms
                archive.writestr(image.id, image.kept)
                digests[image.id], resized = hash_bytes(image.kept), resized + image.resized
        for name, curves in columns.items():
            if curves.ndim == 2:
                columns[name] = curves[:, curves.mean(axis=0).argmax()].copy()
        soft = histograms if histograms.any() else None
        self.scores = Scores(
            columns=columns,
            metric_versions={m.key: m.version for m in self.metrics if m.key in columns},
            predictions=hash_json(digests),
            warnings=_mask_warnings(columns, soft) if columns else [],
            histograms=soft,
            provenance={"resized": resized > 0},
        )


def _mask_warnings(columns: dict[str, np.ndarray], histograms: np.ndarray | None) -> list[str]:
    tp, fp, fn = columns["tp"], columns["fp"], columns["fn"]
    n, warnings = len(tp), []
    empty, equal = int((tp + fp == 0).sum()), int(((fp + fn == 0) & (tp > 0)).sum())
    if columns["mcc"].mean() < -0.2:
        warnings.append(
            "The masks look inverted: the lesion must be the brighter value. They were scored as "
            "given."
        )
    if 2 * empty > n:
        warnings.append(f"{empty} of the {n} predicted masks are empty. They were scored as given.")
    if 2 * equal > (tp + fn > 0).sum():
        warnings.append(
            f"{equal} of the {n} predictions are equal to the ground truth, pixel for pixel."
        )
    if histograms is not None and (peak := np.flatnonzero(histograms.any(axis=(0, 1)))[-1]) < 200:
        warnings.append(
            f"The soft maps are faint: their maximum is {peak} of 255. They were scored as given; "
            "check for a second sigmoid or another scale."
        )
    return warnings


def score_probabilities(
    cases: Sequence[Case], classes: Sequence[str], probabilities: np.ndarray
) -> Scores:
    """`probabilities` is cases × classes."""
    columns: dict[str, np.ndarray] = {}
    warnings = []
    metrics = classification.metrics(classes)
    for name, predicted in zip(classes, probabilities.astype(float).T, strict=True):
        labels = np.array([case.labels[name] for case in cases], float)
        columns |= {f"label_{name}": labels, f"probability_{name}": predicted.copy()}
        auc = metrics[f"auc_{name}"].value(columns)
        if auc is not None and auc < 0.35:
            warnings.append(
                f"The probabilities of {name} look inverted, or are another class's (AUC "
                f"{auc:.2f}). They were scored as given."
            )
        if np.array_equal(labels, predicted):
            warnings.append(f"The probabilities of {name} are equal to the ground truth.")
    versions = {key: metric.version for key, metric in metrics.items()}
    digest = hash_json(probabilities.astype(float).tolist())
    return Scores(columns, versions, digest, warnings, provenance={"resized": False})
