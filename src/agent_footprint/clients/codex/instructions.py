"""How Codex marks its instructions. It does not mark what a hook prints, so that counts as `other`."""

from collections.abc import Iterator

from ...model import Content, Part, TextSection
from ..base.details import skill_folders
from ..base.instructions import SUB_AGENTS, Marker, Markup, tag

_NO_INSTRUCTIONS = "Tools in the "  # how it describes a server that gave none


class CodexMarkup(Markup):
    """The words around Codex's memory files, skills and servers."""

    markers = (
        Marker("# AGENTS.md instructions for ", "memory", r"\1/AGENTS.md", r"# AGENTS\.md instructions for (.+)"),
        Marker("# AGENTS.md instructions\n", "memory", "~/.codex/AGENTS.md"),
        Marker("<user_instructions>", "memory", "AGENTS.md"),
        # The user's own file comes first, and then those of the project, with nothing between them.
        Marker(
            "<INSTRUCTIONS>",
            "memory",
            "~/.codex/AGENTS.md",
            r"<INSTRUCTIONS>(?=(?s:.{0,200000}?)\n--- project-doc ---\n)",
            end=r"\n--- project-doc ---\n",
        ),
        tag("skills_instructions", "skills", entry=r"^(?:- (.{1,128}?): (?=.*\(file: )|### |</skills)"),
        tag("tools", "tool_names", entry=r"^(?:- mcp__(\w{1,80})|- |</tools>)"),
        tag("environment_context", "environment"),
        tag("permissions instructions", "environment", "permissions"),
        tag("collaboration_mode", "other", "collaboration mode"),
        tag("plugins_instructions", "other", "plugins"),
        tag("apps_instructions", "other", "apps"),
        tag("multi_agent_role", "other", SUB_AGENTS),
        tag("multi_agent_mode", "other", SUB_AGENTS),
        tag("turn_aborted", "reminder"),
        Marker("Approved command prefix saved:", "reminder"),
    )
    embedded = (Marker("<skill>\n<name>", "loaded_skill", r"\1", r"<skill>\n<name>([^<\n]{1,128})<", end="</skill>"),)

    def sections(self, part: Part, content: Content) -> tuple[TextSection, ...]:
        is_namespace = part.category == "tool_definitions" and part.name is None and part.origin == "mcp"
        if is_namespace and content.text and not content.text.startswith(_NO_INSTRUCTIONS):
            return (TextSection("mcp", part.server, 0, len(content.text)),)
        return super().sections(part, content)

    def entries(self, text: str, section: TextSection, marker: Marker) -> Iterator[TextSection]:
        """A skill's name need not be its folder's, and its entry ends with the path."""
        for entry in super().entries(text, section, marker):
            folders = skill_folders(text[entry.start : entry.end]) if entry.kind == "skills" and entry.name else ()
            yield entry._replace(folder=folders[-1]) if folders else entry
