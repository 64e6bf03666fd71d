"""What a script is asked, what it answers, and what the endpoint remembers of both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ...formats.endpoint_scenario import Ending
from ...model import Kind
from ...wire.values import Json

Form = Literal["function", "custom", "tool_search"]
Transport = Literal["http", "sse", "websocket"]


@dataclass(slots=True, frozen=True)
class OfferedTool:
    """A definition that the request offers, under the name by which the model must call it."""

    name: str
    namespace: str | None = None
    form: Form = "function"
    description: str = ""
    schema: Any = None

    @property
    def full_name(self) -> str:
        return f"{self.namespace.removesuffix('__')}__{self.name}" if self.namespace else self.name


@dataclass(slots=True, frozen=True)
class ReceivedOutput:
    """A tool's output, as the request holds it."""

    call_id: str | None
    text: str
    value: Any  # as on the wire


@dataclass(slots=True)
class IncomingRequest:
    """One model request. Tools, outputs and texts include what it inherits from a context that the server holds."""

    dialect: str
    transport: Transport
    path: str
    headers: dict[str, str]  # names in lower case
    body: Json
    model: str
    kind: Kind = "turn"
    thread: str | None = None  # the client's own name for the conversation
    tools: tuple[OfferedTool, ...] = ()
    outputs: tuple[ReceivedOutput, ...] = ()
    instructions: tuple[str, ...] = ()
    user_texts: tuple[str, ...] = ()
    assistant_texts: tuple[str, ...] = ()
    tokens: int = 0  # a plausible figure, since clients compact by the usage that they are told
    conversation: int = 0  # from 1, in order of arrival; 0 for a side request
    turn: int = 0  # how many turns of this conversation came before

    @property
    def prompt_text(self) -> str:
        """All that the client and the user have told the model."""
        return "\n".join(self.instructions + self.user_texts)


@dataclass(slots=True, frozen=True)
class ScriptedCall:
    """A call, named as on the wire. A `custom` call takes a string; the endpoint makes up a missing id."""

    name: str
    arguments: Json | str = field(default_factory=dict)
    namespace: str | None = None
    form: Form = "function"
    call_id: str = ""


@dataclass(slots=True, frozen=True)
class Answer:
    """What the model is to say, and how the endpoint is to deliver it."""

    text: str | Sequence[str] = ""  # each piece of a sequence is one event of a stream
    calls: Sequence[ScriptedCall] = ()
    reasoning: str | None = None
    status: int = 200  # any other gives the dialect's error body, with `text` as its message
    error_details: Json | None = None  # for that body
    delay: float = 0  # seconds before the first byte
    pace: float = 0  # seconds between events
    end: Ending = "complete"
    input_tokens: int | None = None  # the usage to report, such as a figure that forces a compaction
    held: bool = True  # False makes the server lose this reply, so that no request can continue from it

    @property
    def pieces(self) -> list[str]:
        pieces = [self.text] if isinstance(self.text, str) else self.text
        return [piece for piece in pieces if piece]

    @property
    def whole_text(self) -> str:
        return "".join(self.pieces)


Script = Callable[[IncomingRequest], Answer]


@dataclass(slots=True)
class ServedExchange:
    """One HTTP request or WebSocket message in the endpoint's log. Times are `time.time()`."""

    method: str
    path: str
    headers: dict[str, str]
    raw: bytes  # before content decoding
    sha256: str
    started_at: float
    incoming: IncomingRequest | None = None  # None unless it is a model request
    answer: Answer | None = None  # with the call ids that were sent
    status: int | None = None
    sent: list[bytes] = field(default_factory=list)  # the body, chunk by chunk
    ended_at: float | None = None
    hung_up: bool = False  # the client left before the answer's end
