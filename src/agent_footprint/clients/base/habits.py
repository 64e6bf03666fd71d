"""What can be known about a client."""

import re
from collections.abc import Mapping
from itertools import chain, islice

from ...model import Content, Kind, Origin, Part, Request
from ...wire.events import parse
from ...wire.limits import Unreadable
from ...wire.sizes import utf8
from ...wire.values import Json, as_name, as_object, as_text
from .details import call_detail

ToolName = tuple[str | None, str | None, Origin]  # the tool's own name, its server, and who defines it
_SYSTEM_ROLES = ("system", "developer")


class Habits:
    """How a client names itself, its tools and its conversations, and the texts that it adds to a request."""

    name: str | None = None
    user_agent = ""
    # A plain word to look for first, and the pattern that confirms a cut.
    cut_markers: tuple[tuple[str, re.Pattern[str]], ...] = ()
    # How the prompts start that make a request something other than a turn.
    prompts: tuple[tuple[str, Kind], ...] = ()
    # How the client's own text starts when it is sent in the user's name.
    instruction_prefixes: tuple[str, ...] = ()

    def recognises(self, headers: Mapping[str, str], settings: Json) -> bool:
        return self.user_agent in headers.get("user-agent", "").lower()

    def identify(self, request: Request, settings: Json, headers: Mapping[str, str]) -> None:
        """Fill in the request's thread and kind."""
        # A prompt counts at the start or as the last word; further back it is only history.
        opening = (part for part in chain(request.preamble, request.history) if part.category != "tool_definitions")
        for part in chain(request.history[-1:], (part for part in islice(opening, 4) if part.role in _SYSTEM_ROLES)):
            if part.implies:
                request.kind = part.implies
                return

    def split_name(self, name: str | None, namespace: str | None) -> ToolName:
        if namespace and namespace.startswith("mcp__"):
            return name, namespace.removeprefix("mcp__").removesuffix("__"), "mcp"
        if name and (match := re.fullmatch(r"mcp__(.+?)__(.+)", name)):
            return match[2], match[1], "mcp"
        return name, namespace, "client" if self.name else "application"

    def annotate(self, part: Part, content: Content) -> Part:
        """A new part, with what only the client's habits tell about it."""
        if part.category in ("tool_definitions", "tool_calls"):
            tool, server, origin = self.split_name(part.name, part.namespace)
            detail = as_name(call_detail(tool, part.form, content)) if part.category == "tool_calls" else None
            return part._replace(tool=tool, server=server, origin=part.origin or origin, detail=detail)
        if part.category == "tool_outputs":
            for word, pattern in self.cut_markers:
                if word in content.text and pattern.search(content.text):
                    return part._replace(truncated=True)
        elif part.category in ("user", "instructions"):
            start = content.text[:200].lstrip()
            implies = next((kind for prefix, kind in self.prompts if start.startswith(prefix)), None)
            if implies or start.startswith(self.instruction_prefixes):
                return part._replace(category="instructions", implies=implies)
        return part


def marker(word: str, pattern: str) -> tuple[str, re.Pattern[str]]:
    return word, re.compile(pattern)


def embedded_json(value: object) -> Json:
    """An object that a client sends as JSON inside a string."""
    try:
        return as_object(parse(utf8(as_text(value))))
    except Unreadable:
        return {}


def offers_tools(request: Request) -> bool:
    """Whether the request offers a tool that the client would run."""
    return any(part.origin != "provider" for part in request.tools)
