"""What a command can ask of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.core.errors import HarnessError
from harness.runner.settings import RunSettings

OtherSeeds = Literal["keep", "drop"]


@dataclass(frozen=True)
class Options:
    benchmarks: Sequence[str] = ()
    split: str = "test"
    seed: int | None = None
    trained_on: Sequence[str] | None = None
    recipe: str | None = None
    source: str | None = None
    """The benchmark or suite whose checkpoints to use, if not the one that is scored."""
    suite: str | None = None
    """The suite as a part of which the benchmark is scored."""
    metrics: Sequence[str] = ()
    """Slow metrics to compute as well."""
    run: RunSettings = field(default_factory=RunSettings)
    force: bool = False
    """Run a model again, though nothing is known to have changed."""
    store: bool = True
    """If not, the scores are only returned, and leave no run, file or try."""
    made_by_job: bool = False
    """The runs are a job's, and are taken as it left them, isolated or not."""
    other_seeds: OtherSeeds | None = None
    """What becomes of an entry's other seeds when one gets new predictions."""

    def __post_init__(self) -> None:
        if self.other_seeds not in (None, "keep", "drop"):
            raise HarnessError(f"--other-seeds is keep or drop, not '{self.other_seeds}'.")
