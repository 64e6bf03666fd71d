"""Our side of the Agent Client Protocol: it listens, and refuses every permission."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import acp
from acp.client import ClientSideConnection
from acp.connection import StreamDirection, StreamEvent
from acp.schema import AllowedOutcome, DeniedOutcome, PermissionOption, RequestPermissionResponse

from ..isolation.processes import Process
from ..wire.values import as_object, as_text

STREAM_BOUNDARY = (
    "Updates are read in wire order. Only those that follow the prompt count as its answer, and the prompt waits "
    "until a loaded session's replay has ended."
)
_EXIT_SECONDS = 0.5


class UpdateListener:
    """Reads updates as a stream observer. The SDK's handlers run later, and would count a replay as the answer."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.tool_calls = 0
        self.permission_requests = 0
        self.has_text = asyncio.Event()
        self.last_update = time.time()
        self._answering: str | None = None

    def start_answer(self, session_id: str) -> None:
        self._answering = session_id

    def observe(self, event: StreamEvent) -> None:
        if event.direction is not StreamDirection.INCOMING:
            return
        method, params = event.message.get("method"), as_object(event.message.get("params"))
        if "stopReason" in as_object(event.message.get("result")):
            self._answering = None
        elif method == "session/request_permission":
            self.permission_requests += 1
        elif method == "session/update":
            self.last_update = time.time()
            if self._answering and params.get("sessionId") == self._answering:
                self._note(as_object(params.get("update")), as_object(params.get("_meta")))

    def _note(self, update: dict[str, Any], meta: dict[str, Any]) -> None:
        meta = meta | as_object(update.get("_meta"))
        if meta.get("isReplay") or as_object(meta.get("claudeCode")).get("kind") == "informational":
            return
        if update.get("sessionUpdate") == "tool_call":
            self.tool_calls += 1
        elif update.get("sessionUpdate") == "agent_message_chunk":
            self.pieces.append(as_text(as_object(update.get("content")).get("text")))
            if self.pieces[-1].strip():
                self.has_text.set()

    async def request_permission(self, options: list[PermissionOption], **_: Any) -> RequestPermissionResponse:
        if refusal := next((option for option in options if option.kind == "reject_once"), None):
            return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=refusal.option_id))
        return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))

    async def session_update(self, **_: Any) -> None:
        pass

    async def ext_notification(self, method: str, params: dict[str, Any]) -> None:
        pass


@asynccontextmanager
async def connect(process: Process, listener: UpdateListener) -> AsyncIterator[ClientSideConnection]:
    """Leaving the block closes the agent's input. The SDK's own spawner would end only the direct child."""
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader()
    reading, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), process.popen.stdout)
    writing, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), process.popen.stdin
    )
    writer = asyncio.StreamWriter(writing, protocol, None, loop)
    connection = acp.connect_to_agent(cast(acp.Client, listener), writer, reader, observers=[listener.observe])
    try:
        yield connection
    finally:
        with suppress(ConnectionError, TimeoutError):
            await asyncio.wait_for(connection.close(), 1)
        if not writing.is_closing():
            writing.abort()
        # Its output stays open until it has had time to save, since a broken pipe could end it first.
        await asyncio.to_thread(process.wait, _EXIT_SECONDS)
        reading.close()
