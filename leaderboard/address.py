"""Choices that live in the page's address, so that every view can be shared.

Streamlit's own binding drops defaults from the address. A link to "the leader against the
runner-up" would then show other entries tomorrow, so every choice is written out here.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from urllib.parse import urlencode

import streamlit as st

from . import elements

_LARGEST = 1e6


@contextmanager
def kept_in_step() -> Iterator[None]:
    """Reads the address before a page is drawn, and writes it once afterwards."""
    state = st.session_state
    # After a click the address still shows the old choice.
    clicked = state.pop("clicked", False)
    state.asked = {} if clicked else st.query_params.to_dict()
    # An address of its own is whole. A bare one, from the menu, carries the choices over.
    state.chosen = dict(state.asked or state.get("chosen", {}))
    state.shown, state.unmet = {}, []
    warning = st.empty()
    yield
    if state.unmet:
        with warning:
            unmet = ", ".join(state.unmet)
            elements.notice(f"The address asks for {unmet}, which is not here.")
    state.chosen |= state.shown
    if not clicked:
        # Filling in the defaults is no step of its own, or Back would need a press for each.
        query = json.dumps(f"?{urlencode(state.shown)}" if state.shown else "")
        state.arrivals = state.get("arrivals", 0) + 1  # so that the same script runs again
        replacing = f'history.replaceState(history.state, "", location.pathname + {query})'
        elements.script(f"{replacing}; // {state.arrivals}")
    else:
        st.query_params.from_dict(state.shown)


def chosen(name: str) -> str | None:
    """A choice, before its control is drawn."""
    return st.session_state.chosen.get(name)


def select(
    label: str,
    name: str,
    options: Mapping[str, str],
    default: str = "",
    *,
    resets: bool = False,
    swaps_with: str = "",
) -> str:
    """One of `options`, which maps values to labels.

    `resets` forgets the other choices. Choosing what `swaps_with` holds exchanges the two.
    """
    if not options:
        return ""
    value = _settle(name, options, default)
    st.selectbox(
        label,
        list(options),
        format_func=options.__getitem__,
        key=_key(name),
        on_change=_remember,
        args=(name, resets, swaps_with),
    )
    return value


def typed(label: str, name: str, default: str) -> str:
    state = st.session_state
    state[_key(name)] = state.shown[name] = value = state.chosen.get(name) or default
    st.text_input(label, key=_key(name), on_change=_remember, args=(name,))
    return value


def amount(label: str, name: str, per_unit: float) -> float | None:
    """A positive number, if one is given. The control shows it `per_unit` times as large."""
    state = st.session_state
    try:
        value = float(state.chosen.get(name) or 0)
    except ValueError:
        value = math.nan
    if not 0 <= value <= _LARGEST:
        state.unmet.append(f"{name} “{state.chosen.pop(name)}”")
        value = 0
    state[_key(name)] = round(value * per_unit, 9) or None
    state.shown |= {name: f"{value:g}"} if value else {}

    def remember() -> None:
        _choose(name, f"{(state[_key(name)] or 0) / per_unit:g}")

    limits = {"min_value": 0.0, "max_value": _LARGEST * per_unit, "step": 0.5, "format": "%g"}
    st.number_input(
        label, value=None, key=_key(name), on_change=remember, placeholder="None", **limits
    )  # type: ignore[call-overload]
    return value or None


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
        args=(name,),
    )
    return value


def several(label: str, name: str, options: Mapping[str, str], default: Sequence[str]) -> list[str]:
    state = st.session_state
    wanted = state.chosen.get(name, ",".join(default)).split(",")
    values = [value for value in wanted if value in options]
    values = values if values or wanted == [""] else list(default)  # those were another board's
    if name in state.asked:
        state.unmet += [f"{name} “{value}”" for value in wanted if value and value not in options]
    state[_key(name)], state.shown[name] = values, ",".join(values)
    st.multiselect(
        label,
        list(options),
        format_func=options.__getitem__,
        key=_key(name),
        on_change=_remember,
        args=(name,),
    )
    return values


def link(page: str, **choices: str) -> str:
    """The address of another page, on the same benchmark, metric and subgroup."""
    shown = st.session_state.shown
    kept = {n: shown[n] for n in ("benchmark", "split", "metric", "subgroup") if n in shown}
    return f"{page}?{urlencode(kept | choices)}"


def here(**choices: str) -> str:
    """The address of this page, with these choices changed."""
    return f"?{urlencode(st.session_state.shown | choices)}"


def _settle(name: str, options: Mapping[str, str], default: str = "") -> str:
    state = st.session_state
    if name in state.asked and state.asked[name] not in options:
        state.unmet.append(f"{name} “{state.asked[name]}”")
    value = next(v for v in (state.chosen.get(name), default, *options) if v in options)
    state[_key(name)] = state.shown[name] = value
    return value


def _remember(name: str, resets: bool = False, swaps_with: str = "") -> None:
    state = st.session_state
    value = state[_key(name)]
    if swaps_with and state.shown.get(swaps_with) == value:
        state.shown[swaps_with] = state.shown[name]
    _choose(name, value if isinstance(value, str) else ",".join(value), resets)


def _choose(name: str, value: str, resets: bool = False) -> None:
    state = st.session_state
    state.chosen = ({} if resets else state.chosen | state.shown) | {name: value}
    state.clicked = True


def _key(name: str) -> str:
    return f"choice-{name}"
