"""One agent process: start it, open or load a session, send one prompt, stop it."""

import asyncio
import hashlib
import json
import subprocess
import threading
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import acp
from acp.client import ClientSideConnection
from acp.schema import TextContentBlock
from pydantic import ValidationError

from ..errors import FootprintError
from ..formats.lifecycle_matrix import Attempt, Status
from ..isolation.processes import Process
from .client import UpdateListener, connect
from .meter import TrafficMeter
from .offers import note_agent, note_session
from .stages import CANCEL_DELAY_SECONDS, Prompt

# The agent stays alive this long after a cancel, since its exit would close the stream as well.
WATCH_SECONDS = 2.0
_POLL_SECONDS = 0.25
_QUIET_SECONDS = 0.3
_LONGEST_WAIT_FOR_QUIET = 5.0
_AUTH_REQUIRED, _METHOD_NOT_FOUND = -32000, -32601


class Interrupted(Exception):
    """The user stopped the run."""


class _Failure(Exception):
    """Ends an attempt with this status."""

    def __init__(self, status: Status, cause: str) -> None:
        self.status, self.cause = status, cause


@dataclass(frozen=True)
class AgentLaunch:
    """How to start an agent's process. A restart uses the same one."""

    argv: Sequence[str]
    env: Mapping[str, str]
    workspace: Path
    stderr: IO[bytes]
    meter: TrafficMeter
    timeout: float  # for each request to the agent
    interrupted: threading.Event


class Trial:
    """Runs one process and fills in its `attempt`. Times are `time.time()`, like those of the capture."""

    def __init__(self, launch: AgentLaunch, prompt: Prompt, session_id: str | None = None) -> None:
        self.prompt = prompt
        self.session_id = session_id
        self.attempt = Attempt(tested_at=datetime.now(UTC).isoformat(), status="failed")
        self.prompted_at: float | None = None
        self.cancelled_at: float | None = None
        self.answered_at: float | None = None
        self.watched_until: float | None = None
        self._launch = launch
        self._listener = UpdateListener()

    def run(self) -> "Trial":
        launch, pipe = self._launch, subprocess.PIPE
        try:
            self._process = Process(
                launch.argv, env=launch.env, cwd=launch.workspace, stdin=pipe, stdout=pipe, stderr=launch.stderr
            )
        except FootprintError as error:
            self.attempt.cause = str(error)
            return self
        with self._process:
            asyncio.run(self._converse())
        self.attempt.leftover_processes = self._process.stop()
        self.attempt.process_exited = not self._process.tree.survey()
        self.attempt.tool_calls = self._listener.tool_calls
        self.attempt.permission_requests = self._listener.permission_requests
        if self.prompted_at:
            data = self._text.encode(errors="replace")
            self.attempt.assistant_bytes, self.attempt.assistant_sha256 = len(data), hashlib.sha256(data).hexdigest()
        return self

    @property
    def _text(self) -> str:
        return "".join(self._listener.pieces)

    async def _converse(self) -> None:
        async with connect(self._process, self._listener) as agent:
            try:
                session_id = await self._open(agent)
                self.attempt.status = await self._ask(agent, session_id)
            except _Failure as failure:
                self.attempt.status, self.attempt.cause = failure.status, failure.cause
            self.watched_until = time.time()

    async def _open(self, agent: ClientSideConnection) -> str:
        note_agent(self.attempt, await self._call("initialize", agent.initialize(acp.PROTOCOL_VERSION)))
        self.attempt.reached = "protocol_ok"
        workspace = str(self._launch.workspace)
        if self.session_id is None:
            session = await self._call("session/new", agent.new_session(workspace))
            self.session_id = session.session_id
            note_session(self.attempt, session)
        elif (self.attempt.capabilities or {}).get("load_session"):
            note_session(self.attempt, await self._call("session/load", agent.load_session(workspace, self.session_id)))
            await _quiet(lambda: self._listener.last_update)
        else:
            raise _Failure("load_unsupported", "the agent does not declare the loadSession capability")
        self.attempt.reached = "session_ok"
        return self.session_id

    async def _ask(self, agent: ClientSideConnection, session_id: str) -> Status:
        self._listener.start_answer(session_id)
        self.prompted_at = time.time()
        cancelling = None
        if self.prompt.expected is None:
            self.attempt.cancel_sent = self.attempt.output_before_cancel = False
            cancelling = asyncio.create_task(self._cancel(agent, session_id))
        try:
            block = TextContentBlock(type="text", text=self.prompt.text)
            response = await self._call("session/prompt", agent.prompt(session_id, [block]))
        except _Failure as failure:
            if self.cancelled_at and failure.status in ("timeout", "failed"):
                raise _Failure("cancel_not_confirmed", f"after the cancel, {failure.cause}") from None
            raise
        finally:
            self.answered_at = time.time()
            if cancelling:
                cancelling.cancel()
        self.attempt.stop_reason, self.attempt.reached = response.stop_reason, "prompt_ok"
        if self.prompt.expected is None:
            return await self._judge_cancel()
        # Titles and summaries follow the turn, and they are part of what it costs.
        await _quiet(lambda: self._launch.meter.last_active)
        return self._judge_answer(self.prompt.expected)

    async def _cancel(self, agent: ClientSideConnection, session_id: str) -> None:
        await self._listener.has_text.wait()
        self.attempt.output_before_cancel = True
        await asyncio.sleep(CANCEL_DELAY_SECONDS)
        self.cancelled_at, self.attempt.cancel_sent = time.time(), True
        with suppress(ConnectionError):  # the prompt reports the agent's end
            await agent.cancel(session_id)

    async def _judge_cancel(self) -> Status:
        if not (self.cancelled_at and self.answered_at):
            raise self._unexpected("cancel_not_confirmed", f"the turn ended before the cancel, with {self._quoted()}")
        self.attempt.stopped_after_ms = round((self.answered_at - self.cancelled_at) * 1000, 1)
        if self.attempt.stop_reason != "cancelled":
            raise _Failure("cancel_not_confirmed", f"the stop reason after the cancel was {self.attempt.stop_reason}")
        await asyncio.sleep(WATCH_SECONDS)
        return "cancel_ok"

    def _judge_answer(self, expected: str) -> Status:
        self.attempt.expected_text_matches = self._text.strip() == expected
        if self.attempt.stop_reason != "end_turn":
            raise self._unexpected("agent_stopped", f"the stop reason was {self.attempt.stop_reason}")
        if not self.attempt.expected_text_matches:
            raise self._unexpected("prompt_mismatch", f"expected {expected!r} and got {self._quoted()}")
        return "prompt_ok"

    def _unexpected(self, status: Status, cause: str) -> _Failure:
        if self._listener.permission_requests:
            return _Failure("waiting_input", f"the agent asked for a permission and was refused; {cause}")
        return _Failure(status, cause)

    def _quoted(self) -> str:
        return repr(self._text.strip()) if self._text.strip() else "no text"

    async def _call[T](self, method: str, request: Awaitable[T]) -> T:
        task = asyncio.ensure_future(request)
        try:
            return await self._awaited(method, task)
        except acp.RequestError as error:
            raise _refusal(method, error) from None
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise _Failure("failed", f"the answer to {method} is not valid ACP: {place}: {problem['msg']}") from None
        except ConnectionError:
            code = await asyncio.to_thread(self._process.wait, 1)
            ending = "closed its output" if code is None else f"exited with code {code}"
            raise _Failure("agent_exited", f"the agent {ending} during {method}") from None
        finally:
            task.cancel()

    async def _awaited[T](self, method: str, task: asyncio.Future[T]) -> T:
        deadline, exited = time.monotonic() + self._launch.timeout, False
        while True:
            await asyncio.wait([task], timeout=_POLL_SECONDS)
            if task.done():
                return task.result()
            if self._launch.interrupted.is_set():
                raise Interrupted
            # It had exited a round ago, so all that it wrote has been read. A child must be holding its output open.
            if exited:
                raise ConnectionError
            if time.monotonic() > deadline:
                raise _Failure("timeout", f"no answer to {method} within {self._launch.timeout:g} s")
            exited = self._process.popen.poll() is not None
            self._process.tree.survey()


def _refusal(method: str, error: acp.RequestError) -> _Failure:
    cause = f"{method} gave error {error.code}: {error}"
    if error.data:
        cause += f" {json.dumps(error.data)}"
    if error.code == _AUTH_REQUIRED:
        return _Failure("waiting_auth", cause)
    if method == "session/load":
        return _Failure("load_unsupported" if error.code == _METHOD_NOT_FOUND else "resume_failed", cause)
    return _Failure("failed", cause)


async def _quiet(last_active: Callable[[], float]) -> None:
    """Wait until nothing has happened for a moment, but not for ever."""
    start = time.time()
    while time.time() < min(max(start, last_active()) + _QUIET_SECONDS, start + _LONGEST_WAIT_FOR_QUIET):
        await asyncio.sleep(0.02)
