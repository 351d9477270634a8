"""Tells a public data set from a look-alike, and its whole splits from parts of them."""

import math
from collections.abc import Collection, Mapping, Sequence

from harness.core.errors import HarnessError
from harness.core.log import note, warn
from harness.core.parallel import ordered_map
from harness.data.case import Case
from harness.data.catalog import catalog, fingerprint
from harness.data.close_copies import has_sketches, is_close_copy, sketch
from harness.data.index import Index, StoredFile
from harness.data.layouts import Found
from harness.data.official import official_splits


class _NotOfficial(HarnessError):
    def __init__(self, dataset: str, reason: str) -> None:
        super().__init__(
            f"This is not the official {dataset}: {reason}. Import the publisher's files, or "
            f"keep this copy as a benchmark of its own with --as NAME (say, --as {dataset}-copy)."
        )


def keep_whole_splits(found: Found, splits: Mapping[str, str], dataset: str) -> None:
    """Drops the parts of which some files are missing, since a score needs every case."""
    spec, partial = catalog().datasets[dataset], []
    parts: dict[str, dict] = {"masks": found.masks, "images": found.images, "labels": found.labels}
    for part, items in parts.items():
        for split in sorted({splits[case_id] for case_id in items}):
            ids, known = {i for i in items if splits[i] == split}, spec.splits.get(split)
            what = part if split == "all" else f"{split} {part}"
            if known and known.matches(ids):
                continue
            if not known or len(ids) >= known.size:
                raise _NotOfficial(dataset, f"its {len(ids):,} {what} have other IDs")
            if rest := ids - _in_whole_splits(ids, dataset):
                partial.append(f"only {len(ids):,} of the {known.size:,} {what} are there")
            for case_id in rest:
                del items[case_id]
    if partial and not any(parts.values()):
        raise _NotOfficial(dataset, "; ".join(partial))
    for reason in partial:
        warn(f"Left out, since {reason}. To use a part, import it with --as NAME.")


def _in_whole_splits(ids: set[str], dataset: str) -> set[str]:
    """Those that make up a split of a benchmark, as 100 Kvasir images do of `kvasir-pranet`."""
    pooled = [name for name, spec in catalog().benchmarks_on(dataset).items() if spec.pool]
    splits = (split for name in pooled for split in official_splits(name).values())
    return {case_id for split in splits if split <= ids for case_id in split}


def check_official(index: Index, dataset: str) -> None:
    spec = catalog().datasets[dataset]
    for split, known in spec.splits.items():
        cases = {case_id: index.cases[case_id] for case_id in index.ids(split)}
        masks = {case_id: case.mask for case_id, case in cases.items() if case.mask}
        images = [case.image for case in cases.values() if case.image]
        which = "its" if split == "all" else f"its {split}"
        parts: dict[str, Sequence[StoredFile]] = {"masks": list(masks.values()), "images": images}
        for part, stored in parts.items():
            shapes = {file.shape for file in stored}
            odd = shapes - {spec.frame_shape} if spec.frame_shape else set()
            if odd or (spec.sizes_vary and len(shapes) == 1):
                height, width = (odd or shapes).pop()
                raise _NotOfficial(dataset, f"{which} {part} were resized to {width} × {height}")
        if len(masks) == known.size:
            pixels = sum(math.prod(mask.shape) for mask in masks.values())
            if known.mask_pixels not in (None, pixels):
                count = f"{pixels:,} pixels, not {known.mask_pixels:,}"
                raise _NotOfficial(dataset, f"{which} masks have {count}, so some were resized")
            _check_contents(index, masks, known.fingerprint, which)
        labels = [case.labels for case in cases.values() if case.labels]
        for name, expected in known.positives.items():
            if labels and (found := sum(values[name] for values in labels)) != expected:
                raise _NotOfficial(dataset, f"{which} labels have {found} {name}, not {expected}")
    for name, benchmark in catalog().benchmarks_on(dataset).items():
        for split, official in benchmark.fingerprints.items():
            ids = official_splits(name)[split]
            if all(i in index.cases and index.cases[i].mask for i in ids):
                _check_contents(index, ids, official, f"{name}'s {split}")


def _check_contents(index: Index, ids: Collection[str], official: str | None, which: str) -> None:
    dataset, cases = index.name, [Case(case_id, index) for case_id in ids]
    if official in (None, fingerprint({c.id: c.record.mask.truth for c in cases if c.record.mask})):
        return
    sketches = ordered_map(lambda case: (case.id, sketch(case.read_mask())), cases)
    if not (has_sketches(dataset) and is_close_copy(dataset, dict(sketches))):
        raise _NotOfficial(dataset, f"{which} masks have other sizes or contents")
    note(
        f"{dataset}: {which} masks differ from the official ones by a few boundary pixels, as "
        "copies of them do. They count as the same benchmark, and each run records it."
    )
