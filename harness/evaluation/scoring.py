"""The one scorer, whatever the predictions came from."""

import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.hashing import hash_bytes, hash_json
from harness.core.log import progress
from harness.data.case import Case
from harness.metrics import classification
from harness.metrics.pair import Pair
from harness.metrics.prediction import Prediction
from harness.metrics.segmentation import METRICS
from harness.plausibility.masks import MOST_SKETCHES, suspect_masks
from harness.plausibility.placement import Sketch
from harness.plausibility.probabilities import suspect_probabilities
from harness.plausibility.suspicion import Suspicion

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
    suspicion: Suspicion | None = None


@dataclass(frozen=True)
class ScoredImage:
    id: str
    values: dict[str, Any]
    histograms: np.ndarray | None
    resized: bool
    kept: bytes
    sketch: Sketch | None


class MaskScorer:
    """`score` runs on many threads; `collect` gathers its results and keeps the predictions."""

    def __init__(
        self, cases: Sequence[Case], keep_in: Path, label: str, requested: Collection[str] = ()
    ) -> None:
        self.cases, self.keep_in, self.label = cases, keep_in, label
        self.metrics = [m for m in METRICS.values() if not m.on_request or m.key in requested]
        self.sketched = {case.id for case in cases[:: -(-len(cases) // MOST_SKETCHES)]}
        self.by_position = False
        """Whether the masks were paired with their IDs by order, and not by name."""
        self.scores: Scores

    def score(self, case: Case, prediction: Prediction) -> ScoredImage:
        pair, soft = Pair(case.read_truth(), prediction), prediction.soft is not None
        metrics = [m for m in self.metrics if soft or not m.soft_only]
        values = {m.key: (m.curve or m.compute)(pair) for m in metrics}
        histograms = pair.histograms if soft else None
        sketch = Sketch.of(pair.truth, prediction) if case.id in self.sketched else None
        values = pair.counts() | values
        return ScoredImage(
            case.id, values, histograms, prediction.resized, prediction.to_bytes(), sketch
        )

    def collect(self, images: Iterator[ScoredImage]) -> None:
        position = {case.id: i for i, case in enumerate(self.cases)}
        n, resized, digests = len(position), 0, {}
        columns: dict[str, np.ndarray] = {}
        sketches = []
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
                if image.sketch:
                    sketches.append(image.sketch)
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
            warnings=_mask_warnings(columns) if columns else [],
            histograms=soft,
            provenance={"resized": resized > 0},
            suspicion=suspect_masks(
                list(position), columns["mcc"], sketches, soft, self.by_position
            )
            if len(digests) == n
            else None,
        )


def _mask_warnings(columns: dict[str, np.ndarray]) -> list[str]:
    missed = (columns["tp"] + columns["fp"] == 0) & (columns["fn"] > 0)
    if 2 * missed.sum() > len(missed):
        return [f"{missed.sum()} of the {len(missed)} predicted masks are empty, and score 0."]
    return []


def score_probabilities(
    cases: Sequence[Case], classes: Sequence[str], probabilities: np.ndarray
) -> Scores:
    """`probabilities` is cases × classes."""
    columns: dict[str, np.ndarray] = {}
    labels = np.array([[case.labels[name] for case in cases] for name in classes], float)
    predicted = probabilities.astype(float).T.copy()
    for at, name in enumerate(classes):
        columns |= {f"label_{name}": labels[at], f"probability_{name}": predicted[at]}
    versions = {key: metric.version for key, metric in classification.metrics(classes).items()}
    return Scores(
        columns,
        versions,
        predictions=hash_json(predicted.T.tolist()),
        warnings=[],
        provenance={"resized": False},
        suspicion=suspect_probabilities(classes, labels, predicted),
    )
