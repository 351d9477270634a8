"""Pairs files and table rows with case IDs, by name and never by position."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from harness.core.errors import HarnessError, counted, listed

T = TypeVar("T")

_WORD = re.compile(r"[^_\-. ]+")
_LONGEST_NAME = 255
_SIGNS = {"<=|≤": "at most", ">=|≥": "at least", "<": "under", ">": "over", "±|\\+/-": "plus minus",
          "\\+": "plus", "[-−](?=\\)|$)|^[-−](?=\\d)": "minus", "\\?": "uncertain"}  # fmt: skip


def fold(text: str) -> str:
    """One spelling for any letter case, and for macOS's way of storing accents."""
    return unicodedata.normalize("NFC", text.casefold())


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(text))


def label_words(text: str) -> list[str]:
    """The words of a diagnosis, with the signs that tell `<1mm` from `>1mm` and `HER2+` apart."""
    for sign, word in _SIGNS.items():
        text = re.sub(sign, f" {word} ", text)
    return words(text)


class IdFinder:
    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = {fold(case_id): case_id for case_id in ids}
        self._most_words = max((len(_WORD.findall(key)) for key in self._ids), default=0)

    def find(self, name: str) -> list[str]:
        """The IDs that a name holds, set off by `_`, `-`, `.` or a space. Folders do not count."""
        name = fold(name)
        if name in self._ids:
            return [self._ids[name]]
        name = re.split(r"[/\\]", name)[-1][:_LONGEST_NAME]
        if (stem := name.rpartition(".")[0]) in self._ids:
            return [self._ids[stem]]
        bounds = [word.span() for word in _WORD.finditer(name)]
        spans = [
            (start, end)
            for first, (start, _) in enumerate(bounds)
            for _, end in bounds[first : first + self._most_words]
            if name[start:end] in self._ids
        ]
        # "case_1_2" is that case, if there is one, and not "case_1" with a suffix.
        widest = [
            s for s in spans if not any(o != s and o[0] <= s[0] and s[1] <= o[1] for o in spans)
        ]
        return list(dict.fromkeys(self._ids[name[start:end]] for start, end in widest))


@dataclass(frozen=True)
class Matches(Generic[T]):
    items: list[T]
    """One per wanted ID, in their order."""
    extra: list[T]


def match(
    named: Sequence[tuple[str, T]],
    wanted: Sequence[str],
    source: object,
    noun: str = "file",
    others: Iterable[str] = (),
) -> Matches[T]:
    """One item per wanted ID, or an error listing every missing and ambiguous one.

    `others` are the IDs of other splits, whose files are extras and not near misses.
    """
    finder, needed = IdFinder([*others, *wanted]), set(wanted)
    found: dict[str, list[T]] = defaultdict(list)
    extra, problems = [], []
    for name, item in named:
        ids = finder.find(name)
        if needed.isdisjoint(ids):
            extra.append(item)
        elif len(ids) > 1:
            problems.append(f"{item} is ambiguous: it names {' and '.join(ids)}")
        else:
            found[ids[0]].append(item)
    if not found and not problems:
        seen = f"it has {listed((name for name, _ in named), 3)}" if named else "it has none"
        raise HarnessError(
            f"No {noun} of {source} is named after one of the {len(wanted):,} IDs, all missing: "
            f"{seen}, and the IDs are {listed(wanted, 3)}. Check the benchmark and the split."
        )
    problems += [
        f"{case_id} is ambiguous: it has {len(items)} {noun}s ({listed(items)}); remove duplicates"
        for case_id, items in found.items()
        if len(items) > 1
    ]
    if missing := [case_id for case_id in wanted if case_id not in found]:
        problems.append(f"{counted(len(missing), 'ID')} missing: {', '.join(missing)}")
    if problems:
        lines = "".join(f"\n  - {problem}" for problem in problems)
        raise HarnessError(f"{source} must have exactly one {noun} for each ID:{lines}")
    return Matches([found[case_id][0] for case_id in wanted], extra)
