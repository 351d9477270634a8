"""`harness runs pack` and `harness runs import`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import console
from harness.cli import options as o
from harness.core import log
from harness.core.errors import counted

app = typer.Typer(help="Move scored runs between workspaces.", no_args_is_help=True)


@app.command()
def pack(
    names: Annotated[list[str], typer.Argument(help="Entries, as the board names them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .zip to write.")],
    benchmark: o.OneBenchmark = None,
    predictions: Annotated[
        bool, typer.Option(help="Include the predicted masks, for overlays and rescoring.")
    ] = True,
) -> None:
    """Write entries, with their history, to one file. It holds no image, code or weights."""
    from harness import packs

    count = packs.pack(names, output, benchmark, predictions)
    console.say(f"Packed {counted(count, 'run')} in {output}.")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="From `harness runs pack`.")],
    rename: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Another name for its one entry.")
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Add to an imported entry of the same name.")
    ] = False,
) -> None:
    """Add a pack's entries to this workspace, marked as imported."""
    from harness import packs
    from harness.analysis.loading import load_results
    from harness.metrics.formatting import place

    for arrival in packs.import_pack(file, rename, merge):
        name, cohort = arrival.name, arrival.cohort
        outcome = f"imported {counted(arrival.runs, 'run')}" if arrival.runs else "here already"
        console.say(f"{name} on {place(cohort)}: {outcome}.")
        for reason in load_results(cohort.benchmark, cohort.split, [name]).set_aside.values():
            log.warn(reason)
