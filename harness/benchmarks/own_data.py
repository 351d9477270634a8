"""Makes a benchmark from the user's own images, masks and labels."""

import re
from collections import Counter
from collections.abc import Sequence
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
from harness.core.errors import HarnessError, counted, listed, unknown
from harness.core.log import note
from harness.core.workspace import home
from harness.data.index import CaseRecord, Index, Orientation, OwnBenchmark, is_our_copy
from harness.data.layouts import MASK_WORDS
from harness.data.metadata import check_splits, describe, split_by_folders, split_by_shares
from harness.data.photographs import orient_images, store_images
from harness.data.truth import store_masks
from harness.files.encoding import Encoding
from harness.files.images import SUFFIXES
from harness.files.matching import IdFinder, fold, words
from harness.files.patterns import match_files, named_by
from harness.files.sheets import read_sheet
from harness.files.sources import File, list_files, single_file
from harness.tasks.registry import tasks_on

_MASK_SUFFIX = re.compile(rf"[_\-. ](?:{'|'.join(MASK_WORDS)})$", re.IGNORECASE)
_MASK_PREFIX = re.compile(r"^(?:mask|gt|seg|label)[_\-. ]", re.IGNORECASE)


def add_dataset(
    name: str,
    *,
    images: Path | None = None,
    masks: Path | None = None,
    labels: Path | None = None,
    metadata: Path | None = None,
    classes: Sequence[str] = (),
    groups: Sequence[str] = (),
    patient: str | None = None,
    shares: str | None = None,
    metric: str | None = None,
    stated: Encoding = Encoding(),
    names: str | None = None,
    orientation: Orientation | None = None,
    as_given: bool = False,
    replace: bool = False,
) -> list[Benchmark]:
    """Copies the data into the workspace, and returns its one or two benchmarks."""
    name = check_new_name(name)
    if not masks and not labels:
        raise HarnessError("A benchmark needs ground truth: give --masks DIR or --labels CSV.")
    image_files, mask_files = _pictures(images), _pictures(masks)
    if images and masks and images.resolve() == masks.resolve():
        worded = [f for f in mask_files if MASK_WORDS & {*words("/".join(f.name.parts[1:]))}]
        mask_files = [file for _, file in named_by(names, mask_files)] if names else worded
        taken = {file.name for file in mask_files}
        image_files = [file for file in image_files if file.name not in taken]
    ids = _find_ids(image_files, named_by(names, mask_files), labels, bool(names))
    mask_of = _paired(mask_files, ids, masks, names)
    image_of = _paired(image_files, ids, images)
    if not masks and labels and images:
        ids = _labelled(ids, labels)

    with changing(name, None) as index:
        before = index.model_copy(deep=True)
        index.cases = {case_id: CaseRecord(split="test") for case_id in ids}
        split_by_folders(index, mask_of or image_of)
        describe(index, labels, metadata, classes, groups, patient)
        if shares:
            split_by_shares(index, shares)
        check_splits(index)
        stored = store_masks(index, mask_of, stated, masks, as_given) if masks else {}
        for case_id, mask in stored.items():
            index.cases[case_id].mask = mask
        wanted = {case_id: image_of[case_id] for case_id in ids if image_of}
        for case_id, image in store_images(index, wanted).items():
            index.cases[case_id].image = image
        index.own_benchmarks = _specs(index, metric)
        index.orientation = orientation or index.orientation
        orient_images(index)
        check_shapes(index, exact=False, as_given=as_given)
        if not replace:
            check_truth_kept(before, index)
        index.sources = {}
        record_sources(index, [*mask_of.values(), *([single_file(labels)] if labels else [])])
    masks_found = [case.mask for case in index.cases.values() if case.mask]
    if empty := sum(not mask.area for mask in masks_found):
        note(f"{empty:,} of the {len(masks_found):,} masks are empty.")
    return benchmarks_on(name)


def _pictures(path: Path | None) -> list[File]:
    files = [f for f in list_files(path, trusted=True) if f.suffix in SUFFIXES] if path else []
    if path and path.resolve().is_relative_to(home()):  # our copies may lie beside the originals
        files = [file for file in files if not is_our_copy(file.location)] or files
    if path and not files:
        raise HarnessError(f"{path} holds no images ({listed(sorted(SUFFIXES), 20)}).")
    return files


def _find_ids(
    images: list[File], masks: list[tuple[str, File]], labels: Path | None, patterned: bool
) -> list[str]:
    """The images' names; failing that the masks', less `_mask` and the like; or the labels'."""
    stems = [file.name.stem for file in images]
    finder = IdFinder(stems)
    mask_ids = [name for name, _ in masks]
    if not patterned:
        mask_ids = _without_affix([file.name.stem for _, file in masks])
    if stems and (
        any(finder.find(name) for name, _ in masks) or not any(map(IdFinder(mask_ids).find, stems))
    ):
        ids = stems
    elif masks:
        ids = mask_ids
    elif patterned and not labels:
        raise HarnessError("No mask has a name that fits --names. Write it like 'p{id}'.")
    else:
        assert labels
        table = read_sheet(single_file(labels))
        if blank := [row for row in table.rows if not row.id]:
            raise HarnessError(
                f"{labels}, {listed(blank)}: the ID is empty. Fill or delete the row."
            )
        ids = [_stem(row.id) for row in table.rows]
    if twice := [key for key, count in Counter(map(fold, ids)).items() if count > 1]:
        raise HarnessError(
            f"Every case needs a name of its own, in any letter case; duplicates: {listed(twice)}."
        )
    if unusable := [i for i in ids if not i.isprintable() or not 0 < len(i.encode()) <= 200]:
        raise HarnessError(f"IDs must be printable and at most 200 bytes: {unusable[0]!r:.80}.")
    return sorted(ids)


def _without_affix(stems: list[str]) -> list[str]:
    for affix in (_MASK_SUFFIX, _MASK_PREFIX):
        if all(map(affix.search, stems)):
            return [affix.sub("", stem) for stem in stems]
    return stems


def _stem(cell: str) -> str:
    name = re.split(r"[/\\]", cell)[-1]
    stem, dot, suffix = name.rpartition(".")
    whole_number = stem.isdigit() and suffix == "0"  # pandas writes the ID 12 as 12.0
    return stem if whole_number or dot + suffix.lower() in SUFFIXES else name


def _paired(
    files: list[File], ids: list[str], source: Path | None, pattern: str | None = None
) -> dict[str, File]:
    if not files:
        return {}
    found, extra = match_files(files, ids, source, pattern)
    if extra:
        advice = "Every mask needs its image."
        raise HarnessError(f"{source} has files without a partner: {listed(extra)}. {advice}")
    return dict(zip(ids, found, strict=True))


def _labelled(ids: list[str], labels: Path) -> list[str]:
    """The images that the table labels: it, and not the folder, defines a diagnosis benchmark."""
    finder = IdFinder(ids)
    table = read_sheet(single_file(labels), lambda cell: bool(finder.find(cell)))
    if lost := [f"{row.id or 'no ID'} ({row})" for row in table.rows if not finder.find(row.id)]:
        raise HarnessError(
            f"{labels} has rows without an image: {listed(lost)}. Add or delete them."
        )
    kept = sorted({case_id for row in table.rows for case_id in finder.find(row.id)})
    if len(kept) < len(ids):
        note(f"Left out {counted(len(ids) - len(kept), 'image')} that {labels} does not list.")
    return kept


def _specs(index: Index, metric: str | None) -> dict[str, OwnBenchmark]:
    first, *others = tasks_on(index)
    tasks = {index.name: first} | {f"{index.name}-diagnosis": task for task in others}
    metric = metric and metric.lower()
    if metric and not any(metric in task.metrics for task in tasks.values()):
        raise unknown("metric", metric, (key for task in tasks.values() for key in task.metrics))
    return {
        name: OwnBenchmark(
            task=task.key,
            ranked_by=metric if metric and metric in task.metrics else task.ranked_by,
        )
        for name, task in tasks.items()
    }
