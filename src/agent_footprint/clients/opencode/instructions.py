"""How opencode marks its instructions, which are all in one system message."""

from ..base.instructions import Marker, Markup, tag


class OpencodeMarkup(Markup):
    """The words around opencode's memory files, skills and servers."""

    markers = (
        Marker("You are powered by the model", "environment"),
        Marker("Instructions from: ", "memory", r"\1", r"Instructions from: (.+)"),
        tag("mcp_instructions", "mcp", entry=r'^(?: *<server name="([^"\n]{1,128})">|</mcp_instructions>)'),
        Marker(
            "Skills provide specialized instructions",
            "skills",
            end=r"</available_skills>\s*",
            entry=r"^(?: *<skill>\s*<name>([^<\n]{1,128})</name>|</available_skills>)",
        ),
    )
