"""Notes, warnings and progress bars. They go to standard error, unless `quiet` is asked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console

from harness.core.text import plain

T = TypeVar("T")

# Markup is off so that users' text stays text.
_stream = Console(markup=False, highlight=False, emoji=False, stderr=True)


@contextmanager
def quiet() -> Iterator[None]:
    """Within this block, lesionbench prints nothing. Errors are still raised."""
    before, _stream.quiet = _stream.quiet, True
    try:
        yield
    finally:
        _stream.quiet = before


def note(text: str, style: str | None = None) -> None:
    _stream.print(plain(text), style=style, soft_wrap=True)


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
    bar = bars.Progress(*columns, console=_stream, redirect_stdout=False, refresh_per_second=4)
    with bar:
        yield from bar.track(items, total=total, description=description)
