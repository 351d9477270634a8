"""Predictions that come from a model: its raw outputs are checked, then made probabilities."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from scipy.special import expit, softmax

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError, listed
from harness.core.log import progress
from harness.core.parallel import ordered_map
from harness.data.case import Case
from harness.evaluation.from_files import refuse_transposed
from harness.evaluation.scoring import MaskScorer, ScoredImage, Scores, score_probabilities
from harness.files.matching import label_words, words
from harness.metrics.prediction import Prediction
from harness.runner.inputs import model_input, picture_area
from harness.submission.manifest import Model

_ROUNDING = 1e-5


class Runner(Protocol):
    facts: dict[str, Any]

    def outputs(
        self, images: Iterable[np.ndarray], count: int
    ) -> Generator[np.ndarray, None, None]: ...


class ModelOutputs:
    def __init__(
        self, model: Model, runner: Runner, benchmark: Benchmark, cases: Sequence[Case]
    ) -> None:
        self.model, self.runner, self.cases, self.classes = model, runner, cases, benchmark.classes
        self.who = f"The model ({model.entry or model.predict})"
        self.logits = bool(model.entry) and model.output == "logits"
        check_task(model, benchmark)

    def score(self, scorer: MaskScorer) -> Scores:
        def score_image(item: tuple[Case, np.ndarray]) -> ScoredImage:
            return scorer.score(item[0], self._prediction(*item))

        with closing(self._outputs()) as outputs:
            if self.classes:
                rows = {
                    c.id: self._probabilities(c, y)
                    for c, y in progress(outputs, len(self.cases), scorer.label)
                }
                scores = score_probabilities(
                    self.cases, self.classes, np.array([rows[c.id] for c in self.cases])
                )
            else:
                scorer.collect(ordered_map(score_image, outputs))
                scores = scorer.scores
        return replace(scores, provenance=scores.provenance | self.runner.facts)

    def try_out(self) -> None:
        """Runs the model and checks its outputs, without scoring them."""
        with closing(self._outputs()) as outputs:
            for case, output in outputs:
                (self._probabilities if self.classes else self._prediction)(case, output)

    def _outputs(self) -> Generator[tuple[Case, np.ndarray], None, None]:
        # In order of ID, an image's position would give its ID away.
        cases = sorted(self.cases, key=lambda case: str(case.image_hash))
        images = ordered_map(lambda case: model_input(case, self.model), cases)
        low, high = np.inf, -np.inf
        with closing(self.runner.outputs(images, len(cases))) as outputs:
            for output, case in zip(outputs, cases, strict=True):
                if not output.size or not np.isfinite(output).all():
                    fault = "NaN or infinite values" if output.size else "an empty array"
                    raise HarnessError(f"{self.who} returned {fault} for {case.id}.")
                low, high = min(low, float(output.min())), max(high, float(output.max()))
                if not self.logits and (low < -_ROUNDING or high > 1 + _ROUNDING):
                    fix = (
                        'Set output = "logits".'
                        if self.model.entry
                        else "Apply a sigmoid, or divide by 255."
                    )
                    raise HarnessError(
                        f"{self.who} must return probabilities in [0, 1], but gave {low:.3g} to "
                        f"{high:.3g} by {case.id}: these look like logits. {fix}"
                    )
                yield case, output
        if self.logits and low >= 0 and high <= 1 and (not self.classes or len(cases) >= 10):
            raise HarnessError(
                f"{self.who} is declared to return logits, but all its outputs lie in [0, 1]: "
                'these look like probabilities. Set output = "probabilities".'
            )

    def _prediction(self, case: Case, output: np.ndarray) -> Prediction:
        planes = output if output.ndim == 2 else output.squeeze()
        if planes.ndim == 3 and len(planes) != 2 and planes.shape[2] == 2:
            planes = np.moveaxis(planes, 2, 0)
        if not (planes.ndim == 2 or (planes.ndim == 3 and len(planes) == 2)) or min(
            planes.shape[-2:]
        ) == 1 < min(case.shape):
            raise HarnessError(
                f"{self.who} returned the wrong shape, {output.shape}. A segmenter gives height × "
                "width in one channel, or in two with the lesion second; a classifier declares "
                "`classes`."
            )
        plane = planes if planes.ndim == 2 else planes[1] - planes[0] if self.logits else planes[1]
        if self.model.size is None:
            refuse_transposed(plane.shape, case, f"The output of {self.model.predict}")
        elif self.model.resize == "letterbox" and case.record.image:
            plane = plane[
                _within(
                    picture_area(case.record.image.shape, self.model), self.model.size, plane.shape
                )
            ]
        if plane.dtype == bool:
            return Prediction.from_mask(plane, case.shape)
        return Prediction.from_map(expit(plane) if self.logits else plane, 1, 0.5, case.shape)

    def _probabilities(self, case: Case, output: np.ndarray) -> np.ndarray:
        values, declared = output.astype(float).reshape(-1), self.model.classes
        if len(values) != len(declared):
            raise HarnessError(
                f"{self.who} returned the wrong shape, {output.shape}, for {case.id}: `classes` "
                f"names {len(declared)} outputs ({listed(declared)})."
            )
        if self.logits:
            values = softmax(values) if self.model.activation == "softmax" else expit(values)
        return values[[_outputs_named(name, declared)[0] for name in self.classes]].clip(0, 1)


def check_task(model: Model, benchmark: Benchmark) -> None:
    if model.classes and benchmark.task == "segmentation":
        raise HarnessError(
            f"The model declares `classes`, but {benchmark.name} is a segmentation benchmark."
        )
    if any(len(_outputs_named(name, model.classes)) != 1 for name in benchmark.classes):
        raise HarnessError(
            f"{benchmark.name} is a diagnosis benchmark, so `classes` must name each of "
            f"{listed(benchmark.classes)} once, in the order of the model's outputs. "
            f"It has: {listed(model.classes) or 'nothing'}."
        )


def _outputs_named(name: str, declared: Sequence[str]) -> list[int]:
    return [
        at for at, each in enumerate(declared) if words(name) in (words(each), label_words(each))
    ]


def _within(
    area: tuple[slice, slice], size: tuple[int, int], shape: tuple[int, ...]
) -> tuple[slice, ...]:
    """The part of an output that lies over an area of the input, which may be larger."""
    return tuple(
        slice(
            start := min(round(span.start * new / old), new - 1),
            max(round(span.stop * new / old), start + 1),
        )
        for span, old, new in zip(area, size, shape, strict=True)
    )
