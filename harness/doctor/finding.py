"""One line of the doctor's report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    subject: str
    state: str
    remedy: str = ""
    is_fault: bool = False
    """A finding with a remedy and no fault only limits what the machine can do."""
