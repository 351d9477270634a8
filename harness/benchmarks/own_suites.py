"""Makes a suite of the user's choice of benchmarks."""

import json
import re
from collections.abc import Sequence
from typing import Any

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.benchmarks.changing import NAME
from harness.benchmarks.image_sets import (
    KnownImage,
    copies_among,
    images_named,
    patient_namesakes,
    public_images,
)
from harness.benchmarks.suites import Suite, all_suites, suite_path
from harness.core.errors import HarnessError
from harness.core.log import note, warn
from harness.core.text import joined
from harness.core.workspace import write_atomically
from harness.data.catalog import SuiteSpec
from harness.data.official import official_ids


def add_suite(
    name: str, train: Sequence[str], tests: Sequence[str], metric: str | None, replace: bool
) -> Suite:
    name = name.lower()
    if not re.fullmatch(NAME, name):
        raise HarnessError(f"'{name}' cannot name a suite. Use letters, digits, '-' and '_'.")
    before = all_suites().get(name)
    if name in all_benchmarks() or (before and before.built_in):
        raise HarnessError(f"There is already a benchmark or suite '{name}'. Choose another name.")
    trained, tested = (
        [open_benchmark(each) for each in dict.fromkeys(n.lower().removesuffix(end) for n in names)]
        for names, end in ((train, "/train"), (tests, "/test"))
    )
    if len(tested) < 2:
        raise HarnessError("A suite needs two or more test sets. Give --test for each.")
    for each in trained:
        each.check_has("train")
    first, *others = [*tested, *trained]
    if odd := next((each for each in others if each.task != first.task), None):
        raise HarnessError(
            f"{first.name} and {odd.name} differ in their task or classes, so their scores have no "
            "mean. Make a suite for each."
        )
    spec = SuiteSpec(
        train=[each.name for each in trained],
        tests=[each.name for each in tested],
        ranked_by=first.task.metric(metric or first.spec.ranked_by).key,
        **_independence(tested),
    )
    if before and before.spec != spec and not replace:
        raise HarnessError(f"The suite '{name}' exists, with other members. Give --replace.")
    _save(name, spec)
    return all_suites()[name]


def refresh_suites(changed: Sequence[Benchmark]) -> None:
    """Which test sets share images is found again whenever their data changes."""
    for name, suite in all_suites().items():
        tests = suite.spec.tests
        is_affected = not suite.built_in and any(each.name in tests for each in changed)
        if is_affected and suite.benchmarks.keys() >= {*tests}:
            spec = suite.spec.model_copy(update=_independence(suite.every_member("test")))
            if spec != suite.spec:
                _save(name, spec)
                note(f"The mean of the suite {name} is now over {joined(spec.ranked_on)}.")


def _save(name: str, spec: SuiteSpec) -> None:
    # Lists of names are spelt alike in JSON and TOML.
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in spec.model_dump().items())
    write_atomically(suite_path(name), "".join(lines).encode())


def _independence(tests: Sequence[Benchmark]) -> dict[str, Any]:
    repeats = _repeats(tests)
    return {"repeats": repeats, "ranked_on": [b.name for b in tests if b.name not in repeats]}


def _repeats(tests: Sequence[Benchmark]) -> list[str]:
    """Those that share an image or a patient with an earlier one, and so are no second test."""
    earlier: list[KnownImage] = []
    repeats = []
    for benchmark in tests:
        ids = official_ids(item := f"{benchmark.name}/test")
        images = public_images(ids) if ids else images_named(item) or []
        marks = {mark for image in earlier for mark in [*image.marks, image.kin] if mark}
        shared = any(marks & {*image.marks, image.kin} for image in images)
        if shared or copies_among(images, earlier):
            repeats.append(benchmark.name)
            continue
        if patients := patient_namesakes(images, earlier):
            warn(
                f"{benchmark.name} and an earlier test set both have a patient {patients[0]}. They "
                "count as two people. If they are one, make both sets one data set."
            )
        earlier += images
    return repeats
