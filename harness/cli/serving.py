"""`harness serve`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

Port = Annotated[
    int | None,
    typer.Option(
        min=1, max=65535, help="The leaderboard's port. Default: the first free from 8501."
    ),
]


def serve(
    port: Port = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 lets the network in.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A DNS name that browsers may use for it. Repeatable."),
    ] = None,
    results: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Show this folder of packs, and not your workspace."),
    ] = None,
) -> None:
    """Show the leaderboard in a browser."""
    from harness.cli import server

    with ExitStack() as stack:
        if results:
            from harness.shared_board.following import following

            stack.enter_context(following(results))
        server.serve(host, port, allow_host or (), has_images=not results)
