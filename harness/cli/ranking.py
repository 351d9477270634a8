"""`harness compare` and `harness board`."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import console, options
from harness.cli.garbage import seldom_collecting
from harness.core import log
from harness.core.errors import HarnessError
from harness.core.splits import split_name

if TYPE_CHECKING:
    from harness.analysis.board import Board
    from harness.analysis.compare import Verdict
    from harness.analysis.suite_board import SuiteBoard
    from harness.views.table import Table


class Requirement(StrEnum):
    better = "better"
    equivalent = "equivalent"


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


MetricOption = Annotated[
    str | None, typer.Option(help="Default: the metric that the benchmark ranks by.")
]


@seldom_collecting()
def compare(
    a: Annotated[str, typer.Argument(help="The entry that the verdict is about.")],
    b: Annotated[str, typer.Argument(help="The entry to compare it with.")],
    benchmark: options.Benchmark = None,
    metric: MetricOption = None,
    by: Annotated[
        str | None, typer.Option(help="Also test each subgroup: 'size' or 'diagnosis', say.")
    ] = None,
    margin: Annotated[
        float | None, typer.Option(help="A difference too small to matter; 0.01 is one point.")
    ] = None,
    require: Annotated[
        Requirement | None, typer.Option(help="Exit with 1 unless this is the verdict.")
    ] = None,
    conventions: Annotated[
        bool, typer.Option("--conventions", help="Also show Dice as other papers average it.")
    ] = False,
    over: options.Sets = None,
    split: options.Split = "test",
    folds: options.Folds = None,
    as_json: options.Json = False,
) -> None:
    """Say whether A is better than B."""
    from harness import api

    if require is Requirement.equivalent and margin is None:
        raise HarnessError("--require equivalent needs a --margin, such as 0.01 for one point.")
    verdict = api.compare(
        a,
        b,
        benchmark,
        metric=metric,
        by=by,
        margin=margin,
        split=split,
        folds=folds,
        over=over or (),
    )
    if as_json:
        console.print_json(verdict.to_json())
    else:
        print_verdict(verdict, conventions)
    if require and verdict.verdict != require:
        log.note(f"Required '{require}', but the verdict is '{verdict.verdict}'.")
        raise typer.Exit(1)


def print_verdict(verdict: "Verdict", conventions: bool = False) -> None:
    from harness.analysis.suite_verdict import SuiteVerdict
    from harness.views import verdicts

    console.say(verdict.sentence, "bold")
    for note in verdict.notes + (verdict.unseen.notes if verdict.unseen else []):
        console.say(note)
    shown = verdict.unseen or verdict
    if facts := verdicts.facts(shown):
        console.say("\nOn the unseen images:" if verdict.unseen else "")
    for label, text in facts.items():
        console.say(f"  {label:<{max(map(len, facts))}}  {text}")
    tables = [verdicts.subgroup_table(shown), verdicts.secondary_table(shown)]
    each = verdict.benchmarks if isinstance(verdict, SuiteVerdict) else []
    if isinstance(verdict, SuiteVerdict):
        tables = [verdicts.sets_table(verdict), *map(verdicts.subgroup_table, each), *tables]
    if conventions:
        tables += map(verdicts.verdict_conventions_table, each or [shown])
    if tables := [table for table in tables if table.rows]:
        console.say()
        print_tables(tables)


@seldom_collecting()
def board(
    benchmarks: options.Benchmarks = None,
    metric: MetricOption = None,
    subgroup: Annotated[
        str | None, typer.Option(help="Rank on one subgroup, such as diagnosis=melanoma.")
    ] = None,
    columns: options.Columns = None,
    shipped: Annotated[bool, typer.Option(help="Show and test the shipped entries too.")] = True,
    stability: Annotated[
        bool, typer.Option("--stability", help="Show how often each entry takes each rank.")
    ] = False,
    across: Annotated[
        bool, typer.Option("--across", help="Show the mean rank across the benchmarks.")
    ] = False,
    over: options.Sets = None,
    split: options.Split = "test",
    folds: options.Folds = None,
    output: Annotated[Format, typer.Option("--format", help="How to print.")] = Format.table,
    as_json: options.Json = False,
) -> None:
    """Rank the entries, with the range of ranks that the evidence leaves open.

    Without -b, every benchmark that has runs.
    """
    from harness import api
    from harness.analysis.mean_ranks import mean_ranks
    from harness.analysis.stability import rank_stability
    from harness.views.boards import across_table, stability_table

    if across and stability:
        raise HarnessError("--stability is about one board at a time. Leave out --across.")
    output, split = Format.json if as_json else output, split_name(split, folds)
    choices: dict = {"metric": metric, "subgroup": subgroup, "columns": columns, "over": over or ()}
    boards = _boards(benchmarks, split, partial(api.board, split=split, shipped=shipped, **choices))
    if output in (Format.json, Format.csv):  # these have no place for a table's notes
        for reason in (reason for each in boards for reason in each.set_aside.values()):
            log.note(f"Set aside: {reason}")
    if output is Format.json and across:
        console.print_json(mean_ranks(_single(boards)).to_json())
    elif output is Format.json and stability:
        console.print_json([row for each in _single(boards) for row in _with_stability(each)])
    elif output is Format.json:
        console.print_json([row for each in boards for row in each.to_json()])
    elif boards and across:
        print_tables([across_table(mean_ranks(_single(boards)))], output)
    elif boards and stability:
        print_tables([stability_table(b, rank_stability(b)) for b in _single(boards)], output)
    elif boards:
        print_tables([table_of(b, paper=output is Format.latex) for b in boards], output)


def _boards(
    benchmarks: list[str] | None, split: str, board_of: "Callable[[str], Board | SuiteBoard]"
) -> "list[Board | SuiteBoard]":
    """When none is named, benchmarks that lack the metric or the subgroup are passed over."""
    from harness.analysis.loading import default_benchmarks

    boards, refusals = [], {}
    for name in dict.fromkeys(benchmarks or default_benchmarks(split)):
        try:
            boards.append(board_of(name))
        except HarnessError as error:
            refusals[name] = error
    if refusals and (benchmarks or not boards):
        raise next(iter(refusals.values()))
    for name, refusal in refusals.items():
        log.note(f"Not shown: {name}. {refusal}")
    if not boards:
        log.note(f"No runs on a {split} split yet. Try `harness demo` or `harness eval PATH`.")
    return boards


def _single(boards: "list[Board | SuiteBoard]") -> "list[Board]":
    """A suite stands for its sets."""
    from harness.analysis.board import Board

    return [one for b in boards for one in ([b] if isinstance(b, Board) else b.boards.values())]


def _with_stability(ranked: "Board") -> list[dict]:
    from harness.analysis.stability import rank_stability

    shares = rank_stability(ranked).to_json()
    return [row | {"stability": shares.get(row["submission"])} for row in ranked.to_json()]


def table_of(board: "Board | SuiteBoard", paper: bool = False) -> "Table":
    from harness.analysis.board import Board
    from harness.views.boards import board_table
    from harness.views.suites import suite_table

    if isinstance(board, Board):
        return board_table(board, paper=paper)
    return suite_table(board, paper=paper)


def print_tables(tables: list["Table"], output: Format = Format.table) -> None:
    from harness.views import formats
    from harness.views.latex import to_latex

    if output is Format.csv:
        print(formats.to_csv(*tables), end="")
    elif output is Format.table:
        for position, table in enumerate(tables):
            if position:
                console.say()
            formats.print_table(table, console.out)
    else:
        write = to_latex if output is Format.latex else formats.to_markdown
        print("\n".join(map(write, tables)), end="")
