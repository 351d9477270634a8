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
from harness.evaluation.from_model import checked, raw_outputs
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

Saved = list[tuple[Case, Any]]

TOLERANCE = 0.001
_IMAGES_COMPARED, _SWEEPS = 20, 5
_SIZES = (224, 256, 320, 352, 384, 512)
_AFTERWARDS: list[Keys] = [
    {"resize_output": order, "output_min_max": stretched}
    for stretched, order in product((False, True), ("probabilities", "logits", "mask"))
]
_THRESHOLDS: list[Keys] = [{"threshold": tenths / 10} for tenths in range(1, 10)]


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
) -> tuple[Benchmark, Options, Saved]:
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

    def __init__(self, model: Model, process: ModelProcess, task: Task, saved: Saved) -> None:
        self.model, self.process, self.task, self.saved = model, process, task, saved
        self._outputs: dict[tuple[str, str], np.ndarray] = {}

    def agreement(self) -> Agreement:
        # What `eval` would refuse is refused here too.
        cases = [case for case, _ in self.saved]
        outputs = checked(self.model, raw_outputs(self.model, self.process, cases))
        self._outputs |= {(_run_key(self.model), case.id): output for output, case in outputs}
        gaps = self._distances(self.model, self.saved)
        if (declared := max(gaps)) <= TOLERANCE:
            return Agreement(len(self.saved), declared)
        note("The outputs differ. Searching for the keys that make them match.")
        best, some = self.model, []
        with quiet():  # a size that the network refuses starts it again
            for sweep in range(_SWEEPS):
                # Few images keep it quick, and the one that still differs most says the most.
                some.append(self.saved[np.argmax(gaps)])
                for group in self._groups(sweep):
                    best = self._closest(best, group, some)
                if max(gaps := self._distances(best, self.saved)) <= TOLERANCE / 10:
                    break
            best = self._without_idle_keys(best, some)
        closest = max(self._distances(best, self.saved))
        return Agreement(len(self.saved), declared, self._changes(best), closest)

    def _closest(self, start: Model, group: Sequence[Keys], some: Saved) -> Model:
        best, least = start, sum(self._distances(start, some))
        for keys, afterwards in product([{}, *group], [{}, *_AFTERWARDS]):
            if least <= TOLERANCE / 100:
                break
            with suppress(ValueError, HarnessError):  # not every key suits every model
                trial = start.changed(**keys, **afterwards)
                if (gap := sum(self._distances(trial, some))) < 0.99 * least:
                    best, least = trial, gap
        return best

    def _without_idle_keys(self, best: Model, some: Saved) -> Model:
        for idle in self._changes(best):
            with suppress(ValueError, HarnessError):
                keys = {key: value for key, value in self._changes(best).items() if key != idle}
                trial = self.model.changed(**keys)
                if sum(self._distances(trial, some)) <= sum(self._distances(best, some)):
                    best = trial
        return best

    def _changes(self, model: Model) -> Keys:
        before = self.model.model_dump()
        return {key: value for key, value in model.model_dump().items() if value != before[key]}

    def _groups(self, sweep: int) -> Iterator[Sequence[Keys]]:
        """The keys that matter most are settled first, since the others can half mimic them."""
        names = [int(name) if name.isdecimal() else name for name in self.process.output_names]
        sums = [*map(list, combinations(names[:4], 2)), names] if names[1:] else []
        yield [{"select": each} for each in (*names, *sums) if names[1:]]
        yield USUAL
        if sweep == 0:
            return
        yield [{"input_min_max": on} for on in (False, True)]
        given = {getattr(prediction, "given", ()) for _, prediction in self.saved}
        yield [{"size": size} for size in (*(given if len(given) == 1 else ()), *_SIZES)]
        yield [{"input_scale": share} for share in (0.25, 0.5, 1)]
        yield [{"interpolation": name} for name in get_args(Interpolation)]
        yield [{"resize": name} for name in ("stretch", "letterbox")]
        yield [{"flips": each} for each in ([], ["horizontal"], ["horizontal", "vertical"])]
        if sweep > 2:
            yield _THRESHOLDS

    def _distances(self, model: Model, some: Saved) -> list[float]:
        key = _run_key(model)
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


def _run_key(model: Model) -> str:
    """The network is not run again for keys that only say what becomes of its output."""
    return model.model_dump_json(exclude={"resize_output", "output_min_max", "threshold"})
