"""Deciding each answer: from the script for a turn, and from the request's own demands for anything else."""

import secrets
import time
from dataclasses import replace
from itertools import count

from .conversations import Conversations
from .dialects import DIALECTS, responses
from .dialects.base import Stamp, arguments_text, compact
from .model import Answer, Asked, Call, Script
from .reading import BYTES_PER_TOKEN
from .schemas import example

SHORT_TEXT = "Done."
_SUMMARY = "Summary: the scripted conversation is under way. Carry on with it."


def fitting_answer(asked: Asked) -> Answer:
    """The least that the request accepts: a forced call, JSON in the requested schema, or a short text."""
    if asked.kind == "warmup" and asked.body.get("generate") is False:
        return Answer()
    demand = DIALECTS[asked.dialect].demand(asked.body)
    if forced := next((tool for tool in asked.tools if tool.name == demand.tool), None):
        return Answer(calls=[Call(forced.name, example(forced.schema or {}), forced.namespace, forced.form)])
    if demand.schema is not None:
        return Answer(compact(example(demand.schema)))
    return Answer(_SUMMARY if asked.kind == "compaction" else SHORT_TEXT)


class Director:
    def __init__(self, script: Script, max_requests: int | None) -> None:
        self._script = script
        self._max_requests = max_requests
        self._conversations = Conversations()
        # Ids differ from run to run, so that a resumed history never collides with them.
        self._run = secrets.token_hex(3)
        self._calls = count(1)
        self.requests = 0
        self.problems: list[str] = []

    def answer(self, asked: Asked) -> tuple[Answer, Stamp]:
        self.requests += 1
        self._conversations.inherit(asked)
        conversation = self._conversations.place(asked) if asked.kind == "turn" else None
        answer = self._with_call_ids(self._decide(asked), asked)
        written = answer.whole_text + (answer.reasoning or "") + "".join(map(arguments_text, answer.calls))
        stamp = Stamp(
            id=f"{self._run}{self.requests:06}",
            created=int(time.time()),
            input_tokens=asked.tokens if answer.input_tokens is None else answer.input_tokens,
            output_tokens=-(-len(written) // BYTES_PER_TOKEN),
        )
        if conversation:
            self._conversations.answered(conversation, asked, answer, responses.response_id(stamp))
        if asked.transport == "websocket" or (asked.dialect == "responses" and asked.body.get("store") is not False):
            self._conversations.store(asked, answer, responses.response_id(stamp))
        return answer, stamp

    def _decide(self, asked: Asked) -> Answer:
        if self._max_requests is not None and self.requests > self._max_requests:
            return self._refuse(f"the scripted endpoint has reached its cap of {self._max_requests} requests")
        try:
            return self._script(asked) if asked.kind == "turn" else fitting_answer(asked)
        except Exception as error:
            return self._refuse(f"the script failed: {type(error).__name__}: {error}")

    def _refuse(self, problem: str) -> Answer:
        if problem not in self.problems:
            self.problems.append(problem)
        return Answer(problem, status=400)  # clients retry a 429 or a 500

    def _with_call_ids(self, answer: Answer, asked: Asked) -> Answer:
        prefix = DIALECTS[asked.dialect].CALL_PREFIX + self._run
        calls = [replace(call, call_id=call.call_id or f"{prefix}{next(self._calls):04}") for call in answer.calls]
        return replace(answer, calls=calls)
