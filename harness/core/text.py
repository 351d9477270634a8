"""Keeps users' text harmless wherever it is shown, and joins words."""

import re
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def plain(text: str) -> str:
    """The text without the control characters that a terminal would act on."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def inert(value: T) -> T | str:
    """A leading apostrophe keeps a spreadsheet from reading text as a formula."""
    if not isinstance(value, str):
        return value
    return f"'{plain(value)}" if value.lstrip().startswith(("=", "+", "-", "@")) else plain(value)


def joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
