"""The `harness` command. Each command imports what it needs, so that the rest start quickly."""

import errno
import io
import sys

import typer

from harness.cli import (
    data,
    demo,
    entries,
    evaluating,
    published,
    ranking,
    reporting,
    runs,
    serving,
    submitting,
    training,
)
from harness.cli.parsing import make_strict
from harness.core import log
from harness.core.errors import HarnessError

app = typer.Typer(
    help="Fair, tested comparisons of skin-lesion and polyp segmentation and diagnosis.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # rich help alone would double the start-up time
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(demo.demo)
app.command()(submitting.new)
app.command()(submitting.check)
app.command("eval")(evaluating.evaluate)
app.command()(evaluating.choose)
app.command()(submitting.trust)
app.command()(submitting.doctor)
app.command()(ranking.compare)
app.command()(ranking.board)
app.command()(serving.serve)
app.command()(entries.show)
app.command()(entries.export)
app.command()(entries.remove)
app.command()(evaluating.rescore)
app.command()(training.train)
app.command()(training.reproduce)
app.command()(reporting.paper)
app.command()(reporting.report)
app.command()(reporting.verify)
app.command()(published.reported)
app.command()(published.audit)
app.add_typer(data.app, name="data")
app.add_typer(runs.app, name="runs")
make_strict(app)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # tables hold ± and –
    try:
        app(prog_name="harness")
    except HarnessError as error:
        log.fail(str(error))
        sys.exit(2)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = (
            "The disk is full. Free some space and repeat the command" if full else "Check the path"
        )
        log.fail(f"{error}. {advice}; nothing stored earlier is lost.")
        sys.exit(2)
