"""`harness train` and `harness reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import console
from harness.cli import options as o
from harness.cli.outcomes import report
from harness.core import log
from harness.core.errors import counted
from harness.core.splits import folds_of, split_name

if TYPE_CHECKING:
    from harness.jobs.job import Job

Recipe = Annotated[str, typer.Option(help="standard, short, or one of the submission's own.")]


def train(
    path: Annotated[Path, typer.Argument(help="A submission folder, or a reference model's name.")],
    benchmark: Annotated[
        str,
        typer.Option("--benchmark", "-b", help="A benchmark or suite, whose train split is used."),
    ],
    seed: Annotated[int, typer.Option(min=0, max=2**62)] = 0,
    recipe: Recipe = "standard",
    settings: o.Settings = None,
    folds: o.Folds = None,
    device: o.Device = "auto",
) -> None:
    """Train a PyTorch submission. Repeating the command resumes it."""
    import shlex
    import sys
    from contextlib import redirect_stdout

    from harness.benchmarks.training_set import open_training_set
    from harness.runner.settings import RunSettings
    from harness.submission.loading import load_submission
    from harness.training.plan import Plan

    run, submission = RunSettings(device), load_submission(path, settings or ())
    for fold in folds_of(split_name("test", folds)) or (None,):
        plan = Plan(submission, open_training_set(benchmark, fold), recipe, seed)
        if fold:
            log.note(f"Fold {fold.number} of {fold.of}", "bold")
        if record := plan.finished_record():
            log.note("This training is done already.")
        else:
            from harness.training.train import train

            with redirect_stdout(sys.stderr):  # what a model prints is not a result
                record = train(plan, run.device)
        [(metric, score)] = record["validation"].items()
        console.say(
            f"Kept epoch {record['kept_epoch']} of {record['epochs']}"
            + ("" if score is None else f", with validation {metric} {score:.4f}")
            + f", in {plan.folder}"
        )
    words = ["harness", "eval", str(path), "-b", benchmark.lower(), "--recipe", recipe]
    words += ["--folds", str(folds)] if folds else []
    words += [word for setting in settings or () for word in ("--set", setting)]
    console.say(f"Score it with: {shlex.join(words)}")


def reproduce(
    models: Annotated[
        list[str] | None, typer.Argument(help="Names or folders. Default: every reference model.")
    ] = None,
    benchmarks: o.Benchmarks = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="How many, counting from 0.")] = 1,
    recipe: Recipe = "standard",
    settings: o.Settings = None,
    folds: o.Folds = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the jobs, with an estimate of their time.")
    ] = False,
    device: o.Device = "auto",
    per_gpu: Annotated[
        int | None, typer.Option(min=1, help="Jobs at once on each GPU. Default: as many as fit.")
    ] = None,
    isolation: o.Isolation = True,
    slurm: o.Slurm = False,
    sbatch: o.Sbatch = None,
    as_json: o.Json = False,
) -> None:
    """Train and evaluate whatever is missing of models × benchmarks × seeds."""
    from harness.jobs.reproduce import reproduction
    from harness.jobs.spread import Machines, carry_out
    from harness.runner.settings import RunSettings

    run, machines = RunSettings(device, isolation), Machines(device, slurm, sbatch or (), per_gpu)
    split = split_name("test", folds)
    jobs = reproduction(models or (), benchmarks or (), seeds, recipe, settings or (), run, split)
    if dry_run:
        _print_jobs(jobs, device, as_json)
    else:
        report(carry_out(jobs, machines), as_json)


def _print_jobs(jobs: "list[Job]", device: str, as_json: bool) -> None:
    from harness.training.estimate import Estimator

    missing = [job for job in jobs if not job.is_done()]
    estimator = Estimator(device)
    times = [list(map(estimator.seconds, job.plans())) for job in missing]
    seconds = [None if None in each else sum(filter(None, each)) for each in times]
    targets = [[each.benchmarks[0] for each in job.evaluations] for job in missing]
    rows = list(zip(map(str, missing), targets, seconds, strict=True))
    if as_json:
        console.print_json([{"job": job, "scored_on": on, "seconds": t} for job, on, t in rows])
        return
    width = max(map(len, map(str, jobs)))
    for job, on, time in rows:
        console.say(f"{job:<{width}}  {_duration(time):>10}  scored on {', '.join(on)}")
    console.say(f"{counted(len(missing), 'job')} to do, {len(jobs) - len(missing)} done.")
    if total := sum(filter(None, seconds)):
        console.say(f"Training takes roughly {_duration(total)} in all on: {estimator.hardware}.")


def _duration(seconds: float | None) -> str:
    if not seconds:
        return "unknown" if seconds is None else "trained"
    if seconds < 2 * 3600:
        return f"{max(seconds / 60, 1):.0f} min"
    return f"{seconds / 3600:.0f} h" if seconds < 3 * 86400 else f"{seconds / 86400:.0f} days"
