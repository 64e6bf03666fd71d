"""One request as the model read it: its figures, and its parts a page at a time."""

import re

from ...analysis.lookup import find_request
from ...analysis.sections import label_of
from ...errors import FootprintError
from ...escaping import as_read, printable
from ...model import CATEGORIES, Usage
from ...phrases import qualified
from ...session.spans import Span, length_up_to
from ...session.tool_call import ToolCall
from ...session.tracker import Step
from ...wire.values import Json
from ..show import caveats, label, texts_of, unlisted_tokens
from .difference import difference
from .disclosure import Disclosure
from .excerpts import excerpt
from .scopes import Scopes
from .timeline import point

PAGE_PARTS = 40  # the front end has the same figure


def request(scopes: Scopes, conversation: str, ordinal: int) -> Json:
    step, disclosure = find_request(scopes.steps(conversation), ordinal), scopes.disclosure
    notes = [words for words, _ in caveats(step, quotes_error=disclosure.has_text)]
    return point(scopes, step) | {
        "categories": CATEGORIES,
        "model": step.call.model and printable(step.call.model),
        "output": (step.reply.usage or Usage()).output_tokens,
        "parts": length_up_to(step.context.preamble) + length_up_to(step.context.history),
        "caveats": list(map(disclosure.sentence, notes)),
        "unlisted": unlisted_tokens(step),
        "calls": [call_link(call, disclosure) for call in step.new_calls if call.part],
        "difference": difference(scopes, step),
    }


def parts(scopes: Scopes, conversation: str, ordinal: int, search: str, category: str, page: int) -> Json:
    """Of the parts that are of `category` and hold the words `search`. Either may be empty."""
    step, session = find_request(scopes.steps(conversation), ordinal), scopes.whole.session
    spans = step.context.spans()
    places = [place for place, span in enumerate(spans) if category in ("", span.part.category)]
    wanted = re.compile(re.escape(search), re.IGNORECASE)
    if search:
        texts = texts_of(session, [spans[place] for place in places])
        places = [
            place
            for place, text in zip(places, texts, strict=True)
            if wanted.search(text) or wanted.search(label(spans[place]))
        ]
    shown = places[page * PAGE_PARTS : (page + 1) * PAGE_PARTS]
    texts = texts_of(session, [spans[place] for place in shown])
    return {
        "count": len(places),
        "page": page,
        "parts": [
            _part(step, place, spans[place], scopes.disclosure) | {"text": excerpt(text, around=wanted)}
            for place, text in zip(shown, texts, strict=True)
        ],
    }


def whole_text(scopes: Scopes, conversation: str, ordinal: int, place: int) -> str:
    spans = find_request(scopes.steps(conversation), ordinal).context.spans()
    if place >= len(spans):
        raise FootprintError(f"request {ordinal} has no part {place + 1}")
    return as_read(texts_of(scopes.whole.session, [spans[place]])[0])


def call_link(call: ToolCall, disclosure: Disclosure) -> Json:
    return {
        "conversation": disclosure.conversation(call.conversation),
        "call": call.ordinal,
        "tool": printable(qualified(call.server, call.tool)),
    }


def _part(step: Step, place: int, span: Span, disclosure: Disclosure) -> Json:
    is_inherited = 0 <= place - length_up_to(step.context.preamble) < step.context.inherited
    return {
        "place": place,
        "category": span.part.category,
        "label": printable(label(span, ["held by the server"] if is_inherited else [])),
        "tokens": span.measure.tokens,
        "since": span.first,
        "sources": _sources(span),
        "call": call_link(span.call, disclosure) if span.call and span.call.part else None,
    }


def _sources(span: Span) -> list[str]:
    """Where the instructions in a part come from, in the words of the `instructions` table."""
    labels = (label_of((each.kind, each.name)) for each in span.part.sections if not each.is_doubtful)
    sources = []
    for kind, name in dict.fromkeys(labels):
        if name:
            sources.append(printable(name if kind == "other" else f"{kind} {name}"))
        elif kind != "base":
            sources.append(kind)
    return sources
