"""`harness demo`."""

from typing import Annotated

import typer

from harness.cli import console, serving

_EXAMPLES = ("centred-disc", "otsu", "tiny-unet", "colour-rule", "tiny-classifier")
_REAL_BOARD = "ph2"


def demo(
    serve: Annotated[bool, typer.Option(help="End by serving the leaderboard.")] = True,
    port: serving.Port = None,
) -> None:
    """See it all work on synthetic data and the shipped results, with no download."""
    from harness import api
    from harness.cli.ranking import print_tables, print_verdict, table_of
    from harness.core.resources import SUBMISSIONS
    from harness.data.synthetic import ensure_demo
    from harness.evaluation.evaluate import evaluate_all
    from harness.evaluation.options import Options
    from harness.evaluation.outcomes import Failure
    from harness.submission.loading import load_submission

    ensure_demo()
    examples = [load_submission(SUBMISSIONS / name) for name in _EXAMPLES]
    for outcome in evaluate_all(examples, Options()):
        if isinstance(outcome, Failure):
            raise outcome.error
    console.say("\n$ harness board", "bold cyan")
    print_tables([table_of(api.board(name)) for name in ("demo", "demo-diagnosis")])
    console.say("\n$ harness compare tiny-unet otsu", "bold cyan")
    print_verdict(api.compare("tiny-unet", "otsu", "demo"))
    console.say("\nThose images are synthetic. These results are real, and ship with lesionbench.")
    console.say(f"\n$ harness board -b {_REAL_BOARD}", "bold cyan")
    real = api.board(_REAL_BOARD)
    print_tables([table_of(real)])
    leader, runner_up = real.ranking.names[:2]
    console.say(f"\n$ harness compare {leader} {runner_up} -b {_REAL_BOARD}", "bold cyan")
    print_verdict(api.compare(leader, runner_up, _REAL_BOARD))
    console.say(
        "\nNext: `harness data list` for real data, and `harness new my-model` for your own entry."
    )
    if serve:
        serving.serve(port)
