"""The steps that importing public data and adding one's own have in common."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from harness.benchmarks.benchmark import Benchmark, all_benchmarks
from harness.benchmarks.image_sets import keep_meanings
from harness.benchmarks.suites import find_suite
from harness.core.errors import HarnessError, listed
from harness.core.hashing import hash_file
from harness.data.catalog import catalog
from harness.data.index import CaseRecord, Index, is_users_own, load_index, signature, updating
from harness.files.images import SUFFIXES
from harness.files.sources import File

NAME = r"[a-z0-9][a-z0-9._-]{0,63}"


def check_new_name(name: str) -> str:
    name = name.lower()
    if not re.fullmatch(NAME, name):
        raise HarnessError(f"'{name}' cannot name a benchmark. Use letters, digits, '-' and '_'.")
    taken = all_benchmarks()
    clash = [n for n in (name, f"{name}-diagnosis") if n in taken and taken[n].dataset != name]
    built_in = name in {*catalog().benchmarks, *catalog().datasets} and not is_users_own(name)
    clash += [n for n in (name, f"{name}-diagnosis") if find_suite(n)]
    if clash or built_in:
        raise HarnessError(
            f"There is already a benchmark or suite '{[*clash, name][0]}'. Choose another name."
        )
    return name


@contextmanager
def changing(name: str, origin: str | None) -> Iterator[Index]:
    """The data set's index, to change in a way that no stored run is misled by."""
    with updating(name, origin) as index:
        if (before := load_index(name)) and before.format == 1:
            keep_meanings(name)
        yield index


def benchmarks_on(dataset: str) -> list[Benchmark]:
    return [benchmark for benchmark in all_benchmarks().values() if benchmark.dataset == dataset]


def check_shapes(index: Index, exact: bool, as_given: bool = False) -> None:
    """A model's prediction is stretched from the image onto the mask, so they must correspond."""
    shapes = {
        i: (c.image.shape, c.mask.shape) for i, c in index.cases.items() if c.image and c.mask
    }
    differing = [case_id for case_id, (image, mask) in shapes.items() if image != mask]
    if turned := [i for i in differing if shapes[i][0] == shapes[i][1][::-1]]:
        raise HarnessError(
            f"The masks of {listed(turned)} are transposed: their width is their image's height. "
            "Save images and masks the same way up, or check --orientation if you gave it."
        )
    if differing and exact:
        raise HarnessError(
            f"This is not the official data: the images of {listed(differing, 3)} differ in size "
            "from their masks. Import the publisher's files, or use --as NAME."
        )
    if (skewed := [i for i in differing if not _are_similar(*shapes[i])]) and not as_given:
        raise HarnessError(
            f"The images of {listed(skewed, 3)} differ in shape from their masks, so one of each "
            "pair was cropped, padded or stretched. If both show the whole of the same view, "
            "insist with --as-given."
        )


def _are_similar(first: tuple[int, int], second: tuple[int, int]) -> bool:
    small, large = sorted((first, second))
    return abs(large[1] * small[0] / large[0] - small[1]) <= 1 + small[1] / 100


def check_truth_kept(before: Index, after: Index) -> None:
    def parts(case: CaseRecord) -> dict[str, object]:
        return {
            "split": case.split,
            "ground truth": case.mask and case.mask.truth,
            "labels": case.labels,
            "image": case.image and case.image.identity,
            "patient": case.patient,
            **{f"subgroup ({group})": value for group, value in (case.groups or {}).items()},
        }

    changed: dict[str, list[str]] = defaultdict(list)
    for case_id, case in before.cases.items():
        new = parts(after.cases[case_id]) if case_id in after.cases else {}
        for part, old in parts(case).items():
            if old and old != new.get(part):
                changed[part].append(case_id)
    if changed:
        cases = dict.fromkeys(case_id for ids in changed.values() for case_id in ids)
        raise HarnessError(
            f"'{before.name}' exists, and this would change or drop the {listed(changed)} of "
            f"{listed(cases, 3)}. Give all the earlier options again, or choose another name, or "
            "give --replace and then bring earlier runs up to date with `harness rescore`."
        )


def record_sources(index: Index, truth_files: Iterable[File]) -> None:
    """Notes where the truth came from, to hide it from models and to notice when it changes."""
    locations = {file.location for file in truth_files}
    whole = {path for path in locations if path.suffix.lower() not in SUFFIXES}  # of many cases
    places = whole | {path.parent for path in locations - whole}
    sources = {str(place.resolve()): signature(place) for place in places}
    index.sources = (index.sources or {}) | sources
    index.truth_files = sorted({*(index.truth_files or ()), *map(hash_file, whole)})
