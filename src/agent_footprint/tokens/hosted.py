"""What the provider puts in the prompt for a tool that the request only names.

Each table gives tokens by the start of the tool's type, without the prompt that comes with any tool. The sources are
named as in families.py.
"""

from typing import Any

from ..wire.values import as_object, dig

GPT_4 = {
    "web_search": 289,  # fitted
    "file_search": 800,  # measured on replies that searched, so at most this
    "code_interpreter": 604,  # fitted on gpt-5
    "tool_search": 370,  # measured on requests with tools left to load
    "image_generation": 300,  # as the codex2api project measured it
}
# Reasoning models get a whole browsing tool. Fitted, on Codex.
GPT_5 = GPT_4 | {"web_search": 2700}

CLAUDE_4 = {
    "bash": 244,  # docs
    "text_editor": 700,  # docs
    "computer_toolset": 4220,  # docs
    "browser_toolset": 6310,  # docs
    "computer": 1218,  # docs: 735 for the definition, and 466 to 499 in the system prompt
    "web_search": 1710,  # measured on replies that searched
    "code_execution": 4190,  # fitted
    "memory": 1070,  # fitted
    "tool_search": 190,  # measured
}
# The newer tokeniser needs a third more for the same text, as the two figures for bash show.
CLAUDE_4_7 = CLAUDE_4 | {
    "bash": 325,  # docs
    "text_editor": 930,  # scaled
    "computer": 1620,  # scaled
    "web_search": 2376,  # fitted
    "code_execution": 5580,  # scaled
    "memory": 1425,  # scaled
    "tool_search": 360,  # measured
    "advisor": 750,  # measured
}

# Docs: what switching a toolset's member adds or removes. A member with no figure is assumed to be of typical size.
_OPTIONAL_MEMBERS = ("file_upload", "javascript_exec", "read_console", "read_network")
_MEMBER = 220
_COMPUTER_ZOOM = 410


def hosted_tokens(form: str, definition: Any, table: dict[str, int]) -> int | None:
    """None for a tool that the table does not know."""
    prefix = next((prefix for prefix in table if form.startswith(prefix)), None)
    if prefix is None:
        return None
    tokens = table[prefix]
    for member, config in as_object(dig(definition, "configs")).items():
        is_enabled = dig(config, "enabled")
        if member in _OPTIONAL_MEMBERS:
            tokens += _MEMBER if is_enabled is True else 0
        elif is_enabled is False:
            tokens -= _COMPUTER_ZOOM if (prefix, member) == ("computer_toolset", "zoom") else _MEMBER
    return max(tokens, 0)
