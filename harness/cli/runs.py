"""`harness runs pack` and `harness runs import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import console
from harness.cli import options as o
from harness.core import log
from harness.core.errors import counted, unknown

if TYPE_CHECKING:
    from harness.store.pack_file import Packed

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
    files: Annotated[
        list[Path], typer.Argument(help="Packs from `harness runs pack`, or reports.")
    ],
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Take just this entry. Repeatable.")
    ] = None,
    rename: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Another name for its one entry.")
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Add to an imported entry of the same name.")
    ] = False,
) -> None:
    """Add the entries of packs or verified reports to this workspace, marked as imported."""
    from harness import packs
    from harness.analysis.loading import load_results
    from harness.metrics.formatting import place

    for file in files:
        for arrival in packs.import_runs(_runs_in(file, only), file, rename, merge):
            name, cohort = arrival.name, arrival.cohort
            outcome = f"imported {counted(arrival.runs, 'run')}" if arrival.runs else "here already"
            console.say(f"{name} on {place(cohort)}: {outcome}.")
            for reason in load_results(cohort.benchmark, cohort.split, [name]).set_aside.values():
                log.warn(reason)


def _runs_in(file: Path, only: list[str] | None) -> "list[Packed]":
    from harness.reports.importing import runs_of_report
    from harness.reports.verifying import is_report
    from harness.store.pack_file import read_pack

    runs = runs_of_report(file) if is_report(file) else read_pack(file)
    names = sorted({each.run.submission for each in runs})
    if absent := [name for name in only or () if name not in names]:
        raise unknown(f"entry of {file}", absent[0], names)
    return [each for each in runs if not only or each.run.submission in only]
