"""Recomputes a report from its per-image scores. It reads neither the workspace nor any data."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from harness.analysis.entries import Results
from harness.core.errors import HarnessError, listed
from harness.files.sources import File, list_files
from harness.reports.content import Content
from harness.reports.differences import differences
from harness.reports.documents import OVERLAYS, SCORES, documents
from harness.reports.figures import charts
from harness.reports.page import LIBRARY
from harness.reports.paper import PAPER
from harness.reports.record import RECORD, Record, checksum, content_of, read_record
from harness.store.checking import contradictions, first_problem

PROVES = (
    "This shows that the tables, tests, methods text and page follow from the per-image scores "
    "and the record, and that the figure files are those that the record lists. It does not show "
    "that those scores came from the models named, that the declared training data is true, or "
    "that no other runs were tried: for that, evaluate the predictions yourself."
)


@dataclass(frozen=True)
class Verification:
    record: Record
    recomputed: list[str]
    """The names of the files."""
    problems: list[str]
    content: Content | None = None


def verify(path: Path) -> Verification:
    """`path` is a report's folder, its record, or a zip of the folder."""
    files = _report_files(path.parent if path.name == RECORD else path)
    record = read_record(files[RECORD])

    def read(name: str) -> bytes:
        return files[name].read() if name in files else b""

    def text(name: str) -> str:
        return read(name).decode("utf-8-sig", "replace")

    if missing := [f"{name} is missing" for name in (SCORES, PAPER) if name not in files]:
        return Verification(record, [], missing)
    try:
        content = content_of(record, text(PAPER).replace("\r\n", "\n"), text(SCORES))
    except (ValueError, csv.Error) as error:
        problem = f"{SCORES} does not fit {RECORD}: {first_problem(error)}"
        return Verification(record, [], [problem])
    try:
        due = documents(content, list(charts(content.grids[0])), read(OVERLAYS))
    except (HarnessError, KeyError) as error:
        problem = f"{PAPER} asks for what {RECORD} does not hold: {error}"
        return Verification(record, [], [problem])
    of_scores = [f"{SCORES}, {p}" for each in content.sets.values() for p in _contradictions(each)]
    problems = []
    for name in dict.fromkeys([SCORES, *due, *record.checksums]):
        found = [*of_scores] if name == SCORES else []
        if name not in files:
            found = [f"{name} is missing"]
        elif name in due:
            found += differences(name, _without_library(text(name)), _without_library(due[name]))
        if not found and checksum(read(name)) != record.checksums.get(name):
            found = [f"{name} was changed after the report was written"]
        problems += found
    return Verification(record, list(due), problems, content)


def _contradictions(results: Results) -> list[str]:
    """Runs on close copies of the masks differ in their fingerprint, and so may in their truth."""
    runs = [run for entry in results.entries for run in entry.runs]
    truths = {run.fingerprint: results.task.truth_in(run.columns) for run in reversed(runs)}
    return [p for run in runs for p in contradictions(results.cohort, run, truths[run.fingerprint])]


def _without_library(page: str) -> str:
    """The checker's Plotly may be another release. The page's checksum covers that part."""
    return re.sub(f"{LIBRARY}.*?</script>", "", page, count=1, flags=re.DOTALL)


def is_report(path: Path) -> bool:
    return any(file.name.name == RECORD for file in list_files(path))


def _report_files(path: Path) -> dict[str, File]:
    files = list_files(path)
    roots = [file.name.parent for file in files if file.name.name == RECORD]
    roots = [root for root in roots if not any(other in root.parents for other in roots)]
    if len(roots) != 1:
        holds = f"several reports ({listed(roots)})" if roots else f"no {RECORD}"
        raise HarnessError(f"{path} holds {holds}. Give one folder that `harness report` wrote.")
    [root] = roots
    return {str(f.name.relative_to(root)): f for f in files if f.name.is_relative_to(root)}
