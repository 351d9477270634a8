"""What is thought to be wrong with predictions, and what to do about it."""

from dataclasses import dataclass

from harness.core.errors import HarnessError

CLEARLY = 4
"""The standard errors by which another reading must fit better."""


@dataclass(frozen=True)
class Suspicion:
    finding: str
    remedy: str
    option: str = ""
    """What reads prediction files rightly, if anything does."""

    def refusal(self, label: str, of_files: bool) -> HarnessError:
        remedy = f"If they are, give {self.option}" if self.option and of_files else self.remedy
        return HarnessError(
            f"The predictions of {label} are refused: {self.finding}. {remedy}. If they are "
            "right as they are, insist with --as-given."
        )
