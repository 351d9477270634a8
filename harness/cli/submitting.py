"""The commands that prepare a submission: `harness new`, `check`, `trust` and `doctor`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import console
from harness.cli import options as o
from harness.core.errors import HarnessError, counted
from harness.core.splits import split_name

if TYPE_CHECKING:
    from harness.evaluation.options import Options
    from harness.submission.loading import Submission


class Template(StrEnum):
    module = "module"
    predict = "predict"
    classifier = "classifier"
    masks = "masks"


def check(
    path: Annotated[Path, typer.Argument(help="A submission folder, or predictions.")],
    benchmarks: o.Benchmarks = None,
    against: Annotated[
        Path | None,
        typer.Option(help="Predictions that its own script saved, to compare its outputs with."),
    ] = None,
    split: o.Split = "test",
    folds: o.Folds = None,
    recipe: o.Recipe = None,
    source: o.Source = None,
    settings: o.Settings = None,
    device: o.Device = "auto",
    isolation: o.Isolation = True,
) -> None:
    """List every problem of a submission, storing nothing."""
    from harness.evaluation.check import check
    from harness.evaluation.options import Options
    from harness.runner.settings import RunSettings
    from harness.submission.loading import load_submission

    submission = load_submission(path, settings or ())
    options = Options(
        benchmarks or (),
        split_name(split, folds),
        recipe=recipe,
        source=source,
        run=RunSettings(device, isolation),
    )
    if against:
        _check_against(submission, against, options)
    elif problems := check(submission, options):
        lines = "".join(f"\n{number}. {problem}" for number, problem in enumerate(problems, 1))
        raise HarnessError(f"{path} has {counted(len(problems), 'problem')}:{lines}")
    else:
        console.say(
            f"{submission.manifest.name} has no problems. Score it with: harness eval {path}"
        )


def _check_against(submission: "Submission", saved: Path, options: "Options") -> None:
    from harness.evaluation.normalisation import spelt
    from harness.evaluation.saved_outputs import TOLERANCE, compare_with_saved

    found, name = compare_with_saved(submission, saved, options), submission.manifest.name
    gap = f"by at most {100 * found.declared:.2f} points on {counted(found.images, 'image')}"
    if found.declared <= TOLERANCE:
        console.say(f"{name} matches {saved}. They differ {gap}.")
        return
    lines = "".join(f"\n  {spelt({key: value})}" for key, value in found.keys.items())
    left = f"at most {100 * found.closest:.2f} points"
    if found.closest <= TOLERANCE:
        advice = f"They match, to {left}, with these keys under [model]:{lines}"
    else:
        advice = (
            "No keys make them match. Check that the weights are the same, or copy the script's "
            "steps into `preprocess` and `postprocess`."
        )
        advice += (
            f" These come closest, and leave {left}:{lines}"
            if found.closest < found.declared
            else ""
        )
    raise HarnessError(f"{name} differs from {saved} {gap}. {advice}")


def new(
    folder: Annotated[Path, typer.Argument(help="Its name becomes the submission's.")],
    template: Annotated[Template, typer.Option(help="The kind of submission.")] = Template.module,
    checkpoint: Annotated[
        Path | None,
        typer.Option("--from", help="A saved model, to write the manifest as far as it tells."),
    ] = None,
) -> None:
    """Start a submission: an example that runs as it is, or one for a saved model."""
    from harness.runner import consent
    from harness.submission.scaffold import scaffold

    if checkpoint:
        from harness.submission.from_checkpoint import scaffold_for

        scaffold_for(folder, checkpoint)
    else:
        scaffold(folder, template)
        consent.trust(folder)
    console.say(
        f"Wrote {folder}. Edit it, then:\n  harness check {folder}\n  harness eval {folder}"
    )


def trust(folder: Annotated[Path, typer.Argument(help="A submission folder.")]) -> None:
    """Let a model run with your own rights, on a machine that cannot isolate it."""
    from harness.runner import consent
    from harness.submission.loading import load_submission

    submission = load_submission(folder)
    if not submission.manifest.model:
        raise HarnessError(f"{folder} holds predictions, which run no code and need no trust.")
    consent.trust(submission.folder)
    console.say(f"The model in {submission.folder} may now run where it cannot be isolated.")


def doctor(device: o.Device = "auto", as_json: o.Json = False) -> None:
    """Check this machine, with a remedy for each fault. Exits with 1 if there is one.

    With a GPU, or with --device, it also checks for a minute that results agree with the CPU's.
    """
    from dataclasses import asdict

    from harness.doctor.machine import examine

    findings = []
    for finding in examine(device):
        findings.append(finding)
        if not as_json:
            mark = "FAULT" if finding.is_fault else "note" if finding.remedy else "ok"
            console.say(f"{mark:<5}  {finding.subject}: {finding.state}. {finding.remedy}".strip())
    if as_json:
        console.print_json(list(map(asdict, findings)))
    if any(finding.is_fault for finding in findings):
        raise typer.Exit(1)
