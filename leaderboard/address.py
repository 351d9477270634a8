"""Choices that live in the page's address, so that every view can be shared.

Streamlit's own binding drops defaults from the address. A link to "the leader against the
runner-up" would then show other entries tomorrow, so every choice is written out here.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from urllib.parse import urlencode

import streamlit as st

from . import elements


@contextmanager
def kept_in_step() -> Iterator[None]:
    """Reads the address before a page is drawn, and writes it once afterwards."""
    state = st.session_state
    # After a click the address still shows the old choice.
    state.asked = {} if state.pop("clicked", False) else st.query_params.to_dict()
    state.chosen = state.get("chosen", {}) | state.asked
    state.shown, state.unmet = {}, []
    warning = st.empty()
    yield
    if state.unmet:
        with warning:
            unmet = ", ".join(state.unmet)
            elements.notice(f"The address asks for {unmet}, which is not here.")
    if state.shown != st.query_params.to_dict():
        st.query_params.from_dict(state.shown)


def select(
    label: str, name: str, options: Mapping[str, str], default: str = "", *, resets: bool = False
) -> str:
    """One of `options`, which maps values to labels. `resets` forgets the other choices."""
    if not options:
        return ""
    value = _settle(name, options, default)
    st.selectbox(
        label,
        list(options),
        format_func=options.__getitem__,
        key=_key(name),
        on_change=_remember,
        args=(name, resets),
    )
    return value


def switch(label: str, name: str, options: Mapping[str, str]) -> str:
    """Buttons side by side. Their labels are read as Markdown, so no user's text may be one."""
    value = _settle(name, options)
    st.segmented_control(
        label,
        list(options),
        required=True,
        format_func=options.__getitem__,
        key=_key(name),
        on_change=_remember,
        args=(name, False),
    )
    return value


def several(label: str, name: str, options: Sequence[str], default: Sequence[str]) -> list[str]:
    state = st.session_state
    wanted = state.chosen.get(name, ",".join(default)).split(",")
    values = [value for value in wanted if value in options]
    if name in state.asked:
        state.unmet += [f"{name} “{value}”" for value in wanted if value and value not in options]
    state[_key(name)], state.shown[name] = values, ",".join(values)
    st.multiselect(label, options, key=_key(name), on_change=_remember, args=(name, False))
    return values


def link(page: str, **choices: str) -> str:
    """The address of another page, on the same benchmark and metric."""
    shown = st.session_state.shown
    kept = {name: shown[name] for name in ("benchmark", "split", "metric") if name in shown}
    return f"{page}?{urlencode(kept | choices)}"


def _settle(name: str, options: Mapping[str, str], default: str = "") -> str:
    state = st.session_state
    if name in state.asked and state.asked[name] not in options:
        state.unmet.append(f"{name} “{state.asked[name]}”")
    value = next(v for v in (state.chosen.get(name), default, *options) if v in options)
    state[_key(name)] = state.shown[name] = value
    return value


def _remember(name: str, resets: bool) -> None:
    state = st.session_state
    value = state[_key(name)]
    others = {} if resets else state.chosen | state.shown
    state.chosen = others | {name: value if isinstance(value, str) else ",".join(value)}
    state.clicked = True


def _key(name: str) -> str:
    return f"choice-{name}"
