"""A board's table, for a benchmark or a suite, with links to entries and to verdicts."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from harness.analysis.board import Board, BoardRow
from harness.analysis.entries import Entry
from harness.analysis.ranking import Ranking
from harness.analysis.suite_board import SuiteBoard, SuiteRow
from harness.views.boards import board_table
from harness.views.headlines import titles_of, training_budget
from harness.views.html import Custom
from harness.views.suites import suite_table
from harness.views.table import Column, Table

from . import elements, snapshot
from .elements import Html, tag

GROUPS = {"own": "Yours", "reference": "Reference", "published": "Published"}
_ONE_OF = {"own": "Yours", "reference": "Reference model", "published": "Published method"}


def groups() -> dict[str, str]:
    return GROUPS | ({"own": "Submitted"} if snapshot.is_shared() else {})


def entry_of(row: BoardRow | SuiteRow) -> Entry:
    return (row if isinstance(row, BoardRow) else next(iter(row.sets.values()))).entry


def table_of(board: Board | SuiteBoard, paper: bool = False, roomy: bool = False) -> Table:
    if isinstance(board, Board):
        return board_table(board, paper=paper, roomy=roomy)
    return suite_table(board, paper=paper, roomy=roomy)


def show(board: Board | SuiteBoard, brief: bool = False) -> None:
    """A brief one has only the ranks, the entries and their scores."""
    table, titles = table_of(board, roomy=True), titles_of(board)
    drawn: dict[str, Callable[[int], str]] = {
        "submission": lambda at: _name(board, board[at], titles, brief),
        "marks": lambda at: elements.marks(board[at].marks),
    }
    if isinstance(board, SuiteBoard):
        drawn |= _verdict_links(board, table)
    columns = table.columns[:3] if brief else table.columns
    elements.table(replace(table, columns=columns, notes=[]), drawn, css="board")


def _name(
    board: Board | SuiteBoard, row: BoardRow | SuiteRow, titles: dict[str, str], brief: bool
) -> Html:
    entry = entry_of(row)
    own = board if isinstance(board, Board) else board.boards[next(iter(row.sets))]  # type: ignore[union-attr]
    title = tag("a", titles[entry.name], href=_link("entry", own, entry=entry.name))
    group = groups()["own"] if entry.group == "own" else _ONE_OF[entry.group]
    if brief:  # which has no column of marks
        doubts = [mark for mark in row.marks if mark in elements.WARNING_MARKS]
        return tag("span", title, tag("small", group, " ", elements.marks(doubts)))
    budget = training_budget(entry).partition(", recipe")[0] if entry.group != "published" else ""
    about = [group, entry.name if entry.name != entry.title else "", budget]
    return tag("span", title, tag("small", " · ".join(filter(None, about))))


def _verdict_links(board: SuiteBoard, table: Table) -> Custom:
    """Each score leads to the verdict against the leader or, for that, the runner-up."""

    def linking(column: Column, where: Board | SuiteBoard) -> Callable[[int], str]:
        def cell(at: int) -> str:
            name, text = board[at].submission, column.cells[at].marked
            if not (rival := _rival(name, where.ranking)):
                return text
            return tag("a", text, href=_link("compare", where, a=name, b=rival), title="Verdict")

        return cell

    places = {"mean": board} | {f"set:{key}": each for key, each in board.boards.items()}
    return {c.key: linking(c, places[c.key]) for c in table.columns if c.key in places}


def _rival(name: str, ranking: Ranking) -> str | None:
    others = (other for other in ranking.names if other != name)
    return next(others, None) if name in ranking.names else None


def _link(page: str, board: Board | SuiteBoard, **choices: str) -> str:
    scope = {"benchmark": board.cohort.benchmark, "split": board.cohort.split}
    scope["metric"] = board.metric.key
    if isinstance(board, Board) and board.subgroup and page == "entry":
        scope["subgroup"] = board.subgroup
    return f"{page}?{urlencode(scope | choices)}"
