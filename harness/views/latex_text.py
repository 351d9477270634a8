"""Text for LaTeX, which stays text, and how wide it will be set."""

import re
import unicodedata
from collections.abc import Sequence

from harness.core.text import one_line
from harness.views.table import LEVEL_MARK

RAISED = dict(zip("LUTWPIN", "ᴸᵁᵀᵂᴾᴵᴺ", strict=True))
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": "$<$",
        ">": "$>$",
        "|": "$|$",
        # At the start of a row, LaTeX would take these for options of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "↓": r"$\downarrow$",
        "Δ": r"$\Delta$",
        "✓": r"\checkmark{}",
        '"': r"\texttt{\char34}",
        "∗": "$^*$",
        "‡": r"$^\ddagger$",
        LEVEL_MARK: r"$^\dagger$",
    }
    | {raised: rf"\textsuperscript{{{letter}}}" for letter, raised in RAISED.items()}
)


_BEYOND_PDFLATEX = re.compile("[^\0-\u017f–—‘’“”…]")


def _spelt_for_latex(found: re.Match[str]) -> str:
    kind, _, letter = unicodedata.name(found[0], "").rpartition(" ")
    if kind == "GREEK SMALL LETTER":
        command = {"OMICRON": "o", "LAMDA": r"\lambda"}.get(letter, f"\\{letter.lower()}")
        return f"${command}$"
    return f"(U+{ord(found[0]):04X})"


def escape_latex(text: str) -> str:
    escaped = one_line(text).translate(_LATEX)
    escaped = _BEYOND_PDFLATEX.sub(_spelt_for_latex, escaped)
    escaped = re.sub("-(?=-)", "-{}", escaped).replace("–", "--")  # only a dash becomes a dash
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", escaped)  # a minus sign, not a hyphen


def cite(keys: Sequence[str]) -> str:
    return rf"~\cite{{{','.join(keys)}}}" if keys else ""


# In ems of Computer Modern, which is wider than Times. Each is the widest of its class.
_WIDTHS = {
    **dict.fromkeys(" .,:;!'|[]iljf-I", 0.34),
    **dict.fromkeys("()trs†‡∗", 0.42),
    **dict.fromkeys("0123456789–aceogzJ/$*?_", 0.5),
    **dict.fromkeys("bdhknpquvxySᴸᵁᵀᴾᴵᴺ", 0.56),
    **dict.fromkeys("mMW%#&@—", 1.03),
}
_USUAL_WIDTH, _SPELT_OUT = 0.8, 4.8


def width_em(text: str) -> float:
    """At least the width of the text, set upright in 10 points."""
    return sum(_WIDTHS.get(each) or _width_of_other(each) for each in one_line(text))


def _width_of_other(character: str) -> float:
    return _SPELT_OUT if escape_latex(character).startswith("(U+") else _USUAL_WIDTH
