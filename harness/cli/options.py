"""Options that several commands share."""

from typing import Annotated

import typer

Benchmarks = Annotated[
    list[str] | None, typer.Option("--benchmark", "-b", help="Or a suite. Repeatable.")
]
Benchmark = Annotated[
    str | None, typer.Option("--benchmark", "-b", help="Needed if there are several.")
]
OneBenchmark = Annotated[str | None, typer.Option("--benchmark", "-b", help="Default: all.")]
Split = Annotated[str, typer.Option(help="'val' leaves the test set untouched.")]
Folds = Annotated[
    int | None, typer.Option(metavar="K", help="Cross-validate, in K fixed folds of all cases.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="METRIC", help="Choose the other columns. Repeatable."),
]
Sets = Annotated[
    list[str] | None,
    typer.Option("--over", metavar="BENCHMARK", help="A test set of a suite's mean. Repeatable."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON; scores are fractions.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Isolation = Annotated[
    bool, typer.Option(help="Keep the model from the network, your files and the ground truth.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a model's setting or argument."),
]
Recipe = Annotated[str | None, typer.Option(help="Use the checkpoints trained with this recipe.")]
Source = Annotated[
    str | None,
    typer.Option("--from", help="Use the checkpoints trained on this benchmark or suite."),
]
SlowMetrics = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="METRIC", help="Also compute a slow metric, or 'all'."),
]
LesionValues = Annotated[
    list[float] | None,
    typer.Option("--lesion-value", help="A mask value that means lesion. Repeatable."),
]
Scale = Annotated[
    float | None, typer.Option(min=1e-6, help="The mask value that means certainty, such as 100.")
]
Invert = Annotated[bool, typer.Option("--invert", help="The lesion is dark, on a light ground.")]
AnyColour = Annotated[bool, typer.Option("--any-colour", help="Every colour but black is lesion.")]
Names = Annotated[
    str | None, typer.Option(metavar="PATTERN", help="How masks are named, such as '{id}_pred'.")
]
AsGiven = Annotated[
    bool, typer.Option("--as-given", help="Insist on masks or predictions that look misread.")
]
Slurm = Annotated[bool, typer.Option("--slurm", help="Run the models as jobs on a Slurm cluster.")]
Sbatch = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="An sbatch option, such as partition=gpu. Repeatable."),
]
