"""A submission's prediction files, and which of them are for which test set or fold."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.suites import Suite
from harness.core.errors import HarnessError, listed
from harness.core.splits import Fold
from harness.data.catalog import catalog
from harness.files.matching import IdFinder
from harness.files.named_folders import sort_by_folder
from harness.files.prediction_files import Layout, PredictionFiles
from harness.files.sources import File
from harness.runner.reach import check_reach
from harness.submission.loading import Submission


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


def ids_found(files: PredictionFiles, benchmark: Benchmark, split: str) -> int:
    return len(_ids_in(files, benchmark, split))


def _ids_in(files: PredictionFiles, benchmark: Benchmark, split: str) -> set[str]:
    ids = [case.id for case in benchmark.cases(split)]
    finder = IdFinder(ids)
    return {i for name in benchmark.task.names_in(files, ids) for i in finder.find(name)}


def by_member(files: PredictionFiles, suite: Suite) -> dict[str | None, list[File]]:
    names = {name: [name, *each.spec.folders] for name, each in suite.benchmarks.items()}
    return sort_by_folder(files.files, names)


def part_for_member(
    files: PredictionFiles, benchmark: Benchmark, suite: Suite, split: str
) -> PredictionFiles | None:
    """Its own folder or, where its IDs are public and so need none, the files of no other's."""
    folders = by_member(files, suite)
    if own := folders.get(benchmark.name):
        return _checked(_narrowed(files, own), benchmark)
    if benchmark.about.id_pattern and ids_found(
        rest := files.narrowed(folders[None]), benchmark, split
    ):
        return rest
    return None


def part_for_benchmark(files: PredictionFiles, benchmark: Benchmark) -> PredictionFiles:
    """`1.png` is a frame of several data sets, so a folder named for another is not read."""
    if not benchmark.about.frames or files.layout.as_given:
        return files
    specs = {name: spec for name, spec in catalog().benchmarks.items() if spec.folders}
    folders = sort_by_folder(files.files, {n: [n, *spec.folders] for n, spec in specs.items()})
    alike = [name for name, spec in specs.items() if spec.dataset == benchmark.spec.dataset]
    for name in [benchmark.original, *alike, None]:
        if own := folders.get(name):
            return _checked(_narrowed(files, own), benchmark)
    raise HarnessError(
        f"{files.path} is named for {listed(folders)}, and not for {benchmark.name}, whose frames "
        "have the same numbers. Choose that benchmark or, if the name misleads, give --as-given."
    )


def part_for_fold(files: PredictionFiles, benchmark: Benchmark, fold: Fold) -> PredictionFiles:
    """The folders or tables are taken in the order of the numbers in their names."""
    found = files.pictures or files.tables
    root = PurePosixPath(os.path.commonpath([file.name.parent for file in found]))
    parts = defaultdict(list)
    for file in found:
        if file.name.parent != root or not files.pictures:
            parts[file.name.relative_to(root).parts[0]].append(file)
    numbered = {tuple(map(int, re.findall(r"\d{1,9}", name))): name for name in parts}
    if len(parts) != fold.of or len(numbered) != fold.of:
        raise HarnessError(
            f"{files.path} needs a folder or table for each of the {fold.of} folds, named like "
            f"fold-1, and has {listed(sorted(parts)) or 'none'}. `harness data split` with --folds "
            f"{fold.of} lists the folds."
        )
    own = _narrowed(files, parts[numbered[sorted(numbered)[fold.number - 1]]])
    others = (case.id for case in benchmark.fold_cases(fold)[0])
    if not files.layout.as_given and (strays := _ids_in(own, benchmark, fold.split) & {*others}):
        raise HarnessError(
            f"{own.path} has predictions for cases of other folds, such as {min(strays)}. If its "
            "model was trained on folds of your own, it has seen cases that it would be scored on: "
            f"train on those that `harness data split` lists with --folds {fold.of}. If it was "
            "trained on those, give --as-given."
        )
    return own


def _narrowed(files: PredictionFiles, own: Sequence[File]) -> PredictionFiles:
    place = PurePosixPath(os.path.commonpath([file.name for file in own]))
    return files.narrowed(own, files.path.joinpath(*place.parts[1:]))


def _checked(files: PredictionFiles, benchmark: Benchmark) -> PredictionFiles:
    """A larger data set has a file for each of a smaller one's numbers, and others."""
    frames = benchmark.about.frames
    names = (PurePosixPath(name).stem for name, _ in files.named_pictures() if frames)
    beyond = sorted(int(name) for name in names if name.isdecimal() and int(name) > frames)
    if beyond and not files.layout.as_given:
        raise HarnessError(
            f"{files.path} has frames up to {beyond[-1]}, and {benchmark.about.title} has only "
            f"{frames}, so they are of another data set. Choose that one, or give --as-given."
        )
    return files
