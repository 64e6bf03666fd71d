"""A finding, and the rows that it counts."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from ..whatif.costs import Saving

# Whether the model would know as much after the remedy, or would see less.
Basis = Literal["lossless", "tradeoff"]

NO_SAVING = Saving()


class Rows(NamedTuple):
    """The rows that a finding counts: `Rows("calls", [3, 7])`, or by the values of some columns."""

    table: str
    keys: Sequence[Any]  # row numbers, or with `columns` a tuple of their values for each row; None stands for null
    columns: tuple[str, ...] = ()

    def numbers(self, table: pd.DataFrame) -> list[int]:
        """Their places in that table, in its order."""
        if not self.columns:
            return sorted(map(int, self.keys))
        wanted = set(self.keys)
        cells = ([None if pd.isna(cell) else cell for cell in table[name].tolist()] for name in self.columns)
        return [number for number, key in enumerate(zip(*cells, strict=True)) if key in wanted]


def tool_rows(tools: Sequence[tuple[str | None, str | None]]) -> Rows:
    """From each one's server and name."""
    return Rows("tools", tools, ("server", "tool"))


@dataclass(slots=True)
class Finding:
    """One row of the `findings` table."""

    kind: str
    subject: str
    message: str  # what happened; for a tradeoff, also what the model would no longer see
    saving: Saving = NO_SAVING  # of this remedy alone
    _: KW_ONLY
    remedy: str  # what to type or change
    basis: Basis = "lossless"
    rows: Rows | None = None  # None where no table has them, as for what a probe saw lost
    server: str | None = None
    conversation: str | None = None
    request_ordinal: int | None = None
    call_ordinal: int | None = None

    @property
    def rank(self) -> tuple[bool, float, bool, float]:
        """Dollars, and where there are none, tokens weighted for caching."""
        tokens, usd, weight, _ = self.saving
        return usd is not None, usd or 0, tokens is not None, weight

    def row(self) -> dict[str, Any]:
        names = ("kind", "subject", "message", "server", "conversation", "request_ordinal", "call_ordinal")
        figures = {"wasted_tokens": self.saving.tokens, "wasted_usd": self.saving.usd}
        return {name: getattr(self, name) for name in (*names, "basis", "remedy")} | figures
