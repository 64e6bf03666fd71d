"""Every question that the page can ask. `frontend/src/data/answers.ts` has the type of each answer."""

from collections.abc import Callable, Mapping
from typing import Any

from ...analysis.whatif.changes import Changes
from ...errors import FootprintError
from . import calls, request
from .findings import listed_findings
from .probe import probe, probed_tool
from .scopes import Scopes
from .tables import table
from .timeline import timeline
from .token_map import token_map
from .whatif import tried

_LONGEST_NUMBER = 9


class Question:
    """The values that come with a question, as a URL has them. One that is absent counts as empty, or as 0."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self.conversation = self.text("conversation")

    def text(self, name: str) -> str:
        return self._values.get(name, "")

    def number(self, name: str) -> int:
        text = self.text(name).replace(",", "") or "0"  # as the page itself writes figures
        if not text.isdecimal() or len(text) > _LONGEST_NUMBER:
            raise FootprintError(f"{name}: {text!r} is no whole number")
        return int(text)


def answer(scopes: Scopes, kind: str, values: Mapping[str, str]) -> Any:
    if kind not in _ANSWERS:
        raise FootprintError(f"there is no view {kind!r}")
    return _ANSWERS[kind](scopes, Question(values))


def _parts(scopes: Scopes, asked: Question) -> Any:
    search, category = asked.text("search"), asked.text("category")
    return request.parts(scopes, asked.conversation, asked.number("request"), search, category, asked.number("page"))


def _text(scopes: Scopes, asked: Question) -> Any:
    return request.whole_text(scopes, asked.conversation, asked.number("request"), asked.number("place"))


def _finding(scopes: Scopes, asked: Question) -> Any:
    profile, disclosure = scopes.profile(asked.conversation), scopes.disclosure
    listed = listed_findings((finding.row() for finding in profile.found), disclosure)
    for finding, shown in zip(profile.found, listed, strict=True):
        if shown["key"] == asked.text("finding"):
            rows, counted = finding.rows, None
            if rows:
                counted = table(profile, rows.table, disclosure, rows.numbers(getattr(profile, rows.table)))
            return {"finding": shown, "table": counted}
    raise FootprintError("this finding no longer holds")


def _whatif(scopes: Scopes, asked: Question) -> Any:
    def count(name: str) -> int | None:
        return asked.number(name) if asked.text(name) else None

    changes = Changes(
        without=tuple(pattern.strip() for pattern in asked.text("without").split(",") if pattern.strip()),
        cap_output=count("cap-output"),
        mask_after=count("mask-after"),
        compact_at=count("compact-at"),
        cache_lifetime=asked.text("cache-lifetime") or None,
        model=asked.text("model") or None,
    )
    return tried(scopes, asked.conversation, changes)


_ANSWERS: dict[str, Callable[[Scopes, Question], Any]] = {
    "catalog": lambda scopes, asked: scopes.catalog(),
    "overview": lambda scopes, asked: scopes.overview(asked.conversation),
    "timeline": lambda scopes, asked: timeline(scopes, asked.conversation, asked.number("after")),
    "map": lambda scopes, asked: token_map(scopes.profile(asked.conversation), scopes.disclosure),
    "table": lambda scopes, asked: table(scopes.profile(asked.conversation), asked.text("name"), scopes.disclosure),
    "finding": _finding,
    "whatif": _whatif,
    "probe": lambda scopes, asked: probe(scopes, asked.number("probe")),
    "probed": lambda scopes, asked: probed_tool(scopes, asked.number("probe"), asked.text("tool")),
    "request": lambda scopes, asked: request.request(scopes, asked.conversation, asked.number("request")),
    "parts": _parts,
    "text": _text,
    "call": lambda scopes, asked: calls.call(scopes, asked.conversation, asked.number("call")),
    "definitions": lambda scopes, asked: calls.definitions(scopes, asked.conversation, asked.text("tool")),
}
