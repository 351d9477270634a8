"""Decides whether a model runs isolated, and whether it may run at all if it does not."""

import os
import shlex
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.hashing import hash_bytes
from harness.core.workspace import home, write_atomically
from harness.runner import sandbox
from harness.runner.settings import RunSettings
from harness.submission.loading import Submission


def trust(folder: Path) -> None:
    """Lets the model in this folder run where it cannot be isolated."""
    write_atomically(_consent(folder), os.fsencode(folder.resolve()))


def will_isolate(settings: RunSettings) -> bool:
    """True too where isolation is required and cannot be had, since nothing then runs."""
    wanted = settings.isolate and not sandbox.why_unavailable()
    return wanted or settings.limits().require_isolation


def must_isolate(submission: Submission, settings: RunSettings) -> bool:
    """Raises an error if the model can run neither with isolation nor without."""
    obstacle = sandbox.why_unavailable() if settings.isolate else "--no-isolation was given"
    if not obstacle:
        return True
    if settings.limits().require_isolation:
        raise HarnessError(f"{home() / 'settings.toml'} requires isolation, but {obstacle}.")
    if settings.isolate and not (submission.is_shipped or _consent(submission.folder).exists()):
        raise HarnessError(
            f"{submission.manifest.name} cannot be isolated here ({obstacle}), so its code could "
            "read the ground truth and all your files. If you trust it, give --no-isolation, or "
            f"say so once for this folder: harness trust {shlex.quote(str(submission.folder))}"
        )
    return False


def check_may_train(submission: Submission) -> None:
    if RunSettings().limits().require_isolation and not submission.is_shipped:
        raise HarnessError(
            f"{home() / 'settings.toml'} requires isolation, but training runs the code of "
            f"{submission.manifest.name} without it. Train in a workspace that does not require "
            "it, and list the weights in the manifest."
        )


def _consent(folder: Path) -> Path:
    return home() / "trusted" / hash_bytes(os.fsencode(folder.resolve()))[:20]
