"""Brings a public data set into the workspace, and tells it from a look-alike."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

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
from harness.data.catalog import DatasetSpec, catalog, fingerprint, id_digest
from harness.data.index import CaseRecord, Index, StoredFile
from harness.data.layouts import Found, recognise, split_named_in
from harness.data.photographs import store_images
from harness.data.truth import store_masks
from harness.files.encoding import Encoding
from harness.files.sources import list_files


class _NotOfficial(HarnessError):
    def __init__(self, dataset: str, reason: str) -> None:
        super().__init__(
            f"This is not the official {dataset}: {reason}. Import the publisher's files, or "
            f"keep this copy as a benchmark of its own with --as NAME (say, --as {dataset}-copy)."
        )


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
    name = check_new_name(copy_name) if copy_name else dataset
    lists = [
        b.test_digest for b in catalog().benchmarks.values() if b.dataset == dataset and b.test_list
    ]
    files = [file for path in paths for file in list_files(path, trusted=True)]
    found = recognise(files, spec, lists[0] if lists else None)
    if not (found.batches or found.diagnoses or found.lesions or found.test_list):
        example = (spec.mask_name or spec.image_name).format(id="<ID>")
        raise HarnessError(
            f"{listed(paths)} holds no file of {spec.title}, whose files are named like {example}. "
            "For data of your own, use `harness data add`."
        )
    with changing(name, dataset) as index:
        before = index.model_copy(deep=True)
        splits = _assign_splits(found, spec, index)
        if not copy_name:
            _keep_whole_splits(found, splits, spec, dataset)
        _fill(index, found, splits, spec, stated, listed(paths), as_given)
        if not copy_name:
            _check_official(index, spec, dataset)
        elif not replace:
            check_truth_kept(before, index)
        check_shapes(index, exact=not copy_name, as_given=as_given)
        record_sources(index, [*found.masks.values(), *found.tables])
    benchmarks = benchmarks_on(name)
    if not benchmarks:
        warn(f"{name} has no benchmark yet: its splits need the masks of every one of its cases.")
    return benchmarks


def _assign_splits(found: Found, spec: DatasetSpec, index: Index) -> dict[str, str]:
    """Each ID's split: by earlier imports, by the digest of its folder or table, or by its name."""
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


def _keep_whole_splits(
    found: Found, splits: Mapping[str, str], spec: DatasetSpec, dataset: str
) -> None:
    """Drops the parts of which some files are missing, since a score needs every case."""
    partial = []
    parts: dict[str, dict] = {"masks": found.masks, "images": found.images, "labels": found.labels}
    for part, items in parts.items():
        for split in sorted({splits[case_id] for case_id in items}):
            ids, known = [i for i in items if splits[i] == split], spec.splits.get(split)
            what = part if split == "all" else f"{split} {part}"
            if known and known.matches(ids):
                continue
            if not known or len(ids) >= known.size:
                raise _NotOfficial(dataset, f"its {len(ids):,} {what} have other IDs")
            partial.append(f"only {len(ids):,} of the {known.size:,} {what} are there")
            for case_id in ids:
                del items[case_id]
    if partial and not any(parts.values()):
        raise _NotOfficial(dataset, "; ".join(partial))
    for reason in partial:
        warn(f"Left out, since {reason}. To use a part, import it with --as NAME.")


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
        return index.cases.setdefault(case_id, CaseRecord(split=splits[case_id]))

    index.classes = spec.classes
    index.test_list = found.test_list or index.test_list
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


def _check_official(index: Index, spec: DatasetSpec, dataset: str) -> None:
    for split, known in spec.splits.items():
        cases = {case_id: index.cases[case_id] for case_id in index.ids(split)}
        masks = {case_id: case.mask for case_id, case in cases.items() if case.mask}
        images = [case.image for case in cases.values() if case.image]
        which = "its" if split == "all" else f"its {split}"
        parts: dict[str, Sequence[StoredFile]] = {"masks": list(masks.values()), "images": images}
        for part, stored in parts.items():
            if spec.sizes_vary and len(shapes := {file.shape for file in stored}) == 1:
                height, width = shapes.pop()
                raise _NotOfficial(
                    dataset, f"{which} {part} were all resized to {width} × {height}"
                )
        pixels = sum(math.prod(mask.shape) for mask in masks.values())
        if masks and known.mask_pixels not in (None, pixels):
            reason = (
                f"{which} masks have {pixels:,} pixels, not {known.mask_pixels:,}, so some were "
                "resized"
            )
            raise _NotOfficial(dataset, reason)
        truth = fingerprint({case_id: mask.truth for case_id, mask in masks.items()})
        if masks and known.fingerprint not in (None, truth):
            raise _NotOfficial(dataset, f"{which} masks have the right sizes but other contents")
        labels = [case.labels for case in cases.values() if case.labels]
        for name, expected in known.positives.items():
            if labels and (count := sum(values[name] for values in labels)) != expected:
                raise _NotOfficial(dataset, f"{which} labels have {count} {name}, not {expected}")
