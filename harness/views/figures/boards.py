"""Figures of a whole board. Those with a row an entry show the best `most`."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from harness.analysis.board import Board, BoardRow
from harness.analysis.ranking import cliques
from harness.analysis.stability import Stability
from harness.metrics import formatting
from harness.stats.mean_test import ALPHA
from harness.views.figures import theme
from harness.views.figures.theme import BLUE, GREY, ORANGE, faint, hover

MOST = 20
COSTS = {"parameters": "Parameters", "latency_ms": "Latency (ms an image)"}


def interval_plot(board: Board, most: int = MOST, links: bool = False) -> go.Figure:
    """Colour follows the paired tests, which often separate entries whose intervals overlap.

    `links` adds bars at the side, which join entries of which no two are told apart.
    """
    metric = board.metric
    rows = [row for row in board if row.summaries[metric.key].value is not None][:most]
    drawn = theme.rows_figure(
        [board.results.titles[row.submission] for row in rows],
        f"{formatting.heading(metric)}, with 95 % interval",
    )
    standings = _standings(board, rows)
    for name, colour, symbol in dict.fromkeys(standings):
        places = [place for place, standing in enumerate(standings) if standing[0] == name]
        values = [_score(board, rows[place]) for place in places]
        intervals = [_interval(board, rows[place]) for place in places]
        drawn.add_scatter(
            x=values,
            y=places,
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 11},
            error_x=theme.whiskers(values, intervals),
            hovertext=[_described(board, rows[place]) for place in places],
            hoverinfo="text",
        )
    if links and not board.ranking.untested:
        _add_links(drawn, board, rows)
    return drawn.update_layout(showlegend=True)


def _add_links(drawn: go.Figure, board: Board, rows: list[BoardRow]) -> None:
    ranked = [board.ranking.names.index(row.submission) for row in rows if row.rank]
    if not (spans := cliques(board.ranking.p[np.ix_(ranked, ranked)])):
        return
    drawn.add_scatter(
        x=[x for lane in range(len(spans)) for x in (lane, lane, None)],
        y=[y for first, last in spans for y in (first - 0.2, last + 0.2, None)],
        xaxis="x2",
        name="Not told apart from each other",
        mode="lines",
        line={"color": theme.GREEN, "width": 4},
        hoverinfo="skip",
    )
    edge = 1 - 0.012 * (len(spans) + 1)
    lanes = {"domain": [edge, 1], "range": [-1, len(spans)], "visible": False, "fixedrange": True}
    drawn.update_layout(xaxis_domain=[0, edge], xaxis2=lanes)


def _standings(board: Board, rows: list[BoardRow]) -> list[tuple[str, str, str]]:
    """Each row's legend entry, colour and symbol."""
    level = set(board.ranking.level_with_leader)

    def standing(row: BoardRow) -> tuple[str, str, str]:
        if not row.rank:
            return "Leaked, not ranked", ORANGE, "x"
        if board.ranking.untested:
            return "Not tested", GREY, "circle"
        if row.rank == 1:
            return "Best", BLUE, "diamond"
        if row.submission in level:
            return "Not significantly worse", BLUE, "circle"
        return "Significantly worse", GREY, "square"

    return [standing(row) for row in rows]


def _score(board: Board, row: BoardRow) -> float:
    return formatting.scaled(row.summaries[board.metric.key].value or 0, board.metric)


def _interval(board: Board, row: BoardRow) -> tuple[float, float]:
    if (ci := row.summaries[board.metric.key].ci) is None:
        return _score(board, row), _score(board, row)
    return formatting.scaled(ci[0], board.metric), formatting.scaled(ci[1], board.metric)


def _described(board: Board, row: BoardRow) -> str:
    summary = row.summaries[board.metric.key]
    lines = [row.entry.title, formatting.stated(summary.value or 0, board.metric)]
    if summary.ci:
        lines.append("95 % interval {:.2f} to {:.2f}".format(*_interval(board, row)))
    if row.rank_range:
        lines.append(f"Rank {row.rank} ({formatting.rank_range(*row.rank_range)})")
    return hover(*lines)


def pairs_matrix(board: Board, most: int = MOST) -> go.Figure:
    """Row minus column, coloured where the difference survives Holm's adjustment."""
    ranking, metric = board.ranking, board.metric
    names = [board.results.titles[name] for name in ranking.names[:most]]
    gaps, p = ranking.differences[:most, :most], ranking.p[:most, :most]
    outcomes = np.sign(gaps) * (p < ALPHA) * (1 if metric.higher_is_better else -1)
    np.fill_diagonal(outcomes, np.nan)
    key = {
        "Row is worse": faint(ORANGE, 0.55),
        "Not told apart": faint(GREY, 0.14),
        "Row is better": faint(BLUE, 0.55),
    }

    def label(row: int, column: int) -> str:
        return "" if row == column else formatting.signed(gaps[row, column], metric)

    def described(row: int, column: int) -> str:
        return hover(
            f"{names[row]} minus {names[column]}",
            f"{label(row, column)} {formatting.difference_unit(metric)}",
            ranking.untested or f"Holm-adjusted {formatting.p_equals(p[row, column])}",
        )

    places = range(len(names))
    drawn = _grid(names, names)
    drawn.add_heatmap(
        z=outcomes,
        zmin=-1,
        zmax=1,
        colorscale=list(zip((0, 0.5, 1), key.values(), strict=True)),
        text=[[label(row, column) for column in places] for row in places],
        hovertext=[[described(row, column) for column in places] for row in places],
        **theme.CELLS,
    )
    for name, colour in reversed(key.items()):  # a heat map has no legend of its own
        marker = {"color": colour, "symbol": "square", "size": 14}
        drawn.add_scatter(x=[None], y=[None], name=name, mode="markers", marker=marker)
    return drawn


def stability_plot(
    stability: Stability, most: int = MOST, titles: Mapping[str, str] = {}
) -> go.Figure:
    """How often each entry takes each rank. Ranks beyond `most` share the last column."""
    names, shares = [titles.get(n, n) for n in stability.names[:most]], stability.shares[:most]
    ranks = [str(rank) for rank in range(1, len(names) + 1)]
    if len(stability.names) > most:
        shares = np.column_stack([shares[:, : most - 1], shares[:, most - 1 :].sum(axis=1)])
        ranks[-1] += "+"
    drawn = _grid(names, ranks, "Rank")
    return drawn.add_heatmap(
        z=shares,
        text=[[f"{share:.0%}" if share > 0.005 else "" for share in row] for row in shares],
        hovertext=[
            [
                hover(name, f"Rank {rank}: {share:.1%}")
                for rank, share in zip(ranks, row, strict=True)
            ]
            for name, row in zip(names, shares, strict=True)
        ],
        **theme.SHARE_CELLS,
    )


def _grid(rows: list[str], columns: list[str], x: str = "") -> go.Figure:
    drawn = theme.rows_figure(rows, x, row_px=38)
    return drawn.update_xaxes(theme.ticks_of(columns), range=[-0.5, len(columns) - 0.5])


def with_cost(board: Board, cost: str) -> list[BoardRow]:
    """The ranked rows for which one of COSTS was measured."""
    return [row for row in board if row.rank and getattr(row, cost)]


def cost_plot(board: Board, cost: str) -> go.Figure:
    """A row for each entry, from the cheapest down, so that no name can cover another."""
    rows = sorted(with_cost(board, cost), key=lambda row: (getattr(row, cost), row.rank))
    ranks = np.array([row.rank for row in rows])
    unbeaten = ranks == np.minimum.accumulate(ranks)
    titles = board.results.titles
    labels = [f"{titles[row.submission]}: {_amount(getattr(row, cost), cost)}" for row in rows]
    drawn = theme.rows_figure(labels, formatting.heading(board.metric), 34)
    looks = {True: ("Nothing cheaper scores higher", BLUE), False: ("Something cheaper does", GREY)}
    for is_unbeaten, (name, colour) in looks.items():
        places = np.flatnonzero(unbeaten == is_unbeaten)
        drawn.add_scatter(
            x=[_score(board, rows[place]) for place in places],
            y=places,
            name=name,
            mode="markers",
            marker={"size": 11, "color": colour},
            hovertext=[_described(board, rows[place]) for place in places],
            hoverinfo="text",
        )
    return drawn.update_layout(showlegend=True)


def _amount(value: float, cost: str) -> str:
    if cost == "latency_ms":
        return f"{value:,.1f} ms"
    return f"{value / 1e6:,.1f} M" if value >= 1e5 else f"{value:,}"
