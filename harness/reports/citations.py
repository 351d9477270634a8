"""BibTeX from the catalogue and from submissions, which may be anyone's."""

import re
from collections.abc import Iterable
from itertools import accumulate

_START = re.compile(
    r"^\s*@(?!preamble|string|comment)\w+\s*\{\s*([\w:./-]+)\s*,", re.I | re.M | re.A
)
_HARMLESS = re.compile(r"[a-zA-Z]|ss|aa|AA|ae|AE|oe|OE|url|emph|textit|textbf|textsc|textendash")
"""Accents, letters and type styles. Any other command would run in the author's LaTeX."""


def is_plain(bibtex: str) -> bool:
    depths = [0, *accumulate((c == "{") - (c == "}") for c in bibtex)]
    return (
        all(map(_HARMLESS.fullmatch, re.findall(r"\\([a-zA-Z]+)", bibtex)))
        and "^^" not in bibtex
        and min(depths) == depths[-1] == 0
        and len(re.findall(r"@\s*\w+\s*[{(]", bibtex)) == len(_START.findall(bibtex))
        and bool(_START.match(bibtex) or not bibtex.strip())
    )


def entries(bibtex: str) -> dict[str, str]:
    """By key; nothing unless the text is plain BibTeX."""
    starts = list(_START.finditer(bibtex)) if is_plain(bibtex) else []
    ends = [*(match.start() for match in starts[1:]), len(bibtex)]
    return {m[1]: bibtex[m.start() : end].strip() for m, end in zip(starts, ends, strict=False)}


def bibliography(texts: Iterable[str]) -> str:
    """Each key once, as it was first given."""
    found: dict[str, str] = {}
    for text in texts:
        found |= {key: entry for key, entry in entries(text).items() if key not in found}
    return "".join(f"{_escaped(line)}\n" for e in found.values() for line in [*e.splitlines(), ""])


def _escaped(line: str) -> str:
    is_link = re.match(r"\s*(url|doi)\s*=", line, re.I) or r"\url" in line
    return line if is_link else re.sub(r"(?<!\\)[&%]", r"\\\g<0>", line)
