"""Seeded session logs of Claude Code and Codex, whose texts are all distinct.

They have the proportions of a published set of real ones: about 70 requests in a session's megabyte, and a fifth of
the bytes are text that the model read. The rest is what the clients keep for their own displays.
"""

import json
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from agent_footprint.wire.values import Json

from .live_traffic import prose
from .offline_capture import stdlib_source

_SESSION_BYTES = 1_000_000
_CODEX_EVERY = 4


def write_logs(home: Path, sessions: int) -> int:
    """Returns the input tokens that the logs report."""
    rng, source, reported = random.Random(1), stdlib_source(), 0
    for number in range(sessions):
        writer = _Writer(rng, source, number)
        is_codex = number % _CODEX_EVERY == 0
        if is_codex:
            path = (
                home / ".codex" / "sessions" / "2026" / "01" / "01" / f"rollout-2026-01-01T00-00-00-{writer.id}.jsonl"
            )
        else:
            path = home / ".claude" / "projects" / f"-srv-app-{number % 8}" / f"{writer.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        size = _SESSION_BYTES * rng.uniform(0.3, 1.7)
        with path.open("w") as file:
            for records in writer.codex() if is_codex else writer.claude():
                file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
                if file.tell() >= size:
                    break
        reported += writer.reported
    return reported


def claude_turns() -> Iterator[list[Json]]:
    """The records of one endless session, a request at a time."""
    records = _Writer(random.Random(1), stdlib_source(), 0).claude()
    yield next(records) + next(records)  # the prompt is no request by itself
    yield from records


class _Writer:
    """One session. Each client's method gives the records of one request at a time."""

    def __init__(self, rng: random.Random, source: str, number: int) -> None:
        self._rng, self._source = rng, source
        self._at = 1.77e9 + number * 20_000
        self._folder = f"/srv/app-{number % 8}"
        self._context, self._cached = 15_000, 0
        self._last: str | None = None
        self.id = self._new_id()
        self.reported = 0

    def claude(self) -> Iterator[list[Json]]:
        yield [self._claude_record("user", {"role": "user", "content": prose(self._rng.random(), 200)})]
        while True:
            call_id, message_id, (command, output, whole_file) = f"toolu_{self._new_id()}", self._new_id(), self._work()
            usage = {
                "input_tokens": 3,
                "cache_read_input_tokens": self._cached,
                "cache_creation_input_tokens": self._context - self._cached - 3,
                "output_tokens": 150,
            }
            reply = {"id": f"msg_{message_id}", "role": "assistant", "model": "claude-opus-4-6", "usage": usage}
            blocks = [
                {"type": "text", "text": prose(self._rng.random(), 200)},
                {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}},
            ]
            result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": output}]}
            records = [
                self._claude_record("assistant", reply | {"content": [block]}) | {"requestId": f"req_{message_id}"}
                for block in blocks
            ]
            records.append(
                self._claude_record("user", result) | {"toolUseResult": {"stdout": output, "file": whole_file}}
            )
            self._grow(output)
            yield records

    def codex(self) -> Iterator[list[Json]]:
        meta = {
            "id": self.id,
            "cwd": self._folder,
            "cli_version": "0.118.0",
            "base_instructions": {"text": self._source[:14_000]},
        }
        asked = {
            "type": "message",
            "role": "user",
            "content": [{"type": "input_text", "text": prose(self._rng.random(), 200)}],
        }
        yield [
            self._codex_record("session_meta", meta),
            self._codex_record("turn_context", {"cwd": self._folder, "model": "gpt-5.4"}),
            self._codex_record("response_item", asked),
        ]
        total = dict.fromkeys(("input_tokens", "cached_input_tokens", "output_tokens", "total_tokens"), 0)
        while True:
            call_id, (command, output, whole_file) = f"call_{self._new_id()}", self._work()
            last = dict(zip(total, (self._context, self._cached, 150, self._context + 150), strict=True))
            total = {name: total[name] + last[name] for name in total}
            said = {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": prose(self._rng.random(), 200)}],
            }
            call = {
                "type": "function_call",
                "name": "exec_command",
                "arguments": json.dumps({"cmd": command}),
                "call_id": call_id,
            }
            ended = {"type": "exec_command_end", "call_id": call_id, "stdout": output, "aggregated_output": whole_file}
            self._grow(output)
            yield [
                self._codex_record("response_item", said),
                self._codex_record("response_item", call),
                self._codex_record(
                    "event_msg", {"type": "token_count", "info": {"total_token_usage": total, "last_token_usage": last}}
                ),
                self._codex_record("event_msg", ended),
                self._codex_record(
                    "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}
                ),
            ]

    def _work(self) -> tuple[str, str, str]:
        """A command, its output, and the larger text that the client keeps beside it."""
        size = int(self._rng.expovariate(1 / 2600))
        start = self._rng.randrange(len(self._source) - 3 * size)
        name = f"src/{self._new_id()[:8]}.py"
        whole_file = self._source[start : start + int(2.4 * size)]
        return f"cd {self._folder} && sed -n 1,80p {name}", f"{name}\n{whole_file[:size]}", whole_file

    def _grow(self, output: str) -> None:
        self.reported += self._context
        self._cached, self._context = self._context - 3, self._context + 150 + len(output) // 4

    def _claude_record(self, kind: str, message: Json) -> Json:
        parent, self._last = self._last, self._new_id()
        about = {
            "isSidechain": False,
            "userType": "external",
            "cwd": self._folder,
            "sessionId": self.id,
            "version": "2.1.100",
        }
        return {
            "parentUuid": parent,
            **about,
            "type": kind,
            "message": message,
            "uuid": self._last,
            "timestamp": self._now(),
        }

    def _codex_record(self, kind: str, payload: Json) -> Json:
        return {"timestamp": self._now(), "type": kind, "payload": payload}

    def _now(self) -> str:
        self._at += 2
        return datetime.fromtimestamp(self._at, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")

    def _new_id(self) -> str:
        return str(uuid.UUID(int=self._rng.getrandbits(128)))
