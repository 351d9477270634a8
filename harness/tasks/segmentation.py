"""Segmentation: a mask for each image, scored image by image."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from harness.core.errors import HarnessError
from harness.core.limits import MAX_PIXELS
from harness.core.parallel import ordered_map
from harness.core.records import Cohort, Run
from harness.data.case import Case
from harness.data.index import CaseRecord
from harness.metrics import formatting
from harness.metrics.declaration import Columns, Metric
from harness.metrics.pooled import POOLED
from harness.metrics.segmentation import METRICS
from harness.tasks.conventions import conventions
from harness.tasks.task import (
    Batch,
    Kept,
    ModelSettings,
    NeedsEval,
    Predictions,
    PredictionSource,
    Range,
    Scores,
    Scoring,
    Task,
)

if TYPE_CHECKING:
    from harness.files.prediction_files import PredictionFiles

SIZE_GROUPS = ("under 5 %", "5–25 %", "over 25 %")
_COUNTS = ("tp", "fp", "fn", "tn")
_FROM_COUNTS = ("dice", "jaccard", "threshold_jaccard", "sensitivity", "specificity", "accuracy",
                "precision", "fpr", "fnr", "mcc", "rand", "adjusted_rand")  # fmt: skip
_ALIKE = 0.005  # of the predicted area, between two runs that are really one


class Segmentation(Task):
    """Reading and scoring masks need image libraries, which are imported only then."""

    key = kind = "segmentation"
    truth_name, ranked_by, keeps_files = "masks", "dice", True
    other_columns = "dice", "tp_256", "fp_256", "fn_256"  # the last three at 256 × 256
    example = "MASKS/", "module"
    protocol = (
        "Each image is scored at the size of its true mask; a prediction of another size is "
        "resized to it. A score is the mean over images, then over seeds."
    )
    on_a_board: ClassVar = ["dice", "jaccard", "hd95"]
    in_a_verdict: ClassVar = ["dice", "jaccard", "threshold_jaccard", "sensitivity", "specificity",
                              "precision", "hd95", "assd", "nsd"]  # fmt: skip

    @classmethod
    def on(cls, classes: tuple[str, ...]) -> Task:
        return cls()

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return {**METRICS, **POOLED}

    def printed_metrics(self) -> dict[str, dict[str, str]]:
        keys = "dice", "jaccard", "accuracy", "sensitivity", "specificity", "precision", "mcc"
        return {self.kind: {key: key for key in keys}}

    def method(self) -> str:
        return (
            "Each image was scored at the size of its ground truth, and a score is the mean over "
            "all images"
        )

    def conventions(self, runs: Sequence[Run], overlap: str = "dice") -> dict[str, float]:
        return conventions(runs, overlap)

    def empty_predictions(self, runs: Sequence[Run]) -> int:
        return sum(int((run.columns["tp"] + run.columns["fp"] == 0).sum()) for run in runs)

    def truth(self, record: CaseRecord) -> str | None:
        return record.mask.truth if record.mask else None

    def groups(self, cases: Sequence[Case]) -> dict[str, list[str]]:
        shares = np.divide(*self.truth_of(cases)).tolist()
        return {"size": [SIZE_GROUPS[(share >= 0.05) + (share > 0.25)] for share in shares]}

    def check_truth(self, cases: Sequence[Case]) -> None:
        for case in cases:
            assert case.record.mask
            case.index.read(case.record.mask)

    def truth_files(self, cases: Sequence[Case]) -> Iterator[tuple[str, bytes]]:
        from harness.files.images import encode_png

        return ordered_map(
            lambda case: (f"masks/{case.id}.png", encode_png(case.read_mask() * np.uint8(255))),
            cases,
        )

    def names_in(self, files: "PredictionFiles", ids: list[str]) -> list[str]:
        return [name for name, _ in files.named_pictures()] or files.row_names(ids, of_masks=True)

    def read(self, files: "PredictionFiles", cases: Sequence[Case]) -> PredictionSource:
        from harness.tasks.mask_reading import read_masks

        return read_masks(files, cases)

    def faults(self, files: "PredictionFiles", cases: Sequence[Case]) -> Iterator[str]:
        from harness.tasks.mask_reading import faults_of_files

        return faults_of_files(files, cases)

    def check_model(self, model: ModelSettings, benchmark: str) -> None:
        if model.classes:
            raise HarnessError(
                f"The model declares `classes`, but {benchmark} is a segmentation benchmark."
            )

    def from_output(self, output: np.ndarray, case: Case, model: ModelSettings) -> Any:
        from harness.tasks.mask_outputs import mask_from_output

        return mask_from_output(output, case, model)

    def closeness(self, prediction: Any, case: Case) -> float:
        from harness.metrics.pair import Pair

        return float(METRICS["dice"].compute(Pair(case.read_truth(), prediction)))

    def distance(self, prediction: Any, saved: Any) -> float:
        return prediction.distance(saved)

    def from_run(self, run: Run, then: Cohort, cases: Sequence[Case], kept: Kept) -> Predictions:
        with kept(run) as masks:
            for case in cases:
                if (prediction := masks[case.id]).mask.shape != case.shape:
                    raise NeedsEval(f"the mask of {case.id} has another size now")
                yield case, prediction

    def score(self, source: PredictionSource, scoring: Scoring) -> Scores:
        from harness.tasks.mask_scoring import score_masks

        return score_masks(source, scoring)

    def score_arrays(
        self, predicted: Batch, truth: Batch, metrics: Collection[str], activation: str | None
    ) -> dict[str, np.ndarray]:
        from harness.tasks.mask_arrays import score_mask_arrays

        wanted = [METRICS[key] for key in metrics if key in METRICS]
        return score_mask_arrays(predicted, truth, wanted, activation)

    def columns(self, metrics: Collection[str] = ()) -> dict[str, Range]:
        ranges = dict.fromkeys(_COUNTS, Range(0, MAX_PIXELS, whole=True))
        for key in metrics:
            low, high = METRICS[key].bounds if key in METRICS else (-math.inf, math.inf)
            ranges[key] = Range(low, high + key.startswith("e_"))  # E-measure can pass 1
        return ranges

    def truth_in(self, columns: Columns) -> np.ndarray:
        """The size of each lesion and of each image."""
        return np.stack([columns["tp"] + columns["fn"], sum(columns[name] for name in _COUNTS)])

    def truth_of(self, cases: Sequence[Case]) -> np.ndarray:
        return np.array([[m.area, math.prod(m.shape)] for c in cases if (m := c.record.mask)]).T

    def contradictions(self, run: Run) -> Iterator[tuple[int, str]]:
        keys = [key for key in _FROM_COUNTS if run.metric_versions.get(key) == METRICS[key].version]
        table = np.stack([run.columns[name] for name in _COUNTS], axis=1).astype(int)
        for at, counts in enumerate(table.tolist()):
            pair = SimpleNamespace(**dict(zip(_COUNTS, counts, strict=True)), pixels=sum(counts))
            pair.equal = pair.fp == pair.fn == 0
            if not pair.pixels:
                yield at, "it has no pixels"
            for key in keys if pair.pixels else ():
                given, due = run.columns[key][at], METRICS[key].compute(cast(Any, pair))
                if abs(given - due) > 1e-9:
                    yield at, f"{key} is {given}; its counts give {due}"

    def equals_truth(self, columns: Columns) -> bool:
        """No model gets most images right to the last pixel. JPEG may change one in a thousand."""
        areas, errors = columns["tp"] + columns["fn"], columns["fp"] + columns["fn"]
        return bool(2 * (1000 * errors < areas).sum() > (areas > 0).sum())

    def are_one_run(self, a: Run, b: Run, kept: Kept | None) -> bool:
        allowed = _ALIKE * (a.columns["tp"] + a.columns["fp"]).sum()
        differing = sum(np.abs(a.columns[name] - b.columns[name]).sum() for name in ("tp", "fp"))
        if kept and differing <= allowed:  # equal counts may still be of other pixels
            with kept(a) as first, kept(b) as second:
                words = (first[i].mask.words ^ second[i].mask.words for i in first.ids)
                differing = sum(int(np.bitwise_count(each).sum()) for each in words)
        return bool(differing <= allowed)

    def remarks(
        self, runs: Sequence[Run], position: int, metric: Metric, is_drawn: bool
    ) -> list[str]:
        if len(runs) == 1:
            return []
        if not is_drawn:
            return [f"Mean of {len(runs)} seeds"]
        own = formatting.score(metric.case_scores(runs[0].columns)[position], metric.of_one_case)
        return [f"Mean of {len(runs)} seeds; seed {runs[0].seed}, shown, has {own}"]
