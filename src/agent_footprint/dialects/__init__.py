"""The model APIs. A new one is a module or a folder with a `Dialect`, and a line in `DIALECTS`."""

import re

from .anthropic import Anthropic
from .base import Dialect
from .chat import Chat
from .gemini import Gemini
from .responses import Responses

# Chat comes after Anthropic: both have `messages`, and Chat is what remains.
DIALECTS: tuple[Dialect, ...] = (Responses(), Gemini(), Anthropic(), Chat())

HISTORY_FIELDS = frozenset(name for dialect in DIALECTS for name in (dialect.history_field, *dialect.envelope_fields))
PREAMBLE_FIELDS = frozenset(
    name for dialect in DIALECTS for name in (*dialect.tool_fields, *dialect.instruction_fields)
)
# The fields that give a model something to read, or say where the server keeps it.
CONTENT_FIELDS = HISTORY_FIELDS | PREAMBLE_FIELDS | {"prompt", "previous_response_id", "conversation", "cachedContent"}

# These take a model request's body, or one much like it, and generate nothing.
_NOT_GENERATION = re.compile(
    r"(?:count[_-]?tokens|computeTokens|input_tokens|tokenize|embeddings|embed(?:Contents?)?|moderations|cachedContents"
    r"|batches|realtime|/audio/\w+|/threads)(?::rawPredict)?$",
    re.IGNORECASE,
)


def route(path: str) -> str:
    return path.partition("?")[0].rstrip("/")


def generates_nothing(path: str) -> bool:
    return bool(_NOT_GENERATION.search(route(path)))


def polled(method: str, path: str) -> tuple[Dialect, str] | None:
    """The dialect and the id of the earlier reply that a request fetches, streams or cancels."""
    for dialect in DIALECTS:
        if reply_id := dialect.polled_id(method, route(path)):
            return dialect, reply_id
    return None


def by_name(name: str | None) -> Dialect:
    return next(dialect for dialect in DIALECTS if dialect.name == name)


def by_path(path: str) -> Dialect | None:
    """The dialect that a URL path names. A gateway's own path gives None, and is known by its body."""
    return next((dialect for dialect in DIALECTS if dialect.path.search(route(path))), None)
