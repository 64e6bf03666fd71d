"""How a run shows itself in Jupyter."""

from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from ..analysis.summary import summarise
from ..analysis.tables.schema import TABLES
from .terminal import headline

if TYPE_CHECKING:
    from ..analysis.profile import Profile

_ROWS = 5


def overview(profile: "Profile") -> str:
    summary = summarise(profile)
    lines = [*headline(summary), *(("Fault", fault) for fault in summary["faults"])]
    findings = profile.findings[["subject", "wasted_tokens", "wasted_usd", "message", "remedy"]]
    is_lossless = profile.findings["basis"] == "lossless"
    tools = profile.tools[["server", "tool", "definition_tokens", "calls", "output_bytes", "carried_tokens"]]
    with pd.option_context("display.max_colwidth", None):
        tables = [
            f"<h4>{title}</h4>{table.head(_ROWS).to_html(index=False, border=0, na_rep='')}"
            for title, table in (
                ("What to change", findings[is_lossless]),
                ("Tradeoffs: the model would see less", findings[~is_lossless]),
                ("Most carried tools", tools),
            )
            if len(table)
        ]
    return (
        # These classes keep MathJax from reading dollar signs as formulas.
        '<div class="tex2jax_ignore mathjax_ignore">'
        + "".join(f"<div><b>{label}</b> {escape(line)}</div>" for label, line in lines)
        + "".join(tables)
        + f"<p>Tables: <code>{', '.join(TABLES)}</code>."
        " <code>text(row)</code> gives the text behind a row.</p></div>"
    )
