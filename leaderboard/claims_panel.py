"""The five papers' claims, each with a link to its verdict."""

from urllib.parse import urlencode

from harness.views.claims import Measured, claims_table, measured_claims
from harness.views.table import Table

from . import elements, snapshot
from .elements import tag


def show() -> None:
    claims, table = _claims()
    [outcomes] = [column.cells for column in table.columns if column.key == "verdict"]

    def outcome(row: int) -> str:
        if not (results := claims[row].results):
            return outcomes[row].text
        a, b = (entry.name for entry in results.entries)
        place = {"benchmark": results.cohort.benchmark, "metric": claims[row].claim.metric}
        return tag("a", outcomes[row].text, href=f"compare?{urlencode(place | {'a': a, 'b': b})}")

    elements.heading(table.title)
    elements.table(table, {"verdict": outcome})


@snapshot.remembered(1)
def _claims() -> tuple[list[Measured], Table]:
    return (claims := measured_claims()), claims_table(claims)
