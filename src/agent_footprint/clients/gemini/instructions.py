"""How Gemini CLI marks its instructions. Those of the project and of the servers are in the first message."""

from ..base.instructions import SUB_AGENTS, Marker, Markup, tag

_MEMORY = Marker(
    "--- Context from: ", "memory", r"\1", r"--- Context from: (.+) ---", end=r"--- End of Context from: .+ ---\s*"
)
_HOOK = tag("hook_context", "hook")
_SERVER = "The following are instructions provided by the tool server "


class GeminiMarkup(Markup):
    """The words around Gemini CLI's memory files, skills, servers and hooks."""

    markers = (
        _MEMORY,
        _HOOK,
        Marker(_SERVER, "mcp", r"\1", _SERVER + "'(.+)':", end=r"---\[end of server instructions\]---\s*"),
        Marker("<session_context>", "environment"),
        Marker("# Available Sub-Agents\n", "other", SUB_AGENTS, end=r"\n(?=# )"),
        Marker(
            "# Available Agent Skills\n",
            "skills",
            end=r"</available_skills>\s*",
            entry=r"^(?: *<skill>\s*<name>([^<\n]{1,128})</name>|</available_skills>)",
        ),
    )
    embedded = (_MEMORY, _HOOK)
