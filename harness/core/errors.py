"""The one exception that a user's mistake raises, and help in wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class HarnessError(Exception):
    """Something the user can put right. The message names the file, the expectation and the fix."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(kind: str, name: str, choices: Iterable[str]) -> HarnessError:
    """The error for a name that is not among the choices."""
    choices = list(choices)
    close = get_close_matches(name, choices, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    known = f"Choose from: {listed(choices, 40)}." if choices else "There are none yet."
    return HarnessError(f"Unknown {kind} '{name}'.{hint} {known}")
