"""What each agent client does on the wire. An unknown client still gives correct sizes."""

from collections.abc import Mapping

from ..model import Json
from .base import Client
from .claude import Claude
from .codex import Codex
from .gemini import GeminiCli
from .grok import Grok
from .opencode import Opencode

CLIENTS: tuple[Client, ...] = (Codex(), Claude(), GeminiCli(), Opencode(), Grok())


class _Unknown(Client):
    """An application, or a known client behind a gateway that hides its name."""

    cut_markers = tuple(marker for client in CLIENTS for marker in client.cut_markers)
    prompts = tuple(prompt for client in CLIENTS for prompt in client.prompts)
    instruction_prefixes = tuple(prefix for client in CLIENTS for prefix in client.instruction_prefixes)


UNKNOWN = _Unknown()


def recognise(headers: Mapping[str, str], settings: Json) -> Client:
    return next((client for client in CLIENTS if client.recognises(headers, settings)), UNKNOWN)


def by_name(name: str | None) -> Client:
    return next((client for client in CLIENTS if client.name == name), UNKNOWN)
