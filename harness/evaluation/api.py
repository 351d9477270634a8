"""`harness.evaluate`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.log import warn
from harness.evaluation.evaluate import Evaluation, Failure, evaluate_all
from harness.evaluation.live import evaluate_live
from harness.evaluation.options import Options, OtherSeeds
from harness.runner.settings import RunSettings
from harness.submission.loading import load_submission


def evaluate(
    submission: str | os.PathLike[str] | Callable[..., Any],
    benchmark: str | Sequence[str] = (),
    *,
    name: str | None = None,
    seed: int | None = None,
    trained_on: str | Sequence[str] | None = None,
    split: str = "test",
    device: str = "auto",
    isolate: bool = True,
    recipe: str | None = None,
    source: str | None = None,
    metrics: Sequence[str] = (),
    force: bool = False,
    other_seeds: OtherSeeds | None = None,
    **settings: Any,
) -> list[Evaluation]:
    """Scores and stores a submission, and returns one result for each benchmark and seed.

    The submission is a path, as for `harness eval`, or a live `nn.Module` or predict function.
    A live one needs `name`, and takes the keys of a manifest's [model] table, such as `size`,
    `mean` and `std`, as keywords. For a path, keywords replace the manifest's top-level keys.
    """
    options = Options(
        benchmarks=[benchmark] if isinstance(benchmark, str) else benchmark,
        split=split,
        seed=seed,
        trained_on=[trained_on] if isinstance(trained_on, str) else trained_on,
        recipe=recipe,
        source=source,
        metrics=metrics,
        run=RunSettings(device, isolate),
        force=force,
        other_seeds=other_seeds,
    )
    if callable(submission):
        evaluations = evaluate_live(submission, name, settings, options)
    else:
        outcomes = list(
            evaluate_all([load_submission(Path(submission), name=name, **settings)], options)
        )
        if failures := [str(outcome.error) for outcome in outcomes if isinstance(outcome, Failure)]:
            raise HarnessError("\n".join(failures))
        evaluations = [
            each for outcome in outcomes if isinstance(outcome, list) for each in outcome
        ]
    for warning in dict.fromkeys(w for each in evaluations for w in each.run.warnings):
        warn(warning)
    return evaluations
