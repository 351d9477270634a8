"""What a command can ask of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.runner.settings import RunSettings


@dataclass(frozen=True)
class Options:
    benchmarks: Sequence[str] = ()
    split: str = "test"
    seed: int | None = None
    trained_on: Sequence[str] | None = None
    recipe: str | None = None
    source: str | None = None
    """The benchmark whose checkpoints to use, if not the one that is scored."""
    metrics: Sequence[str] = ()
    """Slow metrics to compute as well."""
    run: RunSettings = field(default_factory=RunSettings)
