"""A model's outputs as predictions: they are checked here, and the task says what they mean."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from typing import Protocol

import numpy as np

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError
from harness.core.parallel import ordered_map
from harness.core.records import Provenance
from harness.data.case import Case
from harness.runner.child.messages import Input
from harness.runner.inputs import model_input
from harness.submission.manifest import Model
from harness.tasks.task import Predictions, PredictionSource

_ROUNDING = 1e-5
_ENOUGH_VALUES = 100  # or ten cases: fewer logits may all lie in [0, 1] by chance


class Runner(Protocol):
    facts: Provenance

    def outputs(
        self, images: Iterable[Input], count: int, model: Model
    ) -> Generator[np.ndarray, None, None]: ...


def model_predictions(
    model: Model,
    runner: Runner,
    benchmark: Benchmark,
    cases: Sequence[Case],
    beforehand: Callable[[], object] = lambda: None,
) -> PredictionSource:
    """`beforehand` is called only if the model is really run."""
    task = benchmark.task
    task.check_model(model, benchmark.name)

    def predictions() -> Predictions:
        beforehand()
        with closing(checked(model, raw_outputs(model, runner, cases))) as outputs:
            yield from ordered_map(lambda each: (each[1], task.from_output(*each, model)), outputs)

    return PredictionSource(predictions, facts=runner.facts)


Outputs = Generator[tuple[np.ndarray, Case], None, None]


def raw_outputs(model: Model, runner: Runner, cases: Sequence[Case]) -> Outputs:
    def input_of(case: Case) -> Input:
        assert case.record.image
        return Input(model_input(case, model), case.record.image.shape)

    # In order of ID, an image's position would give its ID away.
    cases = sorted(cases, key=lambda case: str(case.image_hash))
    with closing(runner.outputs(ordered_map(input_of, cases), len(cases), model)) as outputs:
        yield from zip(outputs, cases, strict=True)


def checked(model: Model, outputs: Outputs) -> Outputs:
    low, high, count, cases = np.inf, -np.inf, 0, 0
    with closing(outputs):
        for output, case in outputs:
            if not output.size or not np.isfinite(output).all():
                fault = "NaN or infinite values" if output.size else "an empty array"
                raise HarnessError(f"{model.label} returned {fault} for {case.id}.")
            low, high = min(low, float(output.min())), max(high, float(output.max()))
            count, cases = count + output.size, cases + 1
            if not model.gives_logits and (low < -_ROUNDING or high > 1 + _ROUNDING):
                advice = (
                    "Apply a sigmoid, or divide by 255"
                    if model.predict
                    else 'Set output = "logits"'
                )
                raise HarnessError(
                    f"{model.label} must return probabilities in [0, 1], but gave {low:.3g} to "
                    f"{high:.3g} by {case.id}: these look like logits. {advice}."
                )
            yield output, case
    enough = count >= _ENOUGH_VALUES or cases >= 10
    if model.gives_logits and enough and low >= 0 and high <= 1:
        raise HarnessError(
            f"{model.label} is declared to return logits, but all its outputs lie in [0, 1]: "
            'these look like probabilities. Set output = "probabilities".'
        )
