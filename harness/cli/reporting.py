"""`harness report` and `harness verify`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import console
from harness.cli import options as o
from harness.cli.ranking import MetricOption
from harness.core import log
from harness.core.errors import HarnessError, counted
from harness.core.splits import split_name
from harness.core.text import joined

_MOST_PROBLEMS = 40


Names = Annotated[list[str] | None, typer.Argument(help="Entries. Default: your own.")]
Shipped = Annotated[bool, typer.Option("--shipped", help="Add all the shipped entries.")]


def paper(
    file: Annotated[Path, typer.Argument(help="The TOML file to write, such as paper.toml.")],
    names: Names = None,
    benchmark: o.Benchmark = None,
    metric: MetricOption = None,
    columns: o.Columns = None,
    shipped: Shipped = False,
    split: o.Split = "test",
    folds: o.Folds = None,
) -> None:
    """Start a file that describes a paper's tables, to edit and give to `harness report`."""
    from harness.core.outputs import write_output
    from harness.reports.scaffold import first_paper

    if file.suffix.lower() != ".toml" or file.exists():
        raise HarnessError(f"{file} must be a new file that ends in .toml, such as paper.toml.")
    split = split_name(split, folds)
    text = first_paper(benchmark, names or (), metric, columns or (), split, shipped)
    write_output(file, text.encode())
    console.say(f"Wrote {file}. Edit it, then run: harness report --paper {file} -o results")


def report(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    names: Names = None,
    benchmark: o.Benchmark = None,
    paper: Annotated[
        Path | None, typer.Option(help="The tables, as a file that `harness paper` starts.")
    ] = None,
    metric: MetricOption = None,
    columns: o.Columns = None,
    shipped: Shipped = False,
    images: Annotated[
        bool | None,
        typer.Option(
            "--images/--no-images",
            help="Add a figure of the data set's images and masks. Default: only if synthetic.",
            show_default=False,
        ),
    ] = None,
    cases: Annotated[
        list[str] | None,
        typer.Option("--case", metavar="ID", help="An image for that figure. Repeatable."),
    ] = None,
    split: o.Split = "test",
    folds: o.Folds = None,
) -> None:
    """Write tables, methods, citations and figures for a paper, with the scores behind them."""
    from harness import api
    from harness.cli.ranking import print_tables

    made = api.report(
        output,
        benchmark,
        names or (),
        paper=paper,
        metric=metric,
        columns=columns or (),
        shipped=shipped,
        images=images,
        cases=cases or (),
        split=split,
        folds=folds,
    )
    print_tables(made.tables)
    console.say(f"\n{made}")


def verify(
    path: Annotated[Path, typer.Argument(help="A report's folder, or a zip of it.")],
    as_json: o.Json = False,
) -> None:
    """Recompute a report from its per-image scores. Exits with 1 if anything differs."""
    from importlib.metadata import version

    from harness.metrics.formatting import place
    from harness.reports import verifying

    result = verifying.verify(path)
    record, problems = result.record, result.problems
    if as_json:
        console.print_json(
            {"verified": not problems, "problems": problems, "recomputed": result.recomputed}
        )
    elif problems:
        console.say(f"Not verified: {counted(len(problems), 'difference')}.", "bold")
        console.say("\n".join(f"  {problem}" for problem in problems[:_MOST_PROBLEMS]))
        if len(problems) > _MOST_PROBLEMS:
            console.say("  --json lists the rest.")
    else:
        sets = record.sets.values()
        runs = counted(sum(len(entry.runs) for each in sets for entry in each.entries), "run")
        places = joined([place(each.sample) for each in sets if each.entries])
        console.say(
            f"Verified: {counted(len(result.recomputed), 'file')} recomputed from {runs} on "
            f"{places}.",
            "bold",
        )
        console.say(verifying.PROVES)
    if problems and record.setting.release != version("lesionbench"):
        log.note(f"lesionbench {record.setting.release} wrote it. Verify with that release.")
    if problems:
        raise typer.Exit(1)
