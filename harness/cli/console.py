"""A command's results, which go to standard output."""

import json

from rich.console import Console

from harness.core.text import plain

out = Console(markup=False, highlight=False, emoji=False)  # so that users' text stays text


def say(text: str = "", style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))
