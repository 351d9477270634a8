"""`harness eval`, `choose` and `rescore`."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli import console
from harness.cli import options as o
from harness.cli.garbage import seldom_collecting
from harness.cli.outcomes import report
from harness.cli.ranking import MetricOption
from harness.core import log
from harness.core.errors import HarnessError
from harness.core.splits import split_name

TrainedOn = Annotated[
    list[str] | None,
    typer.Option(help="Training data, such as kvasir/train, or 'none'. Repeatable."),
]


@seldom_collecting()
def evaluate(
    paths: Annotated[
        list[Path],
        typer.Argument(help="Submission folders, or folders, zips or CSVs of predictions."),
    ],
    benchmarks: o.Benchmarks = None,
    name: Annotated[
        str | None, typer.Option(help="Default: the manifest's, or the file's.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="How tables and pages call it.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**62, help="The training seed of these predictions.")
    ] = None,
    trained_on: TrainedOn = None,
    split: o.Split = "test",
    folds: o.Folds = None,
    recipe: o.Recipe = None,
    source: o.Source = None,
    settings: o.Settings = None,
    metrics: o.SlowMetrics = None,
    lesion_values: o.LesionValues = None,
    scale: o.Scale = None,
    invert: o.Invert = False,
    any_colour: o.AnyColour = False,
    logits: Annotated[bool, typer.Option("--logits", help="The arrays hold logits.")] = False,
    letterbox: Annotated[
        Literal["centre", "corner"] | None,
        typer.Option(help="The masks are padded, with the image at this place."),
    ] = None,
    names: o.Names = None,
    ids: Annotated[
        Path | None, typer.Option(help="The IDs of one N × H × W array's masks, one a line.")
    ] = None,
    rle: Annotated[
        str | None, typer.Option(help="How a CSV's run lengths lie: columns, or rows:256x256.")
    ] = None,
    as_given: o.AsGiven = False,
    other_seeds: Annotated[
        Literal["keep", "drop"] | None,
        typer.Option(help="What becomes of the other seeds when one gets new predictions."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Run the model again, though nothing has changed.")
    ] = False,
    device: o.Device = "auto",
    isolation: o.Isolation = True,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds to load, and for each image. Default: 600.")
    ] = None,
    memory_limit: Annotated[
        float | None, typer.Option(help="GB. Default: 3/4 of the machine's.")
    ] = None,
    slurm: o.Slurm = False,
    sbatch: o.Sbatch = None,
    as_json: o.Json = False,
) -> None:
    """Score submissions, store the results, and say where each stands."""
    from harness.evaluation.options import Options
    from harness.evaluation.outcomes import Failure
    from harness.jobs.spread import Machines, evaluate_spread
    from harness.runner.settings import RunSettings
    from harness.submission.loading import load_submission

    run = RunSettings(device, isolation, time_limit, memory_limit)
    options = Options(
        benchmarks=benchmarks or (),
        split=split_name(split, folds),
        seed=seed,
        trained_on=trained_on or None,
        recipe=recipe,
        source=source,
        metrics=metrics or (),
        run=run,
        force=force,
        other_seeds=other_seeds,
    )
    keys = {
        "title": title,
        "lesion_values": lesion_values,
        "scale": scale,
        "invert": invert,
        "any_colour": any_colour,
        "logits": logits,
        "letterbox": letterbox,
        "names": names,
        "ids": ids and str(ids.absolute()),
        "rle": rle,
        "as_given": as_given,
    }
    given = {key: value for key, value in keys.items() if value}
    submissions, unreadable = [], []
    for path in paths:
        try:
            submissions.append(load_submission(path, settings or (), name=name, **given))
        except (HarnessError, OSError) as error:
            unreadable.append(Failure(str(path), HarnessError(str(error))))
    machines = Machines(device, slurm, sbatch or ())
    report(chain(unreadable, evaluate_spread(submissions, options, machines)), as_json)


def choose(
    paths: Annotated[
        list[Path],
        typer.Argument(help="A model and then its checkpoints, or folders of predictions."),
    ],
    benchmark: Annotated[str, typer.Option("--benchmark", "-b", help="Or a suite.")],
    metric: MetricOption = None,
    trained_on: TrainedOn = None,
    device: o.Device = "auto",
    isolation: o.Isolation = True,
    as_json: o.Json = False,
) -> None:
    """Rank checkpoints on the validation split. Nothing is stored, and no try is spent."""
    from harness import api
    from harness.cli.ranking import print_tables
    from harness.views.suites import choice_table

    settings: dict = {"trained_on": trained_on or None, "device": device, "isolate": isolation}
    ranked = api.choose(paths, benchmark, metric=metric, **settings)
    if as_json:
        console.print_json(ranked.records())
    else:
        print_tables([choice_table(ranked)])
    if not ranked.ranking.names:
        raise HarnessError("No checkpoint could be ranked.")


def rescore(
    names: Annotated[list[str] | None, typer.Argument(help="Default: every entry.")] = None,
    benchmark: o.OneBenchmark = None,
    metrics: o.SlowMetrics = None,
    as_json: o.Json = False,
) -> None:
    """Score kept predictions again, without their models."""
    from harness.evaluation.rescoring import rescore

    # All are rescored before any is shown, or each would be compared with stale rivals.
    outcomes = list(rescore(names or (), benchmark, metrics or ()))
    if not outcomes:
        log.note("There is nothing to rescore.")
    report(outcomes, as_json)
