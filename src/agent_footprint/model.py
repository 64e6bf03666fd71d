"""The neutral vocabulary. Every source produces it, and everything else is made from it alone."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from .formats.tags import Audit

Category = Literal[
    "instructions", "tool_definitions", "user", "assistant", "reasoning", "tool_calls", "tool_outputs", "media", "other"
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
CATEGORY_INDEX: dict[Category, int] = {category: index for index, category in enumerate(CATEGORIES)}
# One figure for each category, in that order.
ByCategory = tuple[int, ...]
NOTHING: ByCategory = (0,) * len(CATEGORIES)
UNSEEN = "unseen"  # in the tables, the category of reported input that is in no part

Kind = Literal["turn", "warmup", "compaction", "side"]
Purpose = Literal["title", "summary", "errand"]
Origin = Literal["mcp", "client", "provider", "application"]
Outcome = Literal["completed", "cancelled", "cut", "error", "blocked"]
SectionKind = Literal[
    "base", "memory", "skills", "loaded_skill", "mcp", "tool_names", "hook", "reminder", "environment", "other"
]

# The forms of part that change what the server shows the model.
SUMMARY = "compaction"  # stands for the history that a compaction replaced
REFERENCE = "item_reference"  # stands for an item of an earlier reply
PROGRAM_CALL = "program_call"  # made by the model's own code, which also gets the output
PASSING = "passing_instructions"  # shown only until the user's next message
WITHDRAWAL = "tool_removal"  # takes tools away from here on
LISTED_TOOL = "listed_tool"  # a definition that a hosted MCP server listed

GROUPINGS = ("day", "project", "model", "conversation")  # of a bill
PROBE_CALL_MARK = "_probe"  # in the id of each call that a probe's script makes, before its number

STREAM_CUT = "the upstream cut the stream before its terminal event"


class Media(NamedTuple):
    """An image, a recording or a document."""

    kind: str  # image, audio, video or document
    mime: str | None = None
    data: str | None = None  # base64; None for a URL or a file id
    detail: str | None = None


class Content(NamedTuple):
    """What a part says."""

    text: str = ""  # prose, a call's arguments, an output's text, or a definition's description
    value: Any = None  # the wire value: of a call's arguments, of an output, or of a whole definition
    schema: Any = None  # a definition's parameters
    media: Media | None = None
    opaque_bytes: int = 0  # encrypted reasoning and signatures, which are never tokenised as text


class ToolChange(NamedTuple):
    """Offers or withdraws tools. Without a name it means a whole namespace or server, and without either, all tools."""

    offers: bool
    namespace: str | None
    name: str | None


class TextSection(NamedTuple):
    """A stretch of a part's text that holds instructions from one source."""

    kind: SectionKind
    name: str | None  # the file, skill, server or hook event
    start: int
    end: int
    is_doubtful: bool = False  # its name may be just a heading within the section before
    folder: str | None = None  # of a listed skill that the model loads by reading its file


class Part(NamedTuple):
    """The smallest piece of a context: one text block, tool call, output, image or tool definition.

    It has two identities. Parts with one `key` are the same to a prompt cache, whatever their cache marks. Parts with
    one `content_id` say exactly the same, and that id finds their text and their size in tokens.
    """

    category: Category
    key: bytes
    # A dialect sets the content. The parser takes it out and sets its id, so that a session holds no text.
    content: Content | None = None
    content_id: bytes = b""
    size: int = 0  # its share of the body, where there is one; nested parts hold their own
    role: str = ""
    opens_message: bool = False
    form: str = ""  # the wire's own type name, such as `custom_tool_call` or `web_search_20250305`
    item_id: str | None = None  # the server's name for the reply item that it belongs or refers to
    implies: Kind | None = None  # the text is a client's known prompt for this kind of request
    purpose: Purpose | None = None  # what the wording of any other prompt suggests
    cache_seconds: int = 0  # the lifetime that its cache mark asks for; 0 without a mark
    is_nonce: bool = False  # the text changes with each request, and so is left out of `key`
    is_hidden: bool = False  # it is sent, but the model does not read it, so it counts no tokens

    # Calls, outputs and definitions. A namespace's own description is a definition with no name.
    name: str | None = None
    namespace: str | None = None
    tool: str | None = None  # `name` without the client's prefix
    server: str | None = None
    origin: Origin | None = None
    call_id: str | None = None
    gist: bytes = b""  # equal for calls to one tool with the same arguments, whatever their ids
    value_size: int = 0  # of the arguments, the output's value or the definition
    detail: str | None = None  # the program that a call ran, or the file that it read
    prints_file: bool = False  # a command that does nothing else
    deferred: bool = False  # a definition that the model sees only after a search has loaded it
    loads: tuple[str, ...] = ()  # the deferred definitions that this part loads
    tool_changes: tuple[ToolChange, ...] = ()
    is_withdrawn: bool = False  # a definition that is still read, of a tool that is no longer offered
    nested: tuple["Part", ...] = ()  # media and definitions inside an output; they follow it in the history
    is_error: bool = False
    truncated: bool = False
    header_end: int = 0  # in an output's text, of what the client says before the tool's own words
    uncut_size: int | None = None  # of an output before the client cut it, where a log tells
    structured_key_present: bool = False
    sections: tuple[TextSection, ...] = ()  # the instructions that the client has marked in its text
    skills: tuple[str, ...] = ()  # those that a call loads

    def changed(self, **fields: Any) -> "Part":
        """`_replace` at twice the speed, for the steps that every part goes through."""
        values = list(self)
        for name, value in fields.items():
            values[_PART_FIELDS[name]] = value
        return tuple.__new__(Part, values)


_PART_FIELDS = {name: index for index, name in enumerate(Part._fields)}


class Options(NamedTuple):
    """The settings of a request that change what the model reads."""

    forces_call: bool = False
    thinking: str | None = None  # the kind of extended thinking
    pro_mode: bool = False
    response_schema: Any = None
    keeps_reasoning: bool = False  # of earlier turns too, where the model would by default drop it
    drops_reasoning: bool = False  # of earlier turns, where the model would by default keep it
    cache_key: str | None = None
    # The lifetime that the request as a whole asks of the cache; 0 where only marked parts are to be cached.
    cache_seconds: int | None = None
    # The other settings that a provider may key its cache on, as names of `pricing.caching` and compact JSON.
    cache_settings: tuple[tuple[str, str], ...] = ()
    media_detail: str | None = None  # for media that names none of its own
    text_tools: frozenset[str] = frozenset()  # the tools that the model calls by writing XML
    reads_from_summary: bool = False  # the server ignores the history before the last summary
    compact_at: int | None = None  # from this many tokens, the server summarises before it answers
    spared_tools: tuple[str, ...] = ()  # the server never clears their outputs
    clears_arguments: bool | tuple[str, ...] = False  # with an output: of every tool, or of those named


class Terms(NamedTuple):
    """How a request was served, where that changes its price. The reply's word counts before the request's."""

    service_tier: str | None = None  # in the provider's own word, such as `priority`, `flex` or `batch`
    speed: str | None = None
    inference_geo: str | None = None
    region: str | None = None  # a cloud's, from the URL


@dataclass(slots=True, eq=False)
class Request:
    """What a client asked of a model. Parsing fills it in, and nothing changes it afterwards."""

    dialect: str | None
    platform: str | None = None  # the service whose way of counting tokens applies
    model: str | None = None
    client: str | None = None
    kind: Kind = "turn"  # as far as the request alone shows it
    suspected_kind: Kind | None = None  # by its wording; it holds only beside a conversation of another sort
    thread: str | None = None  # the client's own name for the conversation
    parent_thread: str | None = None
    streamed: bool = False
    options: Options = field(default_factory=Options)
    terms: Terms | None = None  # as asked for
    problem: str | None = None  # why the body could not be read

    tools: tuple[Part, ...] = ()
    instructions: tuple[Part, ...] = ()  # those outside the history
    history: list[Part] = field(default_factory=list)

    # A log writes each message once. There, the history is the first `kept` parts of an earlier request's whole
    # history, and then `history`.
    extends: "Request | None" = field(default=None, repr=False)
    kept: int = 0
    omitted: tuple[str, ...] = ()  # what the model read and the source does not hold, such as "tool definitions"
    client_window: int | None = None  # the context size that the client works to, where it says so

    # State on the server.
    continues: str | None = None  # the id of the reply after which the history goes on
    stored: str | None = None  # the name of a stored conversation or prefix that comes before the history
    names_its_cache: bool = False  # `stored` is an explicit cache, which serves just what was put in it
    inherits_preamble: bool = False  # tools and instructions that it leaves out stay as they were
    is_kept: bool = False  # the server keeps the context, so that a later request can continue it
    polls: str | None = None  # it asks no model anything, and only fetches the reply with this id

    # Sizes on the wire.
    size: int | None = None
    input_bytes: int | None = None
    tools_bytes: int | None = None
    part_bytes: ByCategory = NOTHING

    @property
    def preamble(self) -> tuple[Part, ...]:
        """What comes before the history, in the order that a prompt cache sees."""
        return self.tools + self.instructions

    def whole_history(self) -> list[Part]:
        """With what it keeps of the requests that it extends."""
        pieces, length = [self.history], self.kept
        earlier = self.extends
        while earlier is not None and length:
            pieces.append(earlier.history[: max(length - earlier.kept, 0)])
            length, earlier = min(length, earlier.kept), earlier.extends
        return [part for piece in reversed(pieces) for part in piece]


class Usage(NamedTuple):
    """The provider's figures, or None for each one that it did not give."""

    input_tokens: int | None = None  # cache reads and writes included
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None  # both lifetimes
    cache_write_1h_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included
    reasoning_tokens: int | None = None
    model: str | None = None  # set where a pass ran on another model than the request's
    web_searches: int | None = None
    # Shares of the figures above that have prices of their own.
    input_audio_tokens: int | None = None
    cached_audio_tokens: int | None = None
    output_audio_tokens: int | None = None
    output_image_tokens: int | None = None


@dataclass(slots=True, eq=False)
class Reply:
    """What the model answered. Parsing fills it in, and nothing changes it afterwards."""

    id: str | None = None
    model: str | None = None
    parts: list[Part] = field(default_factory=list)
    streamed: bool = False
    finished: bool = False  # the terminal event arrived
    cancelled: bool = False  # and says that the client asked for the end
    is_pending: bool = False  # the server has taken the request, and works on it in the background
    error: str | None = None  # the provider's own error
    refuses_to_continue: bool = False  # that error is that the server will not go on from the earlier reply
    usage: Usage | None = None
    passes: tuple[Usage, ...] = ()  # what was billed, where that is not `usage` alone
    context_tokens: int | None = None  # the request's reported size; None where usage sums several passes
    terms: Terms | None = None  # as served
    stated_cost_usd: float | None = None  # what a gateway or a client says that it cost
    cache_miss_reason: str | None = None  # the provider's own diagnosis
    cleared_outputs: int = 0  # how many of the oldest outputs the server hid from the model
    cleared_reasoning_turns: int = 0  # and the reasoning of how many of the oldest turns
    problem: str | None = None  # why the body could not be read


class Http(NamedTuple):
    """What is known of a model call only where it was seen on the wire."""

    flow_id: str
    transport: str  # http, sse or websocket
    status: int | None
    error: str | None  # in the proxy's own words
    first_byte_at: float | None
    wire_bytes: int | None
    client_port: int | None
    scripted: bool
    audit: Audit


class Logged(NamedTuple):
    """What tells the copies of a model call apart, where it was read from a log."""

    identity: str  # equal for its copies in other logs
    is_copy: bool  # there are signs that another log has the original


@dataclass(slots=True, eq=False)
class ModelCall:
    """One request to a model and its reply. Whatever its source cannot tell is None, and nothing changes it."""

    request: Request
    reply: Reply
    capture: str = ""  # the file that holds it, as the user named that file
    host: str | None = None
    started_at: float | None = None
    ended_at: float | None = None
    outcome: Outcome | None = None
    http: Http | None = None  # None for a call that was read from a log
    project: str | None = None  # the folder in which the client ran
    logged: Logged | None = None  # None for a call that was seen on the wire

    @property
    def model(self) -> str | None:
        return self.request.model or self.reply.model

    @property
    def integrity(self) -> tuple[bool | None, str | None]:
        """Whether the exchange passed the proxy unchanged and whole, and if not, why."""
        if self.http is None:
            return None, None
        if self.http.audit.fault is None and self.outcome == "cut":
            return False, STREAM_CUT
        return self.http.audit.unchanged, self.http.audit.fault
