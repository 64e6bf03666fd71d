"""The same work under some changes, as `footprint whatif` prints it, and what each request would have been."""

import pandas as pd

from ...analysis.summary import rows
from ...analysis.whatif.changes import Changes
from ...analysis.whatif.result import whatif
from ...escaping import printable
from ...wire.values import Json
from ..whatif import before_and_after, options_of, verdict
from .scopes import Scopes
from .tables import PageColumn, as_table

_TONES = {"green": "good", "red": "bad"}
_BY_CONVERSATION = (
    PageColumn("conversation", "Conversation", "conversation"),
    PageColumn("before_input_tokens", "Input before"),
    PageColumn("after_input_tokens", "~Input after"),
    PageColumn("before_cost_usd", "Cost before", "usd"),
    PageColumn("after_cost_usd", "~Cost after", "usd"),
    PageColumn("saved_usd", "~Saved", "usd"),
)


def tried(scopes: Scopes, conversation: str, changes: Changes) -> Json:
    result = whatif(scopes.profile(conversation), changes)
    printed = result.to_dict()
    sentence = verdict(printed)
    headings, figures = before_and_after(printed)
    return {
        "verdict": sentence.plain,
        "tone": _TONES.get(str(sentence.style), ""),
        "options": printable(options_of(printed)),
        "headings": headings,
        "rows": figures,
        "assumptions": list(map(printable, result.assumptions)),
        "requests": _own_requests(result.requests, scopes.steps(conversation)[0].conversation) if conversation else [],
        "conversations": None if conversation else _by_conversation(result.requests, scopes),
    }


def _own_requests(requests: pd.DataFrame, conversation: str) -> list[list[float | None]]:
    own = requests[requests["conversation"] == conversation]
    return [list(row.values()) for row in rows(own[["request_ordinal", "after_input_tokens", "after_cost_usd"]])]


def _by_conversation(requests: pd.DataFrame, scopes: Scopes) -> Json:
    # The summaries that a change causes are input too.
    requests = requests.assign(after_input_tokens=requests["after_input_tokens"] + requests["summary_input_tokens"])
    summed = ["before_input_tokens", "after_input_tokens", "before_cost_usd", "after_cost_usd"]
    sums = requests.groupby("conversation", sort=False)[summed].sum(min_count=1).reset_index()
    sums["saved_usd"] = (sums["before_cost_usd"] - sums["after_cost_usd"]).round(9)
    return as_table(
        "conversations", sums.sort_values("saved_usd", ascending=False), _BY_CONVERSATION, scopes.disclosure
    )
