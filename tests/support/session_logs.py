"""Small session logs in each client's format."""

import json
from datetime import UTC, datetime
from itertools import count

START = 1_780_000_000
SESSION, FORK = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"


def iso(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lines(records))
    return path


def usage_rows(run):
    rows = run.requests[["reported_input_tokens", "output_tokens"]].astype(object)
    return [tuple(row) for row in rows.where(rows.notna(), None).values.tolist()]


def contexts(run):
    """The texts in each request's history."""
    session = run._profile.session
    histories = ([span.part for span in step.context.spans()] for step in session.steps)
    return [[content.text for content in session.texts.contents(parts)] for parts in histories]


def text(words):
    return {"type": "text", "text": words}


def tool_use(call_id, command="ls"):
    return {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}}


class ClaudeRecords(list):
    """Each record is the child of the one before, unless it names another parent."""

    def __init__(self, session=SESSION, second=0, **common):
        self.common, self.last, self.seconds = {"sessionId": session, "cwd": "/srv/app", **common}, None, count(second)

    def add(self, kind, **fields):
        second = next(self.seconds)
        record = {"parentUuid": self.last, "type": kind, "uuid": f"uuid-{second}", "timestamp": iso(second)}
        self.append(record | self.common | fields)
        self.last = self[-1]["uuid"]
        return self.last

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def result(self, call_id, content, **fields):
        return self.user([{"type": "tool_result", "tool_use_id": call_id, "content": content}], **fields)

    def reply(self, reply_id, block, tokens, output=5, model="claude-opus-4-6", **fields):
        usage = {"input_tokens": 10, "cache_read_input_tokens": tokens - 10, "output_tokens": output}
        message = {"id": reply_id, "role": "assistant", "model": model, "content": [block], "usage": usage}
        return self.add("assistant", message=message, **fields)

    def save(self, home):
        return write(home / ".claude/projects/app" / f"{self.common['sessionId']}.jsonl", self)


def claude_session(**options):
    log = ClaudeRecords(**options)
    log.user("List the files.")
    log.reply("msg_a", tool_use("toolu_a"), 100, requestId="req_a")
    log.result("toolu_a", "notes.txt")
    log.reply("msg_b", text("One file."), 200, requestId="req_b")
    return log


class CodexRecords(list):
    """A rollout, which keeps the running total of its counts."""

    def __init__(self, thread=SESSION, second=0, **meta):
        self.thread, self.seconds, self.total = thread, count(second), (0, 0)
        self.add("session_meta", id=thread, cwd="/srv/app", base_instructions={"text": "Be brief."}, **meta)
        self.add("turn_context", model="gpt-5.5")

    def add(self, kind, **payload):
        self.append({"timestamp": iso(next(self.seconds)), "ordinal": len(self), "type": kind, "payload": payload})

    def say(self, role, words):
        self.add("response_item", type="message", role=role, content=[{"type": "input_text", "text": words}])

    def call(self, call_id):
        self.add("response_item", type="function_call", name="exec_command", arguments="{}", call_id=call_id)

    def output(self, call_id, words):
        self.add("response_item", type="function_call_output", call_id=call_id, output=words)

    def count(self, tokens, output=5, *, moves=True):
        if moves:
            self.total = self.total[0] + tokens, self.total[1] + output
        usages = {"total_token_usage": _figures(*self.total), "last_token_usage": _figures(tokens, output)}
        self.add("event_msg", type="token_count", info=usages | {"model_context_window": 258_400})

    def usage_record(self, reply_id, tokens, output=5):
        self.add("token_usage_record", thread_id=self.thread, response_id=reply_id, usage=_figures(tokens, output))

    def save(self, home, folder="sessions/2026/05/28"):
        return write(home / ".codex" / folder / f"rollout-2026-05-28T20-26-40-{self.thread}.jsonl", self)


def _figures(tokens, output):
    return {"input_tokens": tokens, "cached_input_tokens": 0, "output_tokens": output, "reasoning_output_tokens": 0}


def codex_session(**options):
    log = CodexRecords(**options)
    log.say("user", "List the files.")
    log.call("call_a")
    log.count(100)
    log.output("call_a", "notes.txt")
    log.say("assistant", "One file.")
    log.count(200)
    return log


_HEADER = {"sessionId": SESSION, "projectHash": "abc"}
_CALL = {"id": "read_file__call_a", "name": "read_file", "args": {}}


def gemini_user(name, second, *parts):
    return {"id": name, "timestamp": iso(second), "type": "user", "content": list(parts)}


def gemini_reply(name, second, words, tokens, **fields):
    usage = {"input": tokens, "cached": 40, "output": 3, "thoughts": 2}
    record = {"id": name, "timestamp": iso(second), "type": "gemini", "content": words}
    return record | {"tokens": usage, "model": "gemini-2.5-pro", **fields}


def gemini_response(output):
    return {"functionResponse": {"id": _CALL["id"], "name": "read_file", "response": {"output": output}}}


_PROMPT, _RESULT, _ANSWER = (
    gemini_user("u1", 0, {"text": "Read."}),
    gemini_user("u2", 2, gemini_response("notes")),
    gemini_reply("g2", 3, "Read it.", 200),
)
_CALLED = gemini_reply("g1", 1, "", 100, toolCalls=[_CALL | {"result": [gemini_response("notes")]}])
GEMINI_SESSION = [
    _HEADER,
    _PROMPT,
    gemini_reply("g1", 1, "", 100),
    gemini_reply("g1", 1, "", 100, toolCalls=[_CALL]),
    _CALLED,
    _RESULT,
    _ANSWER,
]
