"""Which benchmarks a submission is scored on, when the command does not say."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.benchmarks.benchmark import Benchmark, all_benchmarks, open_benchmark
from harness.core.errors import HarnessError, listed
from harness.core.log import note
from harness.evaluation.options import Options
from harness.evaluation.weights import choose_weights
from harness.files.matching import IdFinder
from harness.files.prediction_files import Layout, PredictionFiles
from harness.runner.reach import check_reach
from harness.submission.loading import Submission


def choose_benchmarks(submission: Submission, options: Options) -> list[Benchmark]:
    if options.benchmarks:
        return [open_benchmark(name) for name in dict.fromkeys(map(str.lower, options.benchmarks))]
    manifest, split = submission.manifest, options.split
    images = bool(manifest.model)
    named = [open_benchmark(name) for name in dict.fromkeys(manifest.benchmarks)]
    if ready := [b for b in named if b.is_ready(split, images)]:
        trained = [b for b in ready if manifest.model and choose_weights(submission, b, options)]
        if trained and (others := [b.name for b in ready if b not in trained]):
            note(f"{manifest.name} is not trained on {listed(others)}; leaving that out.")
        return trained or ready
    on_disk = [b for b in all_benchmarks().values() if b.is_ready(split, images)]
    wanted = "".join(f"\n  {b.name} is not ready: {b.how_to_get(split, images)}" for b in named)
    if manifest.model:
        fitting = [b.name for b in on_disk if b.task.takes(manifest.model)]
        raise HarnessError(
            f"Choose a benchmark for {manifest.name} with -b. Ready here: "
            f"{listed(fitting, 40) or 'none; try -b demo'}.{wanted}"
        )
    files = prediction_files(submission)[0]
    sizes = {b.name: len(b.cases(split)) for b in on_disk}
    found = {b.name: _ids_found(files, b, split) for b in on_disk}
    if len(matching := [b for b in on_disk if found[b.name] == sizes[b.name]]) == 1:
        return matching
    counts = "".join(f"\n  {name}: {found[name]:,} of {size:,} IDs" for name, size in sizes.items())
    raise HarnessError(
        f"{files.path} has every {split} ID of "
        f"{'several benchmarks' if matching else 'no benchmark'} on disk. Choose one with -b, "
        f"which also lists missing IDs, or see `harness data list`.{counts}{wanted}"
    )


def _ids_found(files: PredictionFiles, benchmark: Benchmark, split: str) -> int:
    ids = [case.id for case in benchmark.cases(split)]
    finder = IdFinder(ids)
    return len({i for name in benchmark.task.names_in(files, ids) for i in finder.find(name)})


def prediction_files(submission: Submission) -> list[PredictionFiles]:
    manifest = submission.manifest
    paths = [submission.path(name) for name in manifest.predictions]
    if not submission.bare:
        check_reach(paths)
        _refuse_links_out(submission, paths)
    elif paths[0].is_symlink():
        check_reach(paths)
    id_list = submission.path(manifest.ids) if manifest.ids else None
    if id_list and not submission.bare:
        check_reach([id_list])
    layout = Layout(manifest.names, id_list, manifest.rle, manifest.as_given)
    return [PredictionFiles(path, manifest.encoding, layout) for path in paths]


def _refuse_links_out(submission: Submission, paths: Sequence[Path]) -> None:
    for path in paths:
        inside = Path(os.path.realpath(path)).is_relative_to(submission.folder.resolve())
        if path.is_relative_to(submission.folder) and not inside:
            raise HarnessError(
                f"{path} is a link to something outside {submission.folder}, which a submission "
                "may not use. Copy the files in its place."
            )
