"""Deciding each answer: from the script for a turn, and from the request's own demands for anything else."""

import math
import secrets
import time
from dataclasses import replace
from itertools import count

from .conversations import ConversationIndex
from .dialects import REPLY_WRITERS
from .dialects.base import ReplyFacts, arguments_text, compact
from .held import HeldContexts, continued_id, continues_thread
from .model import Answer, IncomingRequest, Script, ScriptedCall
from .reading import BYTES_PER_TOKEN
from .schemas import example

SHORT_TEXT = "Done."
# Without the tags, Claude Code asks a second time.
_SUMMARY = "<summary>The scripted conversation is under way. Carry on with it.</summary>"
_THREAD_NOT_FOUND = Answer(
    "No thread is held for this previous_message_id. Send the whole conversation again, with thread type create.",
    status=400,
    error_details={"error_code": "thread_not_found"},
)


def fitting_answer(incoming: IncomingRequest) -> Answer:
    """The least that the request accepts: a forced call, JSON in the requested schema, or a short text."""
    if incoming.kind == "warmup" and incoming.body.get("generate") is False:
        return Answer()
    demand = REPLY_WRITERS[incoming.dialect].demand(incoming.body)
    if forced := next((tool for tool in incoming.tools if tool.name == demand.tool), None):
        return Answer(calls=[ScriptedCall(forced.name, example(forced.schema or {}), forced.namespace, forced.form)])
    if demand.schema is not None:
        return Answer(compact(example(demand.schema)))
    return Answer(_SUMMARY if incoming.kind == "compaction" else SHORT_TEXT)


class Director:
    """Chooses the answer to each model request, and keeps what the endpoint must remember between requests."""

    def __init__(self, script: Script, max_requests: int | None) -> None:
        self._script = script
        self._max_requests = max_requests
        self._conversations = ConversationIndex()
        self._held = HeldContexts()
        # Ids differ from run to run, so that a resumed history never collides with them.
        self._run = secrets.token_hex(3)
        self._calls = count(1)
        self.requests = 0
        self.problems: list[str] = []

    def answer(self, incoming: IncomingRequest) -> tuple[Answer, ReplyFacts]:
        self.requests += 1
        if continues_thread(incoming) and not self._held.holds(continued_id(incoming)):
            return _THREAD_NOT_FOUND, self._facts(incoming, _THREAD_NOT_FOUND)
        self._held.inherit(incoming)
        conversation = self._conversations.place(incoming) if incoming.kind == "turn" else None
        answer = self._with_call_ids(self._decide(incoming), incoming)
        facts = self._facts(incoming, answer)
        reply_id = REPLY_WRITERS[incoming.dialect].REPLY_PREFIX + facts.id
        if conversation:
            self._conversations.answered(conversation, incoming, answer, reply_id)
        self._held.hold(incoming, answer, reply_id, facts.output_tokens)
        return answer, facts

    def _facts(self, incoming: IncomingRequest, answer: Answer) -> ReplyFacts:
        written = answer.whole_text + (answer.reasoning or "") + "".join(map(arguments_text, answer.calls))
        return ReplyFacts(
            id=f"{self._run}{self.requests:06}",
            created=int(time.time()),
            input_tokens=incoming.tokens if answer.input_tokens is None else answer.input_tokens,
            output_tokens=math.ceil(len(written) / BYTES_PER_TOKEN),
        )

    def _decide(self, incoming: IncomingRequest) -> Answer:
        if self._max_requests is not None and self.requests > self._max_requests:
            return self._refuse(f"the scripted endpoint has reached its cap of {self._max_requests} requests")
        try:
            return self._script(incoming) if incoming.kind == "turn" else fitting_answer(incoming)
        except Exception as error:  # a script is its caller's code, and its fault is reported as such in `problems`
            return self._refuse(f"the script failed: {type(error).__name__}: {error}")

    def _refuse(self, problem: str) -> Answer:
        if problem not in self.problems:
            self.problems.append(problem)
        return Answer(problem, status=400)  # clients retry a 429 or a 500

    def _with_call_ids(self, answer: Answer, incoming: IncomingRequest) -> Answer:
        prefix = REPLY_WRITERS[incoming.dialect].CALL_PREFIX + self._run
        calls = [replace(call, call_id=call.call_id or f"{prefix}{next(self._calls):04}") for call in answer.calls]
        return replace(answer, calls=calls)
