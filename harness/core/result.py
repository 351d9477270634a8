"""What every result of the Python interface offers: a data frame, and a view in notebooks."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


class Result(ABC):
    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """One flat dictionary for each row. Scores are fractions."""

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.records())

    def _repr_html_(self) -> str:
        headline = html.escape(repr(self).partition("\n")[0])
        frame = self.to_pandas().dropna(axis="columns", how="all")
        table = frame.to_html(index=False, max_rows=40, na_rep="–", float_format="{:.4g}".format)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{headline}</p>{table}</div>'


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, float]:
    """The numbers among them, as a logger takes them."""
    numbers = {key: v for key, v in values.items() if isinstance(v, int | float)}
    return {prefix + key: float(value) for key, value in numbers.items()}
