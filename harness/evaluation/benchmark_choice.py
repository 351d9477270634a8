"""Which benchmarks a submission is scored on."""

from dataclasses import dataclass, replace

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.benchmarks.suites import Suite, all_suites, find_suite
from harness.core.errors import HarnessError, listed
from harness.core.log import note
from harness.evaluation.options import Options
from harness.evaluation.submitted_files import (
    by_member,
    ids_found,
    part_for_member,
    prediction_files,
)
from harness.evaluation.weights import choose_weights
from harness.submission.loading import Submission


@dataclass(frozen=True)
class Target:
    """One benchmark, or those of a suite's test sets that can be scored."""

    benchmarks: list[Benchmark]
    options: Options
    left_out: str = ""
    """A sentence on the suite's other test sets."""


def choose_targets(submission: Submission, options: Options) -> list[Target]:
    if options.benchmarks:
        names = dict.fromkeys(map(str.lower, options.benchmarks))
        return [target_named(name, submission, options) for name in names]
    manifest, split = submission.manifest, options.split
    images = bool(manifest.model)
    named = {name: _members(name, split) for name in manifest.benchmarks}
    if ready := [name for name in named if any(b.is_ready(split, images) for b in named[name])]:
        targets = {name: target_named(name, submission, options) for name in ready}
        trained = [name for name in ready if images and _is_trained(submission, targets[name])]
        if trained and (others := [name for name in ready if name not in trained]):
            note(f"{manifest.name} is not trained on {listed(others)}; leaving that out.")
        return [targets[name] for name in trained or ready]
    wanted = "".join(
        f"\n  {b.name} is not ready: {b.how_to_get(split, images)}"
        for members in named.values()
        for b in members
    )
    if manifest.model:
        on_disk = (b for b in all_benchmarks().values() if b.is_ready(split, images))
        fitting = [b.name for b in on_disk if b.task.takes(manifest.model)]
        raise HarnessError(
            f"Choose a benchmark for {manifest.name} with -b. Ready here: "
            f"{listed(fitting, 40) or 'none; try -b demo'}.{wanted}"
        )
    return [target_named(_fitting_files(submission, split, wanted), submission, options)]


def target_named(name: str, submission: Submission, options: Options) -> Target:
    if not (suite := find_suite(name)):
        return Target([open_benchmark(name)], options)
    split = options.split
    reasons = {m: _why_left_out(m, suite, submission, split) for m in suite.members(split)}
    left_out = "; ".join(f"{member} ({why})" for member, why in reasons.items() if why)
    if all(reasons.values()):
        raise HarnessError(f"No {split} set of {name} can be scored: {left_out or 'it has none'}.")
    members = [suite.benchmarks[member] for member, why in reasons.items() if not why]
    said = left_out and f"Left out of {suite.name}: {left_out}."
    return Target(members, replace(options, suite=suite.name), said)


def _why_left_out(member: str, suite: Suite, submission: Submission, split: str) -> str:
    if member not in suite.benchmarks:
        return suite.why_absent(member)
    benchmark, images = open_benchmark(member), bool(submission.manifest.model)
    if not benchmark.is_ready(split, images):
        return f"not on disk; run: {benchmark.how_to_get(split, images)}"
    for files in () if images else prediction_files(submission):
        named = member in by_member(files, suite)
        if named or part_for_member(files, benchmark, suite, split):
            return ""
    return "" if images else f"no folder is named {[*benchmark.spec.folders, member][0]}"


def _members(name: str, split: str) -> list[Benchmark]:
    if suite := find_suite(name):
        return [suite.benchmarks[each] for each in suite.members(split) if each in suite.benchmarks]
    return [open_benchmark(name)]


def _is_trained(submission: Submission, target: Target) -> bool:
    return bool(choose_weights(submission, target.benchmarks[0], target.options))


def _fitting_files(submission: Submission, split: str, wanted: str) -> str:
    """The one suite that the folders are named for, or the one benchmark that has their IDs."""
    files = prediction_files(submission)[0]
    suites = [s.name for s in all_suites().values() if len(by_member(files, s).keys() - {None}) > 1]
    if len(suites) == 1:
        return suites[0]
    on_disk = [b for b in all_benchmarks().values() if b.is_ready(split)]
    sizes = {b.name: len(b.cases(split)) for b in on_disk}
    found = {b.name: ids_found(files, b, split) for b in on_disk}
    if len(matching := [name for name in sizes if found[name] == sizes[name]]) == 1:
        return matching[0]
    counts = "".join(f"\n  {name}: {found[name]:,} of {size:,} IDs" for name, size in sizes.items())
    raise HarnessError(
        f"{files.path} has every {split} ID of "
        f"{'several benchmarks' if matching else 'no benchmark'} on disk. Choose one with -b, "
        f"which also lists missing IDs, or see `harness data list`.{counts}{wanted}"
    )
