"""The whole job: from a choice of entries, or a paper's description, to a folder of files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.benchmarks.benchmark import all_benchmarks
from harness.core.errors import HarnessError
from harness.core.log import note, warn
from harness.core.result import Result
from harness.files.sources import single_file
from harness.files.text import read_text
from harness.reports.content import Content, gather
from harness.reports.overlays import drawable
from harness.reports.paper import PAPER, Figure
from harness.reports.tables import main_table
from harness.reports.writing import write_report
from harness.views.table import Table


@dataclass(frozen=True, repr=False)
class Report(Result):
    folder: Path
    files: list[str]
    tables: list[Table]

    def records(self) -> list[dict]:
        return [record for table in self.tables for record in table.records()]

    def __repr__(self) -> str:
        return f"Wrote {len(self.files)} files to {self.folder}. Open report.html there."


def make_report(
    folder: Path, paper: Path | str, images: bool | None = None, cases: Sequence[str] = ()
) -> Report:
    """`paper` is the user's file, or the text of one."""
    if folder.exists() and not folder.is_dir():
        raise HarnessError(f"{folder} is a file. Give -o a folder.")
    if isinstance(paper, str):
        content, path = gather(paper), None
    else:
        text, path = read_text(single_file(paper)) + "\n", paper
        content = gather(text, paper, paper.resolve() == (folder / PAPER).resolve())
    tables = list(map(main_table, content.grids))
    files = write_report(content, folder, _figure(content, images, cases), path)
    return Report(folder, files, tables)


def _figure(content: Content, images: bool | None, cases: Sequence[str]) -> Figure | None:
    """Images of real data appear only when they are asked for, since their terms may forbid it."""
    grid, figure = content.grids[0], content.paper.figure
    if images is False:
        return None
    if not (images or cases or figure):
        possible, synthetic = bool(drawable(grid)), all(each.synthetic for each in grid.cohorts)
        if possible and not synthetic:
            note("The report holds no image or mask of the data set; --images adds a figure.")
        return Figure() if possible and synthetic else None
    known = all_benchmarks()
    for cohort in (
        each for each in grid.cohorts if not each.synthetic and each.benchmark in drawable(grid)
    ):
        terms = known[cohort.benchmark].about.terms
        warn(f"The report may show images of {cohort.benchmark}. Check its terms: {terms}.")
    return (figure or Figure()).model_copy(update={"cases": list(cases)} if cases else {})
