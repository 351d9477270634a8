"""File names that follow a pattern such as `p{id}.png`, where the ID cannot be told without."""

import re
from collections.abc import Sequence

from harness.core.errors import HarnessError, listed
from harness.files.matching import fold, match, words
from harness.files.sources import File

_TRUTH_WORDS = {"gt", "truth", "true", "label", "labels", "target", "image", "img", "input"}
_MOST_TRIED = 20


def match_files(
    files: Sequence[File],
    wanted: Sequence[str],
    source: object,
    pattern: str | None,
    noun: str = "file",
    others: Sequence[str] = (),
) -> tuple[list[File], list[File]]:
    """One file for each ID, and the extra ones. An error names the patterns that would do."""
    if not (named := named_by(pattern, files)):
        raise HarnessError(
            f"No file of {source} is named like {pattern}: it has "
            f"{listed((file.name.name for file in files), 3)}."
        )
    try:
        found = match(named, wanted, source, noun, others)
    except HarnessError as error:
        raise HarnessError(f"{error}{_advice(files, wanted)}") from None
    return found.items, found.extra


def named_by(pattern: str | None, files: Sequence[File]) -> list[tuple[str, File]]:
    """The files that fit the pattern, each with the part of its name that holds the ID."""
    if pattern is None:
        return [(file.name.name, file) for file in files]
    if pattern.count("{id}") != 1:
        raise HarnessError(f"--names needs {{id}} once, as in '{{id}}_pred.png', not '{pattern}'.")
    before, after = map(re.escape, pattern.split("{id}"))
    # The extension may be left out, since one folder may hold several.
    regex = re.compile(rf"(?:^|/){before}([^/]+?){after}(?:\.[a-z]\w*)?$", re.IGNORECASE)
    return [(hit[1], file) for file in files if (hit := regex.search(str(file)))]


def _advice(files: Sequence[File], wanted: Sequence[str]) -> str:
    example, ids = fold(max(wanted, key=len)), sorted(map(fold, wanted))
    known = set(ids)
    stems = [
        fold(f"{f.name.parent.name}/{f.name.stem}") for f in files if example in fold(f.name.stem)
    ]
    in_folders = ["{id}".join(stem.rsplit(example, 1)) for stem in stems[:_MOST_TRIED]]
    for patterns in ([pattern.partition("/")[2] for pattern in in_folders], in_folders):
        fitting = [
            pattern
            for pattern in dict.fromkeys(patterns)
            if sorted(fold(n) for n, _ in named_by(pattern, files) if fold(n) in known) == ids
        ]
        if fitting:
            fitting.sort(key=lambda pattern: not _TRUTH_WORDS.isdisjoint(words(pattern)))
            options = " or ".join(f"--names '{pattern}'" for pattern in fitting)
            return f"\nSay which files to read: {options}"
    return ""
