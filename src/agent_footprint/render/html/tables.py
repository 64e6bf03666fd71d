"""The page's tables. Columns are listed by name, so that a new one is private until it is added here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ...analysis.profile import Profile
from ...analysis.summary import plain
from ...errors import FootprintError
from ...escaping import printable
from ...phrases import qualified
from ...wire.values import Json
from .disclosure import Disclosure
from .timeline import growth_of


class PageColumn(NamedTuple):
    """`form` tells the front end how to write a cell, and where it leads."""

    name: str
    label: str
    form: str = "number"


_CONVERSATION = PageColumn("conversation", "Conversation", "conversation")
_COST = PageColumn("cost_usd", "Cost", "usd")
_CARRIED = PageColumn("carried_tokens", "~Carried tokens", "bar")
COLUMNS = {
    "requests": (
        _CONVERSATION,
        PageColumn("request_ordinal", "Request", "request"),
        PageColumn("kind", "Kind", "text"),
        PageColumn("estimated_input_tokens", "~Input tokens", "bar"),
        PageColumn("growth", "~Growth", "signed"),
        PageColumn("grew_by", "Largest new part", "text"),
        PageColumn("reported_input_tokens", "Reported input"),
        PageColumn("cached_input_tokens", "Cached"),
        PageColumn("output_tokens", "Output"),
        _COST,
        PageColumn("cache_break_detail", "Cache break", "text"),
        PageColumn("outcome", "Outcome", "text"),
        PageColumn("model", "Model", "text"),
        PageColumn("started_at", "Started", "time"),
        PageColumn("duration_ms", "Time, ms"),
        PageColumn("bytes", "Bytes"),
    ),
    "calls": (
        _CONVERSATION,
        PageColumn("call_ordinal", "Call", "call"),
        PageColumn("name", "Tool", "tool"),
        PageColumn("detail", "Detail", "path"),
        PageColumn("request_ordinal", "First in request", "request"),
        PageColumn("serialized_bytes", "Output bytes"),
        PageColumn("tokens", "~Output tokens"),
        PageColumn("argument_tokens", "~Argument tokens"),
        PageColumn("truncated", "Cut", "flag"),
        PageColumn("requests_carried", "Requests carried"),
        _CARRIED,
    ),
    "tools": (
        PageColumn("name", "Tool", "tool"),
        PageColumn("origin", "Origin", "text"),
        PageColumn("calls", "Calls"),
        PageColumn("definition_tokens", "~Definition tokens"),
        PageColumn("requests_offered", "Requests offered"),
        PageColumn("output_bytes", "Output bytes"),
        _CARRIED,
        _COST._replace(label="~Cost"),
    ),
    "instructions": (
        PageColumn("kind", "Kind", "text"),
        PageColumn("name", "Name", "path"),
        PageColumn("tokens", "~Tokens"),
        PageColumn("requests_carried", "Requests carried"),
        _CARRIED,
        _COST._replace(label="~Cost"),
    ),
}


def table(profile: Profile, name: str, disclosure: Disclosure, chosen: list[int] | None = None) -> Json:
    """With `chosen`, only the rows at those places."""
    if name not in COLUMNS:
        raise FootprintError(f"there is no table {name!r}")
    frame = _with_more_columns(profile, name, disclosure)
    return as_table(name, frame if chosen is None else frame.iloc[chosen], COLUMNS[name], disclosure)


def as_table(name: str, frame: pd.DataFrame, wanted: Sequence[PageColumn], disclosure: Disclosure) -> Json:
    """A column of which nothing is known is left out."""
    columns = [column for column in wanted if column.name in frame and frame[column.name].notna().any()]
    cells = [_cells(frame[column.name], column, disclosure) for column in columns]
    return {"name": name, "columns": [column._asdict() for column in columns], "rows": list(zip(*cells, strict=True))}


def _with_more_columns(profile: Profile, name: str, disclosure: Disclosure) -> pd.DataFrame:
    frame: pd.DataFrame = getattr(profile, name)
    if name == "requests":
        growths = list(map(growth_of, profile.steps))
        return frame.assign(
            growth=pd.array([growth.tokens for growth in growths], dtype="Int64"),
            grew_by=pd.array([growth.cause for growth in growths], dtype="string"),
        )
    if name == "instructions":
        return frame.assign(name=frame["name"].map(disclosure.sentence, na_action="ignore"))
    frame = frame.assign(name=list(map(qualified, map(plain, frame["server"]), map(plain, frame["tool"]))))
    if name == "calls":
        frame = frame.assign(request_ordinal=pd.array(_first_requests(profile), dtype="Int64"))
        if not disclosure.has_outputs:
            frame = frame.drop(columns="detail")
    return frame


def _first_requests(profile: Profile) -> list[int | None]:
    """For each call, the request of its own conversation that first held its output."""
    first = {
        span.answers: step.ordinal
        for step in reversed(profile.steps)
        for span in step.new_outputs
        if span.answers.conversation == step.conversation
    }
    return [first.get(call) for call in profile.spans.issued_in]


def _cells(values: "pd.Series[Any]", column: PageColumn, disclosure: Disclosure) -> list[Any]:
    cells = list(map(plain, values.tolist()))
    if column.form not in ("conversation", "text", "path", "tool"):
        return cells
    show = disclosure.conversation if column.form == "conversation" else printable
    shown = {cell: show(cell) for cell in dict.fromkeys(cells) if cell is not None}
    return list(map(shown.get, cells))
