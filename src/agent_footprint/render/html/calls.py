"""A call's arguments and outputs, and a tool's definition, as `footprint show` prints them."""

from collections import defaultdict
from collections.abc import Iterator

from ...analysis.lookup import CallAndOutputs, find_call, find_definitions
from ...errors import FootprintError
from ...escaping import as_read, printable
from ...model import Part
from ...session.readable import readable
from ...session.session import family_for
from ...session.spans import Span
from ...session.tool_call import ToolCall
from ...session.tracker import Step
from ...wire.values import Json
from ..show import label
from .request import call_link
from .scopes import Scopes


def call(scopes: Scopes, conversation: str, ordinal: int) -> Json:
    return _call(scopes, find_call(scopes.steps(conversation), ordinal, scopes.whole.session.steps))


def every_call(scopes: Scopes) -> Iterator[Json]:
    """With one pass over the steps, and one reading of each file."""
    session = scopes.whole.session
    outputs: defaultdict[ToolCall, dict[Span, Step]] = defaultdict(dict)
    for step in session.steps:
        for span in step.new_outputs:
            outputs[span.answers][span] = step
    issued = [CallAndOutputs(each, step, outputs[each]) for step in scopes.whole.steps for each in step.new_calls]
    if scopes.disclosure.has_outputs:
        parts = [span.part for found in issued for span in found.outputs]
        session.texts.contents([*parts, *(inner for part in parts for inner in part.nested)])
    return (_call(scopes, found) for found in issued)


def definitions(scopes: Scopes, conversation: str, name: str) -> list[Json]:
    """Each version that each client sent. Most logs have none."""
    try:
        found = find_definitions(scopes.profile(conversation).steps, name)
    except FootprintError:
        return []
    titles = (" · ".join(word for word in (part.name, step.request.client) if word) for part, step in found)
    return [_text(scopes, part, step, title, True) for (part, step), title in zip(found, titles, strict=True)]


def _call(scopes: Scopes, found: CallAndOutputs) -> Json:
    made, step, outputs = found
    disclosure = scopes.disclosure
    assert made.part  # it was issued
    texts = [_text(scopes, made.part, step, "arguments", disclosure.has_text)]
    for span, holder in outputs.items():
        texts.append(_text(scopes, span.part, holder, label(span), disclosure.has_outputs))
        texts += [_text(scopes, inner, holder, inner.category, disclosure.has_outputs) for inner in span.part.nested]
    return call_link(made, disclosure) | {
        "detail": printable(made.part.detail) if made.part.detail and disclosure.has_outputs else None,
        "texts": texts,
    }


def _text(scopes: Scopes, part: Part, step: Step, title: str, is_shown: bool) -> Json:
    session = scopes.whole.session
    return {
        "label": printable(title),
        "category": part.category,
        "tokens": session.measures([part], family_for(step))[0].tokens,
        "conversation": scopes.disclosure.conversation(step.conversation),
        "request": step.ordinal,
        "text": as_read(readable(part, session.texts.content(part))) if is_shown else None,
    }
