"""`harness data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from harness.cli import console
from harness.cli import options as o
from harness.cli.garbage import seldom_collecting
from harness.core import log
from harness.core.errors import HarnessError, counted, listed
from harness.core.splits import split_name

if TYPE_CHECKING:
    from harness.benchmarks.benchmark import Benchmark

app = typer.Typer(
    help="Get, add and inspect benchmarks.", no_args_is_help=True, rich_markup_mode=None
)

Dataset = Annotated[
    str, typer.Argument(help="One that `harness data list` shows, or the suite polyp or skin.")
]
Replace = Annotated[bool, typer.Option("--replace", help="Allow the ground truth to change.")]


@app.command("list")
@seldom_collecting()
def list_benchmarks(as_json: o.Json = False) -> None:
    """List the benchmarks, what is on disk, their terms, and how to get the rest."""
    from harness.benchmarks.benchmark import all_benchmarks
    from harness.benchmarks.suites import all_suites
    from harness.core.workspace import home
    from harness.views.benchmarks import benchmarks_table, describe, suites_table
    from harness.views.formats import print_table

    benchmarks = list(all_benchmarks().values())
    if as_json:
        console.print_json([describe(benchmark) for benchmark in benchmarks])
    else:
        print_table(benchmarks_table(benchmarks), console.out)
        console.say()
        print_table(suites_table(list(all_suites().values())), console.out)
        log.note(f"Workspace: {home()}")


@app.command()
def fetch(
    dataset: Dataset,
    splits: Annotated[
        list[str] | None, typer.Option("--split", help="Repeatable. Default: all.")
    ] = None,
    truth_only: Annotated[
        bool,
        typer.Option("--truth-only", help="Masks and labels alone: enough to score predictions."),
    ] = False,
) -> None:
    """Download a data set. Repeat the command to resume."""
    from harness.benchmarks.fetch import fetch_dataset

    _settle_and_report(fetch_dataset(dataset, splits or (), truth_only))


@app.command("import")
def import_(
    dataset: Dataset,
    paths: Annotated[list[Path], typer.Argument(help="Zips, folders or label CSVs.")],
    copy_name: Annotated[
        str | None, typer.Option("--as", help="Keep a resized or partial copy under this name.")
    ] = None,
    lesion_values: o.LesionValues = None,
    scale: o.Scale = None,
    invert: o.Invert = False,
    any_colour: o.AnyColour = False,
    as_given: o.AsGiven = False,
    replace: Replace = False,
) -> None:
    """Import a data set that you already have, whole or some of its splits."""
    from harness.benchmarks.benchmark import all_benchmarks
    from harness.benchmarks.importing import import_dataset
    from harness.benchmarks.suite_importing import import_suite
    from harness.data.catalog import catalog
    from harness.files.encoding import Encoding

    stated = Encoding(tuple(lesion_values or ()), scale, invert, any_colour=any_colour)
    if (dataset := dataset.lower()) not in catalog().suites:
        _settle_and_report(import_dataset(dataset, paths, copy_name, stated, replace, as_given))
        return
    if copy_name:
        raise HarnessError(f"--as names a copy of one data set, and {dataset} is a suite.")
    outcomes = import_suite(dataset, paths, stated, as_given)
    if any(error is None for error in outcomes.values()):
        known, spec = all_benchmarks(), catalog().suites[dataset]
        _settle_and_report(
            [known[name] for name in spec.tests if name in known and known[name].original]
        )
    if refusals := [str(error) for error in outcomes.values() if error]:
        raise HarnessError("\n".join(refusals))


@app.command()
def add(
    name: str,
    images: Annotated[
        Path | None, typer.Option(help="A folder or zip; needed to run models.")
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(help="A folder or zip of ground-truth masks.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="A CSV of IDs and diagnoses.")] = None,
    metadata: Annotated[
        Path | None,
        typer.Option(help="A CSV with split, patient or subgroup columns, beside --labels."),
    ] = None,
    classes: Annotated[
        list[str] | None, typer.Option("--class", help="A label column. Default: all of 0 and 1.")
    ] = None,
    groups: Annotated[
        list[str] | None, typer.Option("--group", help="A column of subgroups. Repeatable.")
    ] = None,
    patient: Annotated[
        str | None,
        typer.Option(help="The column that keeps images together, or 'none'. Default: found."),
    ] = None,
    shares: Annotated[
        str | None, typer.Option("--splits", help="Train/val/test percentages, such as 70/10/20.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="To rank by. Default: dice, auc or balanced_accuracy.")
    ] = None,
    names: o.Names = None,
    orientation: Annotated[
        Literal["stored", "displayed"] | None,
        typer.Option(help="Which way up the masks are, where photographs have an EXIF rotation."),
    ] = None,
    lesion_values: o.LesionValues = None,
    scale: o.Scale = None,
    invert: o.Invert = False,
    any_colour: o.AnyColour = False,
    as_given: o.AsGiven = False,
    replace: Replace = False,
) -> None:
    """Make a benchmark from your own data."""
    from harness.benchmarks.own_data import add_dataset
    from harness.files.encoding import Encoding

    benchmarks = add_dataset(
        name,
        images=images,
        masks=masks,
        labels=labels,
        metadata=metadata,
        classes=classes or (),
        groups=groups or (),
        patient=patient,
        shares=shares,
        metric=metric,
        stated=Encoding(tuple(lesion_values or ()), scale, invert, any_colour=any_colour),
        names=names,
        orientation=orientation,
        as_given=as_given,
        replace=replace,
    )
    _settle_and_report(benchmarks)


@app.command()
def suite(
    name: str,
    tests: Annotated[list[str], typer.Option("--test", help="A benchmark. Repeatable.")],
    train: Annotated[
        list[str] | None, typer.Option(help="A benchmark whose train split is used. Repeatable.")
    ] = None,
    metric: Annotated[str | None, typer.Option(help="To rank by. Default: the first's.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Allow it to change.")] = False,
) -> None:
    """Make a suite of your own: one training set and several test sets."""
    from harness.benchmarks.own_suites import add_suite
    from harness.views.benchmarks import suites_table
    from harness.views.formats import print_table

    print_table(suites_table([add_suite(name, train or (), tests, metric, replace)]), console.out)


@app.command()
def split(
    benchmark: Annotated[str, typer.Argument(help="Or a suite.")],
    split: Annotated[
        str, typer.Option(help="train, val, test, or fit: train without what val holds out of it.")
    ] = "test",
    folds: o.Folds = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the files to this folder.")
    ] = None,
    test_truth: Annotated[
        bool, typer.Option("--test-truth", help="Write the test split's masks or labels too.")
    ] = False,
) -> None:
    """Print a split's IDs or each case's fold, or write the images and ground truth."""
    from harness.benchmarks.benchmark import open_benchmark
    from harness.benchmarks.export import export_split, listing
    from harness.benchmarks.suites import find_suite

    split, suite = split_name(split, folds), find_suite(benchmark)
    members = suite.every_member(split) if suite else [open_benchmark(benchmark)]
    if suite and split == "test":
        members = [member for member in members if member.is_ready()] or members
        if absent := [name for name in suite.spec.tests if name not in {m.name for m in members}]:
            log.note(f"Left out, since they are not on disk: {listed(absent)}.")
    texts = [listing(member, split, f"{member.name}/" if suite else "") for member in members]
    if output is None:
        print(*texts, sep="", end="")
        return
    for member in members:
        folder = output / member.name if suite else output
        count = export_split(member, split, folder, test_truth)
        console.say(f"Wrote {count:,} {split} cases to {folder}.")


def _settle_and_report(benchmarks: "list[Benchmark]") -> None:
    from harness.analysis.leakage import own_leak
    from harness.analysis.shipped_boards import shipped_runs
    from harness.benchmarks.own_suites import refresh_suites
    from harness.views.benchmarks import benchmarks_table, label_counts
    from harness.views.formats import print_table

    refresh_suites(benchmarks)
    print_table(benchmarks_table(benchmarks), console.out)
    for line in dict.fromkeys(filter(None, map(label_counts, benchmarks))):
        console.say(line)
    for caveat in filter(None, (each.spec.caveat for each in benchmarks if each.is_ready())):
        console.say(caveat)
    for benchmark in benchmarks[:1]:
        if (leak := own_leak(benchmark)).count:
            console.say(
                f"A model trained on {benchmark.name}/train counts as leaked on "
                f"{counted(leak.count, 'test image')}, and is not ranked. {leak.message} To avoid "
                "that, delete the copies and keep each patient in one split, as --splits does."
            )
        elif leak.message:
            console.say(leak.message)
    for benchmark in benchmarks:  # now, so that the first board does not have to wait for it
        shipped_runs(benchmark.name, "test", benchmark)
