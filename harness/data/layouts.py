"""Recognises a public data set's files, in the publisher's layout or a rearranged one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from harness.core.errors import HarnessError, listed
from harness.data.catalog import DatasetSpec
from harness.data.labels import parse_label
from harness.files.images import SUFFIXES
from harness.files.matching import words
from harness.files.sheets import find_class_columns, read_sheet
from harness.files.sources import File
from harness.files.text import read_text

MASK_WORDS = {"mask", "masks", "segmentation", "segmentations", "seg", "lesion", "gt", "truth",
              "groundtruth", "label", "labels", "annotation", "annotations"}  # fmt: skip
# Folders of both kinds are often named for the task: "skin lesion segmentation".
_MASK_FOLDERS = MASK_WORDS - {"lesion", "segmentation", "seg"} | {"trainy", "testy"}
IMAGE_WORDS = {"image", "images", "img", "imgs", "data", "input", "trainx", "testx"}
_SPLIT_WORDS = {"train": "train", "training": "train", "val": "val", "valid": "val",
                "validation": "val", "test": "test", "testing": "test"}  # fmt: skip

# ColonDB's masks are `p1`, and its contours, which are not wanted, `cp1`.
_FRAME = re.compile(
    rf"(?P<before>p)?0*(?P<number>[1-9]\d{{0,5}})(?P<after>[_\-. ](?:{'|'.join(MASK_WORDS)}))?",
    re.IGNORECASE | re.ASCII,
)


@dataclass
class Found:
    images: dict[str, File] = field(default_factory=dict)
    masks: dict[str, File] = field(default_factory=dict)
    labels: dict[str, dict[str, int]] = field(default_factory=dict)
    diagnoses: dict[str, str] = field(default_factory=dict)
    lesions: dict[str, str] = field(default_factory=dict)
    batches: dict[PurePosixPath, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The IDs in each folder and table, from which their split can be told."""
    tables: list[File] = field(default_factory=list)


def split_named_in(parts: Iterable[str]) -> str | None:
    """The split that the innermost of some folder names speaks of."""
    for part in reversed(list(parts)):
        if len(named := {_SPLIT_WORDS[w] for w in words(part) if w in _SPLIT_WORDS}) == 1:
            return named.pop()
    return None


def recognise(files: Sequence[File], spec: DatasetSpec) -> Found:
    found = Found()
    pattern = re.compile(rf"(?<![^\W_])(?:{spec.id_pattern})(?![^\W_])", re.IGNORECASE)
    candidates: dict[tuple[bool, str], list[File]] = defaultdict(list)
    label_files = []
    for file in files:
        if spec.frames:
            if file.suffix in SUFFIXES and (hit := _FRAME.fullmatch(file.name.stem)):
                is_mask = bool(hit["before"] or hit["after"]) or _in_mask_folder(file)
                candidates[is_mask, hit["number"]].append(file)
        elif file.suffix in SUFFIXES and (hit := pattern.search(file.name.stem)):
            rest = set(words(file.name.stem.replace(hit[0], " ")))
            is_mask = bool(rest & MASK_WORDS) or _in_mask_folder(file)
            # Superpixels, regions of interest and attribute maps carry other words.
            if rest <= MASK_WORDS | IMAGE_WORDS:
                candidates[is_mask, _spelt(hit[0], spec)].append(file)
        elif file.name.name.lower() == "ph2_dataset.txt":
            found.diagnoses |= _ph2_diagnoses(file)
        elif "lesiongroupings" in words(file.name.stem):
            table = read_sheet(file, lambda cell: bool(pattern.search(cell)))
            lesion = table.column("lesion_id")
            found.lesions |= {_spelt(r.id, spec): r.cells.get(lesion, r.id) for r in table.rows}
        elif file.suffix in (".csv", ".tsv") and spec.classes:
            label_files.append(file)
    for (is_mask, case_id), choices in candidates.items():
        template = spec.mask_name if is_mask else spec.image_name
        file = _preferred(choices, template.format(id=case_id))
        (found.masks if is_mask else found.images)[case_id] = file
        found.batches[file.name.parent].add(case_id)
    published = {download.file.lower() for download in spec.downloads}
    for file in sorted(label_files, key=lambda file: file.name.name.lower() not in published):
        official = file.name.name.lower() in published
        _add_labels(found, file, spec, pattern, required=official or len(file.name.parts) == 1)
    return found


def _spelt(case_id: str, spec: DatasetSpec) -> str:
    return case_id.upper() if re.fullmatch(spec.id_pattern, case_id.upper()) else case_id.lower()


def _in_mask_folder(file: File) -> bool:
    for folder in reversed(file.name.parent.parts):
        named = set(words(folder))
        masks = bool(named & _MASK_FOLDERS) or named == {"segmentation"}
        if masks != bool(named & IMAGE_WORDS - ({"data"} if masks else set())):
            return masks
    return False


def _preferred(choices: list[File], published: str) -> File:
    """The file with the publisher's name and extension, then the one in the publisher's folder."""

    def likeness(file: File) -> tuple[bool, bool]:
        same_name = file.name.name.lower() == PurePosixPath(published).name.lower()
        return same_name, same_name and PurePosixPath(str(file).lower()).match(published.lower())

    best = [file for file in choices if likeness(file) == max(map(likeness, choices))]
    if len(best) > 1 and len({file.read() for file in best}) > 1:
        raise HarnessError(
            f"These files are for the same case but differ, which is ambiguous: {listed(best)}. "
            "Import only the folders that hold the publisher's files."
        )
    return best[0]


def _add_labels(
    found: Found, file: File, spec: DatasetSpec, pattern: re.Pattern[str], required: bool
) -> None:
    try:
        table = read_sheet(file, lambda cell: bool(pattern.search(cell)))
        columns = find_class_columns(table, spec.classes, positional=required)
        labels: dict[str, dict[str, int]] = {}
        for row in table.rows:
            if not (hit := pattern.search(row.id)):
                continue
            if (case_id := _spelt(hit[0], spec)) in labels:
                raise HarnessError(f"{file}, line {row.line}: {case_id} is a duplicate. Remove it.")
            labels[case_id] = {name: parse_label(table, row, i) for name, i in columns.items()}
    except HarnessError:
        if required:
            raise
        return  # one of the metadata tables that lie beside the images
    for case_id, values in labels.items():
        if found.labels.setdefault(case_id, values) != values and required:
            raise HarnessError(
                f"{file} and another table disagree on {case_id}. Import one of them."
            )
    found.batches[file.name] |= labels.keys()
    found.tables.append(file)


def _ph2_diagnoses(file: File) -> dict[str, str]:
    rows = re.findall(
        r"^\s*\|\|\s*(IMD\d+)\s*\|\|[^|]*\|\|\s*([012])\s*\|\|", read_text(file), re.M
    )
    return {case_id: "melanoma" if code == "2" else "nevus" for case_id, code in rows}
