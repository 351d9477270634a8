"""`harness runs`: packs, and folders of them."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import console
from harness.cli import options as o
from harness.core import log
from harness.core.errors import HarnessError, counted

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
    files: Annotated[list[Path], typer.Argument(help="Packs, folders of packs, or reports.")],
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
    from harness.shared_board.gathering import files_in, runs_in

    refused = 0
    places: dict[tuple[str, str], list[str]] = {}
    for file in (file for path in files for file in files_in(path)):
        try:
            arrivals = packs.import_runs(runs_in(file, only or ()), file, rename, merge)
        except HarnessError as error:
            log.fail(str(error))
            refused += 1
            continue
        for each in arrivals:
            outcome = f"imported {counted(each.runs, 'run')}" if each.runs else "here already"
            console.say(f"{each.name} on {place(each.cohort)}: {outcome}.")
            places.setdefault((each.cohort.benchmark, each.cohort.split), []).append(each.name)
    if not places and not refused:
        log.note("There is no pack to import.")
    for (benchmark, split), names in places.items():
        for reason in load_results(benchmark, split, names).set_aside.values():
            log.warn(reason)
    if refused:
        raise typer.Exit(2)


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Start a repository of packs, which `harness serve --results` shows as a leaderboard."""
    from harness.shared_board.scaffold import scaffold

    scaffold(folder)
    console.say(f"Wrote {folder}. Its README.md says how to add a model and how to serve it.")


@app.command()
def check(folder: Annotated[Path, typer.Argument(help="A folder of packs.")]) -> None:
    """Check that every pack may go on a shared board. Exits with 1 if one may not."""
    from harness.shared_board.admission import faults_of

    faults = faults_of(folder)
    for file, found in faults.items():
        console.say(
            f"{'REFUSED' if found else 'ok':<7}  {file}" + "".join(f"\n  {f}" for f in found)
        )
    console.say(
        f"{counted(len(faults), 'pack')} checked, {sum(map(bool, faults.values()))} refused."
    )
    if any(faults.values()):
        raise typer.Exit(1)
