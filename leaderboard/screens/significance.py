"""Significance: which differences are real."""

import streamlit as st

from harness.metrics import formatting
from harness.views.figures import boards as figures
from harness.views.headlines import who_leads

from .. import address, controls, elements, snapshot

SIZES = (10, 20, 40)


def show() -> None:
    with controls.row():
        scope = controls.scope(subgroups=True)
        board, most = scope.board, SIZES[0]
        if (ranked := len(board.ranking.names)) > most:
            sizes = {str(size): f"The best {min(size, ranked)} of {ranked:,}" for size in SIZES}
            most = int(address.select("Entries", "best", sizes))
    weights = "Training noise was not measured: this is about these weights, not the methods."
    elements.headline(scope.title, who_leads(board), [weights] if board.scope == "weights" else [])
    if ranked < 2 or board.ranking.untested:
        elements.note("There is no pair of ranked entries to test.")
        return

    elements.heading(
        "Every pair",
        f"{board.metric.label} of the row minus the column, in "
        f"{formatting.difference_unit(board.metric)}. Coloured where a paired test is significant "
        f"at 5 %, Holm-adjusted over all pairs of the {ranked:,} ranked entries.",
    )
    elements.chart(figures.pairs_matrix(board, most), "All pairs")

    elements.heading(
        "Rank stability",
        "How often each entry takes each rank when images and seeds are resampled.",
    )
    with st.spinner("Resampling"):
        stability = snapshot.stability(scope.benchmark, scope.split, scope.metric, scope.subgroup)
    elements.chart(figures.stability_plot(stability, most, board.results.titles), "Rank stability")
