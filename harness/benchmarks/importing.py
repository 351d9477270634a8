"""Brings a public data set into the workspace, and tells it from a look-alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.benchmarks.authenticity import check_official, keep_whole_splits
from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.changing import (
    benchmarks_on,
    changing,
    check_new_name,
    check_shapes,
    check_truth_kept,
    record_sources,
)
from harness.core.errors import HarnessError, listed
from harness.core.log import warn
from harness.data.catalog import DatasetSpec, catalog, id_digest
from harness.data.index import CaseRecord, Index
from harness.data.layouts import Found, recognise, split_named_in
from harness.data.official import official_splits
from harness.data.photographs import store_images
from harness.data.truth import store_masks
from harness.files.encoding import Encoding
from harness.files.named_folders import sort_by_folder
from harness.files.sources import File, list_files


def import_dataset(
    dataset: str,
    paths: Sequence[Path],
    copy_name: str | None = None,
    stated: Encoding = Encoding(),
    replace: bool = False,
    as_given: bool = False,
) -> list[Benchmark]:
    """Imports whichever splits the paths hold, and returns the data set's benchmarks."""
    dataset = dataset.lower()
    spec = catalog().dataset(dataset)
    files = [file for path in paths for file in list_files(path, trusted=True)]
    if spec.frames:
        folders = by_dataset(files)
        files = folders.get(dataset) or folders.get(None, [])
    found = recognise(files, spec)
    if not (found.batches or found.diagnoses or found.lesions):
        example = (spec.mask_name or spec.image_name).format(id="<ID>")
        raise HarnessError(
            f"{listed(paths)} holds no file of {spec.title}, whose files are named like {example}. "
            "For data of your own, use `harness data add`."
        )
    return import_found(dataset, found, listed(paths), copy_name, stated, replace, as_given)


def by_dataset(files: Sequence[File]) -> dict[str | None, list[File]]:
    """Data sets of numbered frames can be told apart only by the folders that they lie in."""
    names = {name: [name, *spec.folders] for name, spec in catalog().benchmarks.items()}
    folders = sort_by_folder(files, {name: said for name, said in names.items() if len(said) > 1})
    found: dict[str | None, list[File]] = {None: folders[None]}
    for name, spec in catalog().benchmarks.items():
        # CVC-300 comes after ColonDB, and is needed only without it.
        if name in folders and spec.dataset not in found:
            found[spec.dataset] = folders[name]
    return found


def import_found(
    dataset: str,
    found: Found,
    source: str,
    copy_name: str | None = None,
    stated: Encoding = Encoding(),
    replace: bool = False,
    as_given: bool = False,
) -> list[Benchmark]:
    spec = catalog().dataset(dataset)
    name = check_new_name(copy_name) if copy_name else dataset
    with changing(name, dataset) as index:
        before = index.model_copy(deep=True)
        splits = _assign_splits(found, dataset, index)
        if not copy_name:
            keep_whole_splits(found, splits, dataset)
        _fill(index, found, splits, spec, stated, source, as_given)
        if not copy_name:
            check_official(index, dataset)
        elif not replace:
            check_truth_kept(before, index)
        check_shapes(index, exact=not copy_name, as_given=as_given)
        record_sources(index, [*found.masks.values(), *found.tables])
    benchmarks = benchmarks_on(name)
    if not benchmarks:
        warn(f"{name} has no benchmark yet: its splits need the masks of every one of its cases.")
    return benchmarks


def _assign_splits(found: Found, dataset: str, index: Index) -> dict[str, str]:
    """Each ID's split: by earlier imports, by the digest of its folder or table, or by its name."""
    spec = catalog().datasets[dataset]
    if spec.frames:
        splits = {i: split for split, ids in official_splits(dataset).items() for i in ids}
        if others := sorted({*found.images, *found.masks} - splits.keys(), key=int):
            raise HarnessError(
                f"{spec.title} has the frames 1 to {spec.frames}, and these files have others too "
                f"({listed(others, 3)}). They are renumbered, or of another data set. For such "
                "data, use `harness data add`."
            )
        return splits
    by_digest = {known.digest: split for split, known in spec.splits.items()}
    only = next(iter(spec.splits)) if len(spec.splits) == 1 else None
    splits = {case_id: case.split for case_id, case in index.cases.items()}
    for ids in found.batches.values():
        if split := only or by_digest.get(id_digest(ids)):
            splits |= dict.fromkeys(ids, split)
    for place, ids in found.batches.items():
        if split := split_named_in(place.parts):
            splits = dict.fromkeys(ids, split) | splits
    for place, ids in found.batches.items():
        if unplaced := sorted(ids - splits.keys()):
            raise HarnessError(
                f"{place} is not one whole split of the official {spec.title}, and nothing says "
                f"which split {listed(unplaced, 3)} belong to. Put them in folders named train, "
                "val or test and import with --as NAME, or import the label CSVs with them."
            )
    return splits


def _fill(
    index: Index,
    found: Found,
    splits: Mapping[str, str],
    spec: DatasetSpec,
    stated: Encoding,
    source: str,
    as_given: bool,
) -> None:
    def record(case_id: str) -> CaseRecord:
        if case_id not in index.cases:
            index.cases[case_id] = CaseRecord(split=splits[case_id], patient=spec.video_of(case_id))
        return index.cases[case_id]

    index.classes = spec.classes
    index.cluster = "video" if spec.videos else "patient"
    if found.masks:
        masks = store_masks(index, found.masks, stated, f"The ground truth in {source}", as_given)
        for case_id, mask in masks.items():
            record(case_id).mask = mask
    for case_id, image in store_images(index, found.images).items():
        record(case_id).image = image
    for case_id, labels in found.labels.items():
        positive = next((name for name in spec.classes if labels[name]), "otherwise")
        record(case_id).labels = labels
        record(case_id).groups = {"diagnosis": spec.diagnoses.get(positive, positive)}
    if (found.diagnoses or found.lesions) and index.cases.keys().isdisjoint(
        [*found.diagnoses, *found.lesions]
    ):
        raise HarnessError("Import the table of diagnoses or lesions with the truth, or after it.")
    for case_id in found.lesions.keys() & index.cases.keys():
        record(case_id).patient = found.lesions[case_id]
    for case_id in found.diagnoses.keys() & index.cases.keys():
        record(case_id).groups = {"diagnosis": found.diagnoses[case_id]}
