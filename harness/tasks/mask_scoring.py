"""Scores predicted masks against their truth, whatever they came from, and keeps them."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.core.hashing import hash_bytes, hash_json
from harness.core.log import progress
from harness.core.parallel import ordered_map
from harness.data.case import Case
from harness.files.masks import until_settled
from harness.metrics.pair import Pair
from harness.metrics.prediction import Prediction
from harness.metrics.segmentation import METRICS
from harness.plausibility.masks import MOST_SKETCHES, suspect_masks
from harness.plausibility.placement import Sketch
from harness.tasks.task import PredictionSource, Scores, Scoring, at_their_peaks


@dataclass(frozen=True)
class ScoredImage:
    id: str
    values: dict[str, Any]
    histograms: np.ndarray | None
    resized: bool
    kept: bytes
    sketch: Sketch | None


def score_masks(source: PredictionSource, scoring: Scoring) -> Scores:
    cases = scoring.cases
    wanted = [m for m in METRICS.values() if not m.on_request or m.key in scoring.requested]
    sketched = {case.id for case in cases[:: -(-len(cases) // MOST_SKETCHES)]}

    def score(item: tuple[Case, Prediction]) -> ScoredImage:
        case, prediction = item
        pair, soft = Pair(case.read_truth(), prediction), prediction.soft is not None
        values = {m.key: (m.curve or m.compute)(pair) for m in wanted if soft or not m.soft_only}
        return ScoredImage(
            case.id,
            pair.counts() | values,
            pair.histograms if soft else None,
            prediction.resized,
            prediction.to_bytes(),
            Sketch.of(pair.truth, prediction) if case.id in sketched else None,
        )

    def score_all() -> Scores:
        with closing(source.predictions()) as predictions:
            return _collect(ordered_map(score, predictions), scoring, source.by_position)

    return until_settled(score_all)


def _collect(images: Iterator[ScoredImage], scoring: Scoring, by_position: bool) -> Scores:
    position = {case.id: i for i, case in enumerate(scoring.cases)}
    n, resized, digests, sketches = len(position), False, {}, []
    columns: dict[str, np.ndarray] = {}
    histograms = np.zeros((n, 2, 256), np.int32)
    scoring.keep_in.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(scoring.keep_in, "w") as archive:
        for image in progress(images, n, scoring.label):
            columns = columns or {
                name: np.full((n, *np.shape(value)), np.nan) for name, value in image.values.items()
            }
            for name, value in image.values.items():
                columns[name][position[image.id]] = value
            if image.histograms is not None:
                histograms[position[image.id]] = image.histograms
            if image.sketch:
                sketches.append(image.sketch)
            archive.writestr(image.id, image.kept)
            digests[image.id], resized = hash_bytes(image.kept), resized or image.resized
    columns = at_their_peaks(columns)
    soft = histograms if histograms.any() else None
    return Scores(
        columns,
        metric_versions={key: metric.version for key, metric in METRICS.items() if key in columns},
        predictions=hash_json(digests),
        suspicion=suspect_masks(list(position), columns["mcc"], sketches, soft, by_position),
        warnings=_mask_warnings(columns),
        histograms=soft,
        resized=resized,
    )


def _mask_warnings(columns: dict[str, np.ndarray]) -> list[str]:
    missed = (columns["tp"] + columns["fp"] == 0) & (columns["fn"] > 0)
    if 2 * missed.sum() > len(missed):
        return [f"{missed.sum()} of the {len(missed)} predicted masks are empty, and score 0."]
    return []
