"""`harness report` and `harness verify`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import console
from harness.cli import options as o
from harness.cli.ranking import MetricOption
from harness.core import log
from harness.core.errors import HarnessError, counted

_MOST_PROBLEMS = 40


def report(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    names: Annotated[list[str] | None, typer.Argument(help="Entries. Default: all.")] = None,
    benchmark: o.Benchmark = None,
    metric: MetricOption = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="METRIC", help="Choose the other columns. Repeatable."),
    ] = None,
    images: Annotated[
        bool | None,
        typer.Option(
            "--images/--no-images",
            help="Add a grid of the data set's images and outlines. Default: only if synthetic.",
            show_default=False,
        ),
    ] = None,
    split: o.Split = "test",
) -> None:
    """Write tables, methods, citations and figures for a paper, with the scores behind them."""
    from harness.benchmarks.benchmark import all_benchmarks
    from harness.report.content import gather
    from harness.report.overlays import drawable_runs
    from harness.report.tables import main_table
    from harness.report.writing import write_report
    from harness.views.formats import print_table

    if output.exists() and not output.is_dir():
        raise HarnessError(f"{output} is a file. Give -o a folder.")
    content = gather(benchmark, names or (), metric, columns or (), split)
    cohort, possible = content.cohort, bool(drawable_runs(content.board))
    with_images = cohort.synthetic and possible if images is None else images
    files = write_report(content, output, with_images)
    print_table(main_table(content.board), console.out)
    console.say(f"\nWrote {counted(len(files), 'file')} to {output}. Open report.html there.")
    if images and not cohort.synthetic:
        terms = all_benchmarks()[cohort.benchmark].about.terms
        log.warn(f"The report shows images of {cohort.benchmark}. Check its terms: {terms}.")
    elif images is None and possible and not cohort.synthetic:
        log.note("It holds no image or mask of the data set; --images adds an overlay grid.")


def verify(
    path: Annotated[Path, typer.Argument(help="A report's folder, or a zip of it.")],
    as_json: o.Json = False,
) -> None:
    """Recompute a report from its per-image scores. Exits with 1 if anything differs."""
    from importlib.metadata import version

    from harness.metrics.formatting import place
    from harness.report import verifying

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
        runs = counted(sum(len(entry.runs) for entry in record.entries), "run")
        console.say(
            f"Verified: {counted(len(result.recomputed), 'file')} recomputed from {runs} on "
            f"{counted(len(record.sample.ids), 'image')} of {place(record.sample)}.",
            "bold",
        )
        console.say(verifying.PROVES)
    if problems and record.setting.release != version("lesionbench"):
        log.note(f"lesionbench {record.setting.release} wrote it. Verify with that release.")
    if problems:
        raise typer.Exit(1)
