"""Where the estimated tokens went, as a tree from category to server, tool and call, in which the parts add up."""

from dataclasses import dataclass, field

from ...analysis.profile import Profile
from ...analysis.span_table import SpanColumns
from ...analysis.summary import rows
from ...escaping import printable
from ...model import CATEGORIES, CATEGORY_INDEX
from ...phrases import qualified
from ...session.spans import Span, totals_up_to
from ...wire.values import Json
from .disclosure import Disclosure

_MOST_CHILDREN = 24  # the smaller ones share a cell
_OPENED = ("tool_definitions", "tool_calls", "tool_outputs")
_REST = "the provider's own prompt"


@dataclass(slots=True)
class _Node:
    tokens: int = 0
    link: Json | None = None  # to a call or a tool
    children: dict[str, "_Node"] = field(default_factory=dict)

    def add(self, path: list[str], tokens: int, link: Json | None) -> None:
        node = self
        for name in path:
            node.tokens += tokens
            node = node.children.setdefault(name, _Node())
        node.tokens += tokens
        node.link = link


def token_map(profile: Profile, disclosure: Disclosure) -> Json:
    totals = map(sum, zip(*(step.tokens for step in profile.steps if step.tokens), strict=True))
    inside = _by_category(profile, disclosure)
    root = _Node()
    for category, total in zip(CATEGORIES, totals, strict=False):
        node = inside.children.get(category, _Node())
        if node.tokens > total:  # the provider leaves some out, and does not say of which parts
            node = _Node()
        elif 0 < node.tokens < total:
            node.children[_REST] = _Node(total - node.tokens)
        node.tokens = total
        root.children[category] = node
        root.tokens += total
    return _as_json("all", root)


def _by_category(profile: Profile, disclosure: Disclosure) -> _Node:
    timeline = profile.spans.timeline
    entered = [
        (span, step.conversation)
        for step in profile.session.steps
        if timeline.has(step.conversation)
        for span in step.context.entered()
        if span.part.category in _OPENED
    ]
    spans, root = SpanColumns(timeline, entered), _Node()
    is_of_several = len(set(spans.conversations)) > 1
    for span, held in zip(spans.spans, spans.held.tolist(), strict=True):
        path, link = _place(span, disclosure, is_of_several)
        root.add([span.part.category, *path], _own_tokens(span) * held, link)
    for source in rows(profile.instructions):
        name = f"{source['kind']}: {disclosure.sentence(source['name'])}" if source["name"] else source["kind"]
        root.add(["instructions", name], source["carried_tokens"], None)
    return root


def _own_tokens(span: Span) -> int:
    """Without the instructions inside it, such as a skill that an output holds, which count in their own category."""
    index = CATEGORY_INDEX[span.part.category]
    return span.totals.by_category[index] - totals_up_to(span.below).by_category[index]


def _place(span: Span, disclosure: Disclosure, is_of_several: bool) -> tuple[list[str], Json | None]:
    """The names that lead to a span from its category, and what the last of them opens."""
    call = span.call
    part = call.part if call else span.part
    if part is None:
        return ["calls that were not captured"], None
    path = [part.server, part.tool or "its description"] if part.server else [part.tool or "(unnamed)"]
    if part.server:
        path[0] = f"{part.server} (server)"
    if call is None:
        return path, {"tool": printable(qualified(part.server, part.tool))} if part.tool else None
    conversation, name = disclosure.conversation(call.conversation), f"call {call.ordinal}"
    if disclosure.has_outputs and part.detail:
        name += f": {part.detail}"
    if is_of_several:
        name += f" in {conversation}"
    return [*path, name], {"conversation": conversation, "call": call.ordinal}


def _as_json(name: str, node: _Node) -> Json:
    children = sorted(((key, child) for key, child in node.children.items() if child.tokens), key=_largest_first)
    if len(children) > _MOST_CHILDREN:
        smaller = children[_MOST_CHILDREN - 1 :]
        children[_MOST_CHILDREN - 1 :] = [(f"{len(smaller):,} more", _Node(sum(child.tokens for _, child in smaller)))]
    return {
        "name": printable(name),
        "tokens": node.tokens,
        "link": node.link,
        "children": [_as_json(key, child) for key, child in children],
    }


def _largest_first(item: tuple[str, _Node]) -> int:
    return -item[1].tokens
