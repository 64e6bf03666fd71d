"""How Claude Code marks its instructions. Newer models get many of them in one system message, and older ones each in
a `<system-reminder>`."""

import re
from collections.abc import Iterator

from ...model import TextSection
from ..base.instructions import SUB_AGENTS, Marker, Markup, tag

SKILLS_HEADING = "The following skills are available for use with the Skill tool:"
SERVERS_HEADING = "# MCP Server Instructions"
DEFERRED_HEADING = "The following deferred tools are now available via ToolSearch."
AGENTS_HEADING = "Available agent types for the Agent tool:"

_PARAGRAPH_END = r"\n\n"
_SERVER_PREFIXES = ("plugin:", "claude.ai ")  # a log may name none of such a server's tools


class ClaudeMarkup(Markup):
    """The words around Claude Code's memory files, skills, servers and hooks."""

    markers = (
        Marker("Contents of ", "memory", r"\1", r"Contents of ((?:[/~]|[A-Z]:\\).{0,300}?)(?: \([^()\n]*\))?:\n"),
        Marker(SKILLS_HEADING, "skills", entry=r"^- ([\w.-]{1,64}(?::[\w.-]{1,64}){0,3})(?=: |$)"),
        Marker(SERVERS_HEADING, "mcp", entry=r"^## ([\w.:-]{1,80}|claude\.ai .{1,60})$"),
        Marker(" hook ", "hook", r"\1", r"([A-Z]\w{1,40})(?::\S+)? hook (?:success|additional context|blocking error)"),
        Marker(DEFERRED_HEADING, "tool_names", end=r"\n\n|\Z", entry=r"^(?:mcp__([\w-]{1,80}?)__|[A-Z]\w*$)"),
        Marker(AGENTS_HEADING, "other", SUB_AGENTS),
        Marker("# Environment\nYou have been invoked", "environment", end=_PARAGRAPH_END),
        Marker("You are powered by the model", "environment", end=_PARAGRAPH_END),
        tag("env", "environment"),
        Marker("gitStatus: ", "environment", "git status"),
        Marker("# gitStatus\n", "environment", "git status"),
        Marker("# currentDate\n", "environment"),
        Marker("# userEmail\n", "environment"),
        Marker("Today's date is ", "environment"),
        Marker("<total_tokens>", "reminder"),
        Marker("# important-instruction-reminders", "reminder"),
        Marker("IMPORTANT: this context may or may not", "reminder", line=r"\s*IMPORTANT: this context may"),
        Marker("While auto mode is active", "reminder"),
        Marker("## Auto Mode Active", "reminder"),
        Marker("Plan mode is active", "reminder"),
    )
    embedded = (
        Marker("Base directory for this skill: ", "loaded_skill", r"\1", r"Base directory for .*[/\\]([\w.-]+)\n"),
    )
    aside = "reminder"

    def entries(self, text: str, section: TextSection, marker: Marker) -> Iterator[TextSection]:
        found = super().entries(text, section, marker)
        if section.kind != "mcp":
            yield from found
            return
        # A server's instructions may have headings of their own, so a later one may be no server's name.
        is_doubtful = False
        for each in found:
            name = each.name and re.sub(r"[^A-Za-z0-9_-]", "_", each.name)  # as in the names of its tools
            is_server = (each.name or "").startswith(_SERVER_PREFIXES)
            yield each._replace(name=name, is_doubtful=is_doubtful and not is_server)
            is_doubtful = name is not None
