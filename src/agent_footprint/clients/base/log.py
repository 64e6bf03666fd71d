"""What a reader of a client's own session log is given, and what it gives back: model calls in a dialect's JSON."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from ...model import Kind, Outcome
from ...wire.values import Json, is_number

# What a log may lack of a request.
SYSTEM_PROMPT = "system prompt"
TOOL_DEFINITIONS = "tool definitions"
EARLIER_HISTORY = "earlier history"
COMPACTION_PROMPT = "compaction prompt"
REMINDERS = "reminders"

# The first bytes of a file, after decompression. They are empty where it cannot be read.
StartOf = Callable[[Path], bytes]


@dataclass(slots=True, eq=False)
class LogItem:
    """One value as the wire has it: an item of a history, a list of tools or a system prompt."""

    value: Any
    uncut_bytes: Mapping[str, int] | None = None  # by call id: an output's size before the client cut it
    script_calls: Sequence[str] = ()  # the tools that a code-mode script really called


@dataclass(slots=True, eq=False)
class LogHistory:
    """A history as its last item and the history before that, so that requests share what they have in common."""

    item: LogItem
    before: "LogHistory | None" = field(repr=False)
    length: int

    def then(self, *items: LogItem) -> "LogHistory":
        history = self
        for item in items:
            history = LogHistory(item, history, history.length + 1)
        return history

    def first(self, length: int) -> "LogHistory":
        history = self
        while history.before is not None and history.length > length:
            history = history.before
        return history

    def items(self, start: int = 0) -> list[LogItem]:
        found, history = [], self
        while history.before is not None and history.length > start:
            found.append(history.item)
            history = history.before
        return found[::-1]


NO_HISTORY = LogHistory(LogItem(None), None, 0)


class Setup(NamedTuple):
    """All of a request but its history."""

    model: str | None
    settings: Json  # the body's other fields
    omitted: tuple[str, ...] = (SYSTEM_PROMPT, TOOL_DEFINITIONS)
    tools: LogItem | None = None
    instructions: LogItem | None = None
    window: int | None = None


@dataclass(slots=True, eq=False)
class LoggedCall:
    """A model call as a log tells it. Later records may add to its reply, and change its kind."""

    identity: str  # equal for its copies in other logs
    thread: str
    parent_thread: str | None
    project: str | None
    setup: Setup
    history: LogHistory
    started_at: float | None
    ended_at: float | None = None
    kind: Kind = "turn"
    outcome: Outcome | None = None
    host: str | None = None
    is_copy: bool = False  # there are signs that another log has the original

    reply: Sequence[LogItem] = ()
    reply_id: str | None = None
    reply_model: str | None = None
    usage: Json | None = None
    stated_cost_usd: float | None = None
    error: str | None = None


class Section(NamedTuple):
    """The model calls of a part of a log that can be read alone. Most logs are one section."""

    number: int
    calls: list[LoggedCall]
    is_whole: bool = False  # they take the place of all that an earlier read gave of it


class LogFiles(Protocol):
    """A reader's access to files. It keeps the list of those that the log depends on, and counts what was skipped."""

    def records(self, path: Path) -> Iterator[Json]:
        """The lines that a JSONL file has gained since the last call. One that is absent has none."""

    def borrowed(self, path: Path, holding: bytes = b"") -> Iterator[Json]:
        """The same of another log's file, whose faults that log counts, and only the lines that have `holding`."""

    def document(self, path: Path) -> Json:
        """The object in a JSON file, or an empty one."""

    def row(self, data: object) -> Json:
        """The object in a database's cell, or an empty one."""

    def depend_on(self, path: Path) -> None:
        """Note a file or folder that the reader looks at by itself."""

    def not_understood(self, record_type: object) -> None:
        """Count a record that was skipped, because its type or its shape is unknown."""

    def warn(self, text: str) -> None:
        """Tell the user what is wrong with the log as a whole."""


class LogReader(ABC):
    """Reads one log of one client, in any of the formats that the client has had."""

    client: ClassVar[str]
    dialect: ClassVar[str]  # in which it gives items and usage
    knows_dialect: ClassVar[bool] = True  # and the client spoke that one

    def __init__(self, path: Path, files: LogFiles) -> None:
        self.path = path
        self.files = files

    @staticmethod
    @abstractmethod
    def places(home: Path, environment: Mapping[str, str]) -> list[Path]:
        """The folders and files in which the client keeps its logs. They need not exist."""

    @staticmethod
    @abstractmethod
    def claims(start: bytes) -> bool:
        """Whether a file that starts so is such a log."""

    @staticmethod
    @abstractmethod
    def is_named_so(path: Path) -> bool:
        """Whether only such a log has this name and place, so that it is one whatever it holds."""

    @staticmethod
    def companions(paths: Sequence[Path], start_of: StartOf) -> list[Path]:
        """The logs of those logs' sub-agents."""
        return []

    @abstractmethod
    def read(self, only: int | None = None) -> Iterator[Section]:
        """The model calls that are new or have changed since the last read, in every section or `only` in one."""


def folder(environment: Mapping[str, str], variable: str, default: Path) -> Path:
    return Path(environment[variable]) if environment.get(variable) else default


def stem(path: Path) -> str:
    """A log's name without `.jsonl` or `.jsonl.zst`."""
    return path.name.partition(".")[0]


def stated_cost(value: Any) -> float | None:
    """Clients write zero where they know no price."""
    return float(value) if is_number(value) and 0 < value < 1e9 else None
