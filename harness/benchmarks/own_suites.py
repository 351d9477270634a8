"""Makes a suite of the user's choice of benchmarks."""

import json
import re
from collections.abc import Sequence

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.benchmarks.changing import NAME
from harness.benchmarks.image_sets import KnownImage, copies_among, images_named, public_images
from harness.benchmarks.suites import Suite, all_suites, suite_path
from harness.core.errors import HarnessError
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
    repeats = _repeats(tested)
    spec = SuiteSpec(
        train=[each.name for each in trained],
        tests=[each.name for each in tested],
        repeats=repeats,
        ranked_on=[each.name for each in tested if each.name not in repeats],
        ranked_by=first.task.metric(metric or first.spec.ranked_by).key,
    )
    if before and before.spec != spec and not replace:
        raise HarnessError(f"The suite '{name}' exists, with other members. Give --replace.")
    # Lists of names are spelt alike in JSON and TOML.
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in spec.model_dump().items())
    write_atomically(suite_path(name), "".join(lines).encode())
    return all_suites()[name]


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
        else:
            earlier += images
    return repeats
