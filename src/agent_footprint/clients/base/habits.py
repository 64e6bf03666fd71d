"""What can be known about a client."""

import re
from collections.abc import Mapping
from itertools import chain, islice

from ...model import Content, Kind, Origin, Part, Request
from ...wire.events import parse
from ...wire.limits import Unreadable
from ...wire.sizes import digest, utf8
from ...wire.values import Json, as_name, as_object, as_text
from .details import call_detail, prints_file, skills_loaded
from .instructions import Markup
from .purposes import purpose_of

ToolName = tuple[str | None, str | None, Origin]  # the tool's own name, its server, and who defines it
_SYSTEM_ROLES = ("system", "developer")
_LEADING_PARTS = 4  # where a history holds the tools, they come first


class Habits:
    """How a client names itself, its tools and its conversations, and the texts that it adds to a request."""

    name: str | None = None
    user_agent = ""
    # A plain word to look for first, and the pattern that confirms a cut.
    cut_markers: tuple[tuple[str, re.Pattern[str]], ...] = ()
    # What it writes before a tool's own output, and leaves out when it holds that against its limit.
    output_header: re.Pattern[str] | None = None
    # How the prompts start that make a request something other than a turn.
    prompts: tuple[tuple[str, Kind], ...] = ()
    # How the client's own text starts when it is sent in the user's name.
    instruction_prefixes: tuple[str, ...] = ()
    markup = Markup()

    def recognises(self, headers: Mapping[str, str], settings: Json) -> bool:
        return self.user_agent in headers.get("user-agent", "").lower()

    def identify(self, request: Request, settings: Json, headers: Mapping[str, str]) -> None:
        """Fill in the request's thread and kind."""
        prompts = _prompts(request)
        if implied := next((part.implies for part in prompts if part.implies), None):
            request.kind = implied
        elif request.kind == "turn" and any(part.purpose for part in prompts):
            self._judge_wording(request, prompts)

    def _judge_wording(self, request: Request, prompts: list[Part]) -> None:
        purposes = {part.purpose for part in prompts}
        if offers_tools(request):
            # Some clients keep their tools in a request for a summary, so that it is served from the cache.
            if self.name is None and prompts[0].purpose == "summary" and prompts[0].role == "user":
                request.suspected_kind = "compaction"
        elif "title" in purposes:
            request.kind = request.suspected_kind = "side"  # a title may come before its conversation
        else:
            request.suspected_kind = "compaction" if "summary" in purposes else "side"

    def default_window(self, model: str, peak_tokens: int) -> int | None:
        """The context size that the client works to, in a conversation that reached this size; None for the model's."""
        return None

    def split_name(self, name: str | None, namespace: str | None) -> ToolName:
        if namespace and namespace.startswith("mcp__"):
            return name, namespace.removeprefix("mcp__").removesuffix("__"), "mcp"
        if name and (match := re.fullmatch(r"mcp__(.+?)__(.+)", name)):
            return match[2], match[1], "mcp"
        return name, namespace, "client" if self.name else "application"

    def annotate(self, part: Part, content: Content) -> Part:
        """A new part, with what only the client's habits tell about it."""
        part = self._classified(part, content)
        if part.category == "tool_calls":
            skills = skills_loaded(part.tool, content)
            return part._replace(skills=skills) if skills else part
        sections = self.markup.sections(part, content)
        return part._replace(sections=sections) if sections else part

    def _classified(self, part: Part, content: Content) -> Part:
        if part.category in ("tool_definitions", "tool_calls"):
            tool, server, origin = self.split_name(part.name, part.namespace)
            detail, gist = None, b""
            if part.category == "tool_calls":
                detail = as_name(call_detail(tool, part.form, content))
                gist = digest(part.name, content.text.replace(" ", ""))  # a client may space the JSON its own way
            origin, prints = part.origin or origin, prints_file(detail, content)
            return part.changed(tool=tool, server=server, origin=origin, detail=detail, gist=gist, prints_file=prints)
        if part.category == "tool_outputs":
            if header := self.output_header and self.output_header.match(content.text):
                part = part.changed(header_end=header.end())
            for word, pattern in self.cut_markers:
                if word in content.text and pattern.search(content.text):
                    return part._replace(truncated=True)
        elif part.category in ("user", "instructions"):
            start = content.text[:200].lstrip()
            implies = next((kind for prefix, kind in self.prompts if start.startswith(prefix)), None)
            if implies or start.startswith(self.instruction_prefixes):
                return part._replace(category="instructions", implies=implies)
            if purpose := purpose_of(content.text):
                return part._replace(purpose=purpose)
        return part


def _prompts(request: Request) -> list[Part]:
    """The parts that can say what a request is for: its last word, and its system prompt. The rest is history."""
    last_word: list[Part] = []
    for part in reversed(request.history):
        last_word.insert(0, part)
        if part.role not in _SYSTEM_ROLES:  # a client's reminders may follow the user's message
            break
    opening = (part for part in chain(request.instructions, request.history) if part.category != "tool_definitions")
    return last_word + [part for part in islice(opening, 4) if part.role in _SYSTEM_ROLES]


def marker(word: str, pattern: str) -> tuple[str, re.Pattern[str]]:
    return word, re.compile(pattern)


def embedded_json(value: object) -> Json:
    """An object that a client sends as JSON inside a string."""
    try:
        return as_object(parse(utf8(as_text(value))))
    except Unreadable:
        return {}


def offers_tools(request: Request) -> bool:
    """Whether the request offers a tool that the client would run, or leaves its tools to the server."""
    if request.inherits_preamble or request.continues or any(part.origin != "provider" for part in request.tools):
        return True
    return any(part.category == "tool_definitions" for part in request.history[:_LEADING_PARTS])
