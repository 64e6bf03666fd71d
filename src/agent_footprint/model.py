"""The neutral vocabulary. Dialects produce it, and tables are made from it alone."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from .wire.values import Json

Category = Literal[
    "instructions", "tool_definitions", "user", "assistant", "reasoning", "tool_calls", "tool_outputs", "media", "other"
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Kind = Literal["turn", "warmup", "compaction", "side"]
Origin = Literal["mcp", "client", "provider", "application"]


@dataclass(slots=True, frozen=True)
class Media:
    kind: str  # image, audio, video or document
    mime: str | None = None
    data: str | None = None  # base64; None for a URL or a file id
    detail: str | None = None


@dataclass(slots=True)
class Content:
    """What a part says. It is dropped once the part has been measured, so that no body stays in memory."""

    text: str = ""  # prose, a call's arguments, an output's text, or a definition's description
    value: Any = None  # the wire value: of a call's arguments, of an output, or of a whole definition
    schema: Any = None  # a definition's parameters
    media: Media | None = None
    opaque_bytes: int = 0  # encrypted reasoning and signatures, which are never tokenised as text


@dataclass(slots=True, eq=False)
class Part:
    """The smallest piece of a context: one text block, call, output, image or tool definition."""

    category: Category
    content: Content | None
    key: bytes = b""  # equal for parts that the model sees as equal, whatever their cache marks or ids
    size: int = 0  # its share of the body; nested parts hold their own
    role: str = ""
    opens_message: bool = False
    form: str = ""  # the wire's own type name, such as `custom_tool_call` or `web_search_20250305`

    # Calls, outputs and definitions. A namespace's own description is a definition with no name.
    name: str | None = None
    namespace: str | None = None
    tool: str | None = None  # `name` without the client's prefix
    server: str | None = None
    origin: Origin | None = None
    call_id: str | None = None
    value_size: int = 0  # of the arguments, the output's value or the definition
    detail: str | None = None
    deferred: bool = False  # a definition that the model sees only after a search has loaded it
    loads: tuple[str, ...] = ()  # the deferred definitions that this part loads
    nested: tuple["Part", ...] = ()  # media and definitions inside an output; they follow it in the history
    is_error: bool = False
    truncated: bool = False
    structured_key_present: bool = False
    implies: Kind | None = None  # the text is a client's known prompt for this kind of request
    nonce: str | None = None  # text that changes on each request, and so is left out of `key`

    # Filled offline only.
    tokens: int = 0
    traits: Any = None


@dataclass(slots=True)
class Request:
    dialect: str | None
    model: str | None = None
    platform: str | None = None  # a service that counts this dialect's tokens in its own way
    client: str | None = None
    kind: Kind = "turn"
    thread: str | None = None  # the client's own name for the conversation
    parent_thread: str | None = None
    previous_response_id: str | None = None
    stateful: bool = False  # it continues state that the server holds
    streamed: bool = False
    preamble: tuple[Part, ...] = ()  # definitions and instructions outside the history field
    history: list[Part] = field(default_factory=list)
    settings: Json = field(default_factory=dict)  # the body's other fields, as sent
    size: int | None = None
    input_bytes: int | None = None
    tools_bytes: int | None = None
    problem: str | None = None  # why the body could not be read


@dataclass(slots=True, frozen=True)
class Usage:
    """The provider's figures, or None for each one that it did not give."""

    input_tokens: int | None = None  # cache reads and writes included
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None  # both lifetimes
    cache_write_1h_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included
    reasoning_tokens: int | None = None
    model: str | None = None  # set where a pass ran on another model than the request's
    web_searches: int | None = None


@dataclass(slots=True)
class Reply:
    id: str | None = None
    model: str | None = None
    parts: list[Part] = field(default_factory=list)
    streamed: bool = False
    finished: bool = False  # the terminal event arrived
    cancelled: bool = False  # and says that the client asked for the end
    error: str | None = None  # the provider's own error
    usage: Usage | None = None
    passes: tuple[Usage, ...] = ()  # what was billed, where that is not `usage` alone
    context_tokens: int | None = None  # the request's reported size; None where usage sums several passes
    cache_miss_reason: str | None = None  # the provider's own diagnosis
    problem: str | None = None  # why the body could not be read
