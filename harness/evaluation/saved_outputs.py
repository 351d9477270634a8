"""Compares a model with the predictions that its own script saved, and finds the keys that match.

The truth plays no part in this, so it spends no try on the test set.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import combinations, product
from pathlib import Path
from typing import Any, get_args

import numpy as np

from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.suites import find_suite
from harness.core.errors import HarnessError
from harness.core.log import note, quiet
from harness.data.case import Case
from harness.evaluation.benchmark_choice import choose_targets
from harness.evaluation.from_model import raw_outputs
from harness.evaluation.normalisation import USUAL, Keys
from harness.evaluation.options import Options
from harness.evaluation.plan import as_trained, check_files
from harness.evaluation.submitted_files import part_for_benchmark, part_for_member, prediction_files
from harness.evaluation.weights import choose_weights, untrained
from harness.files.masks import until_settled
from harness.files.matching import IdFinder
from harness.runner.hub import download_hub_files
from harness.runner.process import ModelProcess, UntrainedModel
from harness.submission.loading import Submission, load_submission
from harness.submission.manifest import Interpolation, Model
from harness.tasks.task import Task

TOLERANCE = 0.001
_IMAGES_COMPARED, _IMAGES_SEARCHED, _SWEEPS = 20, 3, 3
_SIZES = (224, 256, 320, 352, 384, 512)
_AFTERWARDS: list[Keys] = [
    {"resize_output": order, "output_min_max": stretched}
    for stretched, order in product((False, True), ("probabilities", "logits", "mask"))
]


@dataclass(frozen=True)
class Agreement:
    images: int
    declared: float
    """The largest distance on any image, with the manifest as it is."""
    keys: Keys = field(default_factory=dict)
    """The changes that come closest."""
    closest: float = math.inf


def compare_with_saved(submission: Submission, path: Path, options: Options) -> Agreement:
    check_files(submission)
    benchmark, own, saved = _saved_predictions(submission, path, options)
    if not (entries := choose_weights(submission, benchmark, own)):
        raise untrained(submission, benchmark, own)
    weights = entries[0][0]
    fitted = as_trained(submission, weights.model)
    benchmark.task.check_model(fitted.model, benchmark.name)
    download_hub_files(fitted.model)
    try:
        with closing(ModelProcess(fitted, weights.path, options.run)) as process:
            return _Search(fitted.model, process, benchmark.task, saved).agreement()
    except UntrainedModel:
        raise untrained(submission, benchmark, own) from None


def _saved_predictions(
    submission: Submission, path: Path, options: Options
) -> tuple[Benchmark, Options, list[tuple[Case, Any]]]:
    """Those of the first benchmark of which there are any. They need not be complete."""
    [whole] = prediction_files(load_submission(path))
    for target in choose_targets(submission, options):
        suite = find_suite(target.options.suite)
        for benchmark in target.benchmarks:
            if suite:
                files = part_for_member(whole, benchmark, suite, options.split)
            else:
                files = part_for_benchmark(whole, benchmark)
            cases = {case.id: case for case in benchmark.cases(options.split, images=True)}
            finder, names = (
                IdFinder(cases),
                benchmark.task.names_in(files, [*cases]) if files else [],
            )
            ids = sorted({case_id for name in names for case_id in finder.find(name)})
            if files and ids:
                some = [cases[i] for i in ids[:: max(len(ids) // _IMAGES_COMPARED, 1)]]
                with quiet():  # about the files that are left over
                    source = benchmark.task.read(files, some[:_IMAGES_COMPARED])
                saved = until_settled(lambda source=source: list(source.predictions()))  # type: ignore[misc]
                return benchmark, target.options, saved
    raise HarnessError(
        f"No file of {path} is named for an image of the {options.split} split. Choose the "
        "benchmark and split that they were made on, with -b and --split."
    )


class _Search:
    """Changes one group of keys at a time, and keeps a change that brings the outputs closer."""

    def __init__(
        self, model: Model, process: ModelProcess, task: Task, saved: list[tuple[Case, Any]]
    ) -> None:
        self.model, self.process, self.task, self.saved = model, process, task, saved
        self._outputs: dict[tuple[str, str], np.ndarray] = {}

    def agreement(self) -> Agreement:
        gaps = self._distances(self.model, self.saved)
        if (declared := max(gaps)) <= TOLERANCE:
            return Agreement(len(self.saved), declared)
        note("The outputs differ. Searching for the keys that make them match.")
        # The images that differ most say the most, and small ones are quick.
        order = np.argsort(np.divide(gaps, [-math.prod(case.shape) for case, _ in self.saved]))
        with quiet():  # a size that the network refuses starts it again
            best = self._closest([self.saved[at] for at in order[:_IMAGES_SEARCHED]])
        before = self.model.model_dump()
        keys = {key: value for key, value in best.model_dump().items() if value != before[key]}
        return Agreement(len(self.saved), declared, keys, max(self._distances(best, self.saved)))

    def _closest(self, some: list[tuple[Case, Any]]) -> Model:
        best, least = self.model, sum(self._distances(self.model, some))
        for _ in range(_SWEEPS):
            before = best
            for group in self._groups():
                start = best
                for keys, after in product([{}, *group], [{}, *_AFTERWARDS]):
                    with suppress(ValueError, HarnessError):  # not every key suits every model
                        trial = start.changed(**keys, **after)
                        if (gap := sum(self._distances(trial, some))) < 0.99 * least:
                            best, least = trial, gap
                if least <= TOLERANCE / 10:
                    return best
            if best is before:
                break
        return best

    def _groups(self) -> Iterator[Sequence[Keys]]:
        names = [int(name) if name.isdecimal() else name for name in self.process.output_names]
        sums = [*map(list, combinations(names[:4], 2)), names] if names[1:] else []
        yield [{"select": each} for each in (*names, *sums) if names[1:]]
        yield [{"output": kind} for kind in ("logits", "probabilities")]
        yield [keys | {"input_min_max": on} for on in (False, True) for keys in USUAL]
        given = {getattr(prediction, "given", ()) for _, prediction in self.saved}
        yield [{"size": size} for size in (*(given if len(given) == 1 else ()), *_SIZES)]
        yield [{"interpolation": name} for name in get_args(Interpolation)]
        yield [{"resize": name} for name in ("stretch", "letterbox")]
        yield [{"flips": each} for each in ([], ["horizontal"], ["horizontal", "vertical"])]
        yield [{"threshold": tenths / 10} for tenths in range(1, 10)]

    def _distances(self, model: Model, some: list[tuple[Case, Any]]) -> list[float]:
        """The network is not run again for keys that only say what becomes of its output."""
        key = model.model_dump_json(exclude={"resize_output", "output_min_max", "threshold"})
        if new := [case for case, _ in some if (key, case.id) not in self._outputs]:
            self._outputs |= {(key, case.id): np.full(1, np.nan) for case in new}  # if it fails
            self._outputs |= {(key, c.id): y for y, c in raw_outputs(model, self.process, new)}
        outputs = [(self._outputs[key, case.id], case, theirs) for case, theirs in some]
        return [
            self.task.distance(self.task.from_output(output, case, model), theirs)
            if np.isfinite(output).all()
            else 1
            for output, case, theirs in outputs
        ]
