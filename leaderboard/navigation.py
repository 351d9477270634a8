"""The frame around every page."""

from collections.abc import Callable

import streamlit as st

from harness.core.errors import HarnessError
from harness.core.resources import LEADERBOARD
from harness.store.connection import DatabaseUnusable

from . import address, elements, snapshot
from .screens import (
    benchmarks,
    compare,
    entry,
    home,
    images,
    ranking,
    reported,
    significance,
    viewer,
)

POLL_S = 2
PAGES = {
    "Home": home.show,
    "Leaderboard": ranking.show,
    "Compare": compare.show,
    "Significance": significance.show,
    "Entry": entry.show,
    "Images": images.show,
    "Viewer": viewer.show,
    "Reported": reported.show,
    "Benchmarks": benchmarks.show,
}


def main() -> None:
    page = st.navigation(
        [st.Page(show, title=title, url_path=title.lower()) for title, show in PAGES.items()],
        position="top",
    )
    logo = str(LEADERBOARD / "logo.svg")
    st.set_page_config(f"{page.title} · lesionbench", logo, layout="wide")
    st.logo(logo)
    st.html(LEADERBOARD / "style.css")
    elements.script((LEADERBOARD / "behaviour.js").read_text("utf-8"))
    draw(page.run)


def draw(page: Callable[[], None]) -> None:
    snapshot.take()
    with address.kept_in_step():
        try:
            page()
        except HarnessError as error:
            elements.notice(str(error))
            if isinstance(error, DatabaseUnusable):  # whoever holds it may let go
                snapshot.expire()
    _follow_workspace()


@st.fragment(run_every=POLL_S)
def _follow_workspace() -> None:
    if snapshot.is_stale():
        st.rerun()
