"""Copies what the workspace has trained or scored into submissions/, to ship with the package.

python scripts/ship_results.py runs fac-net+short+size=192 -b kvasir-pranet
python scripts/ship_results.py weights inception-unet -b isic2017-small --recipe compact
"""

import shutil
import sys
from typing import Annotated

import typer

from harness.analysis.loading import SHIPPED
from harness.data.benchmark import open_benchmark
from harness.errors import HarnessError
from harness.resources import SHIPPED_RUNS
from harness.store import database, folders
from harness.submission.checkpoints import WEIGHTS
from harness.submission.loading import load_submission
from harness.training.plan import Plan

MAX_WEIGHT_BYTES = 5_000_000
LEAST_SEEDS = 3

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
Benchmark = Annotated[str, typer.Option("--benchmark", "-b")]


@app.command()
def runs(names: list[str], benchmark: Benchmark) -> None:
    """Ship the entries' per-image test scores, in place of any shipped before."""
    chosen = [
        stored.run for stored in database.find_runs(benchmark, "test", names) if stored.current
    ]
    for name in names:
        if (seeds := sum(run.submission == name for run in chosen)) < LEAST_SEEDS:
            raise HarnessError(f"{name} has {seeds} seeds on {benchmark}; it needs {LEAST_SEEDS}.")
    for record in list(SHIPPED_RUNS.glob(f"*/{folders.RECORD}")):
        old = folders.read_run(record.parent)
        if old and old[1].benchmark == benchmark and old[1].submission in names:
            shutil.rmtree(record.parent)
    database.load_columns(chosen)
    for run in chosen:
        folders.write_run(SHIPPED_RUNS / run.id, database.load_sample(run), run)
        print(f"{SHIPPED}{run.submission}, seed {run.seed}: {SHIPPED_RUNS / run.id}")


@app.command()
def weights(model: str, benchmark: Benchmark, recipe: str = "standard", seed: int = 0) -> None:
    """Write a checkpoint as float16 beside its manifest, which must then list it."""
    from safetensors.torch import load_file, save

    plan = Plan(load_submission(model), open_benchmark(benchmark), recipe, seed)
    if not (record := plan.finished_record()):
        raise HarnessError(f"{plan.folder} holds no finished training. Run `harness train` first.")
    halved = {
        name: tensor.half() if tensor.is_floating_point() else tensor
        for name, tensor in load_file(plan.folder / WEIGHTS).items()
    }
    data = save(halved)
    if len(data) > MAX_WEIGHT_BYTES or not all(each.isfinite().all() for each in halved.values()):
        raise HarnessError(f"{model} does not fit in float16 and {MAX_WEIGHT_BYTES:,} bytes.")
    path = plan.submission.folder / f"seed-{seed}.safetensors"
    path.write_bytes(data)
    print(f"Wrote {path}. It needs trained_on = {record['trained_on']} and {record['model']}.")


if __name__ == "__main__":
    try:
        app()
    except HarnessError as error:
        sys.exit(str(error))
