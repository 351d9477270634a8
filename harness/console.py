"""Results go to standard output; notes, warnings and progress to standard error."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console

T = TypeVar("T")

# Markup is off so that users' text stays text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def plain(text: str) -> str:
    """The text without the control characters that a terminal would act on."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def say(text: str = "", style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def note(text: str, style: str | None = None) -> None:
    err.print(plain(text), style=style, soft_wrap=True)


def warn(text: str) -> None:
    note(f"Warning: {text}", "bold yellow")


def fail(text: str) -> None:
    note(f"Error: {text}", "red")


def progress(
    items: Iterable[T], total: int, description: str, percent: bool = False
) -> Iterator[T]:
    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn() if percent else bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with bars.Progress(*columns, console=err, redirect_stdout=False, refresh_per_second=4) as bar:
        yield from bar.track(items, total=total, description=description)
