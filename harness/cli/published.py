"""`harness audit` and `harness reported`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import console
from harness.cli import options as o
from harness.cli.ranking import Format, print_tables
from harness.core import log
from harness.core.errors import HarnessError, counted, listed

Two = tuple[str, str] | None


def audit(
    csv: Annotated[
        Path | None, typer.Argument(help="Printed results. Default: those of `harness reported`.")
    ] = None,
    means: Annotated[
        Two, typer.Option(metavar="A B", help="Check a claimed gain: the two printed means.")
    ] = None,
    sds: Annotated[Two, typer.Option(metavar="A B", help="Their SDs over images.")] = None,
    n: Annotated[int | None, typer.Option("--n", "-n", help="The number of test images.")] = None,
    correlation: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Default: the range between real models' Dice."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="With no CSV, list the conditional findings too.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Check that printed numbers can all be right, or that a gain could be significant."""
    if (means, sds, n, correlation) == (None,) * 4:
        _audit_rows(csv, everything or csv is not None, as_json)
        return
    if csv or not means or not sds or n is None:
        raise HarnessError(
            "Give either a CSV, or all three of these: --means 91.2 89.7 --sds 9.8 11.4 --n 600"
        )
    from harness.published.gain import PLAUSIBLE, claimed_gain
    from harness.published.reading import read_scores

    a, b = read_scores({side: f"{m} ± {sd}" for side, m, sd in zip("AB", means, sds, strict=True)})
    gain, notes = claimed_gain(a, b, n, correlation or PLAUSIBLE)
    if as_json:
        console.print_json(gain.to_json() | {"notes": notes})
    else:
        console.say(gain.sentence, "bold")
        console.say("\n".join(notes))


def _audit_rows(csv: Path | None, conditional: bool, as_json: bool) -> None:
    from harness.files.sources import single_file
    from harness.published.audit import audit, checked_rows, without_overall
    from harness.published.papers import reported_rows
    from harness.published.reading import PrintedTable, read_printed
    from harness.views.published import NO_CHARGE

    sheet = read_printed(single_file(csv)) if csv else PrintedTable(list(reported_rows()), [])
    if sheet.ignored:
        log.note(f"Not checked: {listed(sheet.ignored)}.")
    if csv and (alone := without_overall(sheet.rows)):
        lines = listed(row.line for row in alone)
        log.note(f"No row of the same model has the subgroup 'all', to check lines {lines} by.")
    if not (checked := len(checked_rows(sheet.rows))):
        raise HarnessError(
            f"No row of {csv} could be checked. That takes Dice with Jaccard, accuracy with "
            "sensitivity and specificity, subgroups with their whole, or one model in two tables."
        )
    findings = audit(sheet.rows)
    if as_json:
        found = [finding.to_json() for finding in findings]
        console.print_json({"rows": len(sheet.rows), "checked": checked, "findings": found})
        return
    shown = [finding for finding in findings if finding.impossible or conditional]
    for assuming in dict.fromkeys(finding.breach.assuming for finding in shown):
        console.say(f"These cannot all be right{assuming and f', if {assuming}'}:", "bold")
        for finding in (finding for finding in shown if finding.breach.assuming == assuming):
            console.say(f"  {finding.place}\n    {finding.breach.message}")
        console.say()
    certain = sum(finding.impossible for finding in findings)
    console.say(
        f"{counted(len(sheet.rows), 'row')}: {counted(certain, 'conflict')} per image or pooled, "
        f"{len(findings) - certain:,} more under an assumption"
        + (" (--all lists them)." if len(shown) < len(findings) else ".")
    )
    if checked < len(sheet.rows):
        console.say(f"No rule applies to {len(sheet.rows) - checked:,} of those rows.")
    console.say(NO_CHARGE if findings else "That does not show that the numbers are right.")


def reported(
    benchmarks: Annotated[
        list[str] | None, typer.Option("--benchmark", "-b", help="Repeatable. Default: all.")
    ] = None,
    subgroups: Annotated[
        bool, typer.Option("--subgroups", help="Also show the rows of subgroups.")
    ] = False,
    output: Annotated[Format, typer.Option("--format", help="How to print.")] = Format.table,
    as_json: o.Json = False,
) -> None:
    """Show what papers report, beside what was measured here. The two are never ranked."""
    from harness.analysis.loading import load_results, stored_benchmarks
    from harness.benchmarks.suites import benchmarks_in
    from harness.views import published

    tables, measured = [], stored_benchmarks()
    for name in dict.fromkeys(map(str.lower, benchmarks or published.reported_benchmarks())):
        members = benchmarks_in(name)
        if not (found := [t for m in members for t in published.reported_tables(m, subgroups)]):
            choices = listed(published.reported_benchmarks())
            raise HarnessError(f"No paper here reports on {name}. Choose from: {choices}.")
        ours = members if benchmarks else published.benchmarks_like(name)
        tables += [published.measured_table(load_results(b)) for b in ours if b in measured]
        tables += found
    if as_json or output is Format.json:
        console.print_json([record for table in tables for record in table.records()])
    else:
        print_tables(tables, output)
    log.note(published.CAUTION)
