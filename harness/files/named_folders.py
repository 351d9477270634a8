"""Sorts files by the folders that they lie in, such as `Kvasir` and `CVC-ColonDB`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from harness.files.images import SUFFIXES
from harness.files.matching import words
from harness.files.sources import File

_MOST_WORDS = 20


def sort_by_folder(
    files: Iterable[File], names: Mapping[str, Sequence[str]]
) -> dict[str | None, list[File]]:
    """Under each key, the files whose innermost folder of a known name has one of its names.

    Case and punctuation do not count, and a table is its own folder. The rest are under None.
    """
    spellings = {key: {"".join(words(name)) for name in each} for key, each in names.items()}

    @cache
    def keys_of(folder: str) -> list[str]:
        said = words(folder)[:_MOST_WORDS]
        parts = {"".join(said[start:end]) for end in range(len(said) + 1) for start in range(end)}
        exact = [key for key, known in spellings.items() if "".join(said) in known]
        return exact or [key for key, known in spellings.items() if known & parts]

    found: dict[str | None, list[File]] = defaultdict(list)
    for file in files:
        folders = [*file.name.parent.parts, *([] if file.suffix in SUFFIXES else [file.name.stem])]
        keys: Sequence[str | None] = next(filter(None, map(keys_of, reversed(folders))), [None])
        for key in keys:
            found[key].append(file)
    return found
