"""Stops a network whose inputs are not normalised as in its training, which nothing else shows.

The usual normalisations are tried on a few training images. Test images are never used, since
choosing by them would be tuning on the test set.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from harness.benchmarks.benchmark import Benchmark, all_benchmarks
from harness.benchmarks.suites import all_suites, benchmarks_in
from harness.core.cache import cached
from harness.core.errors import HarnessError
from harness.core.splits import folds_of
from harness.data.case import Case
from harness.evaluation.from_model import Runner, raw_outputs
from harness.submission.manifest import Model
from harness.tasks.task import Task

Keys = dict[str, Any]

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
SCALES: list[Keys] = [
    _IMAGENET,
    {"mean": (0, 0, 0), "std": (1, 1, 1)},
    {"mean": (0.5, 0.5, 0.5), "std": (0.5, 0.5, 0.5)},
    {"mean": (0, 0, 0), "std": (0.00392157, 0.00392157, 0.00392157)},  # pixels up to 255
    _IMAGENET | {"std": (58.395, 57.12, 57.375)},  # divided by 255 once more
]
USUAL = [scale | {"channels": order} for order in ("rgb", "bgr") for scale in SCALES]
_AS_BGR = {"channels": "bgr", "mean": _IMAGENET["mean"][::-1]}
USUAL += [_AS_BGR | {"std": std} for std in (_IMAGENET["std"][::-1], SCALES[3]["std"])]
_STANDARD_ERRORS = 3
_MARGIN_IF_UNSTATED, _MARGIN_IF_STATED = 0.05, 0.15  # a weak model may prefer a wrong one a little
_ROUNDS = ((4, -0.5, len(USUAL)), (12, 0.5, 1), (40, 1, 1))
"""After so many images: the share of the margin that keeps a rival in, and how many may stay."""
_NEW_LINE = "\n  "


def check_normalisation(
    model: Model,
    runner: Runner,
    benchmark: Benchmark,
    split: str,
    trained_on: Sequence[str],
    content: str,
) -> None:
    """`content` is a hash of the model's weights and code, by which the finding is remembered."""
    if model.predict or model.preprocess:  # its own code makes the input
        return
    if not (cases := _training_cases(benchmark, split, trained_on)):
        if not model.states_normalisation:
            raise HarnessError(
                f"{model.label} does not say how its inputs were normalised in training, and no "
                "training images are here to find that out. Give both `mean` and `std`. For "
                f"ImageNet's, that is {spelt(_IMAGENET)}; for none, {spelt(SCALES[1])}."
            )
        return
    key = (
        content,
        model.model_dump(mode="json", exclude_unset=True),
        [case.image_hash for case in cases],
    )
    finding = cached("normalisation", key, lambda: _finding(model, runner, benchmark.task, cases))
    if finding:
        raise HarnessError(finding.decode())


def spelt(keys: Keys, separator: str = ", ") -> str:
    """As a manifest has them. JSON spells these values as TOML does."""
    return separator.join(f"{key} = {json.dumps(value)}" for key, value in keys.items())


def _finding(model: Model, runner: Runner, task: Task, cases: list[Case]) -> bytes:
    def closeness(keys: Keys, some: list[Case]) -> list[float]:
        trial = model.changed(**keys)
        found = {
            id(case): task.closeness(task.from_output(np.nan_to_num(output), case, trial), case)
            for output, case in (raw_outputs(trial, runner, some) if some else ())
        }
        return [found[id(case)] for case in some]

    margin = _MARGIN_IF_STATED if model.states_normalisation else _MARGIN_IF_UNSTATED
    declared: list[float] = []
    rivals: list[tuple[Keys, list[float]]] = [
        (k, []) for k in USUAL if model.changed(**k).model_dump() != model.model_dump()
    ]
    for count, share, places in _ROUNDS:
        fresh = cases[len(declared) : count]
        declared += closeness({}, fresh)
        if np.mean(declared) > 1 - margin:
            return b""
        rivals = [(keys, own + closeness(keys, fresh)) for keys, own in rivals]
        rivals.sort(key=lambda rival: -np.mean(rival[1]))
        rivals = [r for r in rivals[:places] if np.mean(r[1]) - np.mean(declared) > share * margin]
        if not rivals:
            return b""
    [(keys, better)] = rivals
    gains = np.subtract(better, declared)
    if len(gains) < 4 or gains.mean() < _STANDARD_ERRORS * gains.std(ddof=1) / len(gains) ** 0.5:
        return b""
    return (
        f"{model.label} seems to have been trained with another normalisation. On {len(gains)} "
        f"training images, it scores {100 * np.mean(declared):.1f} % as declared, and "
        f"{100 * np.mean(better):.1f} % with:\n  {spelt(keys, _NEW_LINE)}\n"
        "Look up what its training used, and write that under [model]. If the manifest is right as "
        "it is, insist with --as-given."
    ).encode()


def _training_cases(benchmark: Benchmark, split: str, trained_on: Sequence[str]) -> list[Case]:
    """Of the data that it was trained on, or else of the benchmark or of its suite."""
    known = all_benchmarks()
    names = [name for item in trained_on for name in benchmarks_in(item.partition("/")[0])]
    names.append(benchmark.name)
    for suite in all_suites().values():
        names += (
            suite.spec.train if {benchmark.name, benchmark.original} & {*suite.spec.tests} else []
        )
    tested = set()
    with suppress(HarnessError):
        tested = {c.image_hash for c in benchmark.cases(split if folds_of(split) else "test")}
    for name in names:
        for source in (b for b in known.values() if name in (b.name, b.original)):
            for part in ("train", "val") if source.task == benchmark.task else ():
                usable = source.cases(part) if source.is_ready(part, images=True) else []
                if usable := [case for case in usable if case.image_hash not in tested]:
                    return _balanced(usable, source.task)[: _ROUNDS[-1][0]]
    return []


def _balanced(cases: list[Case], task: Task) -> list[Case]:
    """Each diagnosis in turn, or a model that always names the commonest would look good."""
    alike = defaultdict(list)
    for case in sorted(cases, key=lambda case: str(case.image_hash)):
        alike[str(task.truth(case.record))].append(case)
    return list(filter(None, chain.from_iterable(zip_longest(*alike.values()))))
