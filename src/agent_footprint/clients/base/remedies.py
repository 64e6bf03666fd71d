"""What the user of a client can change, in sentences that can be followed to the letter.

A method gives None where the client has no such lever. What is to be typed stands between backticks.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ...model import Part


class Feature(NamedTuple):
    """Built-in tools that work together, so that they are switched off together or not at all."""

    tools: tuple[str, ...]  # by their names, or by the name of their namespace
    needed_by: tuple[str, ...] = ()  # they stay if one of these other tools is in use
    instructions: tuple[str, ...] = ()  # the names of the instructions that leave with them


class OutputCut(NamedTuple):
    """What a client's limit on outputs does to one kind of output, as measured on the real client."""

    notice_tokens: int = 0  # that it adds to an output that it has cut
    unit: Literal["bytes", "characters"] = "bytes"
    per_number: float = 1  # how many of those each one of the setting's number allows
    preview_characters: int | None = None  # all that it keeps, where that is not as much as the limit allows


class Length(NamedTuple):
    """How long a text should be. A person can count its characters, and not its tokens."""

    tokens: int
    characters: int

    def __str__(self) -> str:
        return f"{self.characters:,} characters (about {self.tokens:,} tokens)"


class Remedies:
    """The levers of an application that calls a model through an SDK, or of a client that we do not know.

    Each known client has a subclass.
    """

    name: str | None = None
    # The built-in tools that the user can do without. Any other one is core, also one that is newer than this list.
    features: tuple[Feature, ...] = ()
    tools_for_servers: tuple[str, ...] = ()  # the built-in tools that it offers only while it has an MCP server
    memory_file = "the agent's instructions"
    compact_now = "have the agent summarise its history"  # within a sentence
    compacts_within_a_task = True  # and not only in front of the user's next message
    agents_without_memory: tuple[str, ...] = ()  # the built-in sub-agents that are not given that file
    side_prompts: tuple[str, ...] = ()  # how the prompts start that `fewer_side_requests` stops

    def without_features(self, features: Sequence[Feature], tools: Sequence[str]) -> str | None:
        """Switch off some of `features`, of which the client offered these tools."""
        return None

    def without_server(self, server: str, tools: Sequence[Part], declared: Sequence[str] = ()) -> str | None:
        """Switch off an MCP server.

        `tools` are its definitions, as far as they were seen, and `declared` the names above its instructions.
        """
        return f"Take {server} off the agent's list of MCP servers."

    def without_tools(self, tools: Sequence[Part]) -> str | None:
        """Switch off some tools of one MCP server, or some of an application's own."""
        names = ", ".join(str(part.name) for part in tools)
        return f"If the agent is yours to change, leave these out of the tools that it offers: {names}."

    def limit_outputs(self, number: int) -> str | None:
        """Set the client's one limit on the length of outputs."""
        return None

    def cut_of(self, call: Part, *, is_error: bool = False) -> OutputCut | None:
        """What that limit does to the output of that call. None where it does not apply."""
        return None

    def compact_at(self, tokens: int) -> str:
        return f"Have the agent summarise its history once the context reaches {tokens:,} tokens."

    def clear_context(self) -> str:
        return "Start a new conversation for each new task."

    def cache_lifetime(self, seconds: int, *, sub_agent: bool = False) -> str | None:
        """Ask for 5 minutes or an hour of Anthropic's cache."""
        return f'Set `"ttl": "{lifetime_name(seconds)}"` in each `cache_control` of the request.'

    def wait_for_servers(self) -> str | None:
        """Hold the first request back until the MCP servers have connected."""
        return None

    def fewer_side_requests(self) -> str | None:
        return None

    def shorter_memory(self, file: str, length: Length) -> str:
        return f"Shorten {file} to {length}. Move the rest to files that the model can read when it needs them."

    def can_hide_skill(self, skill: str) -> bool:
        return True

    def without_skills(self, skills: Sequence[str]) -> str | None:
        """Take skills off the list that the model reads."""
        return None

    def shorter_hook(self, event: str, length: Length) -> str | None:
        return None

    def shorter_server_instructions(self, server: str, length: Length) -> str | None:
        return f"Shorten the `instructions` that {server} declares to {length}, or ask its author to."


def add_json(file: str, settings: Mapping[str, Any]) -> str:
    return f"Add `{json.dumps(settings, ensure_ascii=False)}` to {file}."


def wire_names(tools: Sequence[Part]) -> list[str]:
    return sorted({part.name for part in tools if part.name})


def lifetime_name(seconds: int) -> str:
    return "1h" if seconds >= 3600 else "5m"


def hook_remedy(event: str, length: Length, files: str) -> str:
    hooks = f"{event} hooks" if event else "hooks"
    return f"Have the {hooks} print at most {length}. Your own are under `hooks` in {files}."
