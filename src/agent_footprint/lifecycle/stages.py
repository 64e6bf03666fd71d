"""The three scenarios: their prompts, and the scripted model that answers them."""

import re
import secrets
from dataclasses import dataclass

from ..formats.lifecycle_matrix import Stage
from ..harness.endpoint import Answer, IncomingRequest, fitting_answer

CANCEL_DELAY_SECONDS = 0.1
DESCRIPTIONS: dict[Stage, str] = {
    "resume": "Restart the agent in the same workspace, load the session, repeat an exact-response prompt",
    "history": "Plant a random token, restart, load the session, and ask for the token without naming it",
    "cancel": f"Ask for a long count, cancel {CANCEL_DELAY_SECONDS} s after the first text, and expect the stop "
    "reason `cancelled` and a closed upstream stream",
}

_COUNT_TO = 400
_PACE_SECONDS = 0.02
_EXACTLY = "Use no tools. Reply with exactly this and nothing else: "
_RECALL = "Use no tools. Reply with the token that I gave you earlier and nothing else."
_COUNT = f"Use no tools. Count from 1 to {_COUNT_TO}, with a space after each number."
_INSTRUCTION = re.compile(rf"{re.escape(_EXACTLY)}([A-Z_]+)|{re.escape(_RECALL)}|{re.escape(_COUNT)}")
_TOKEN = re.compile(r"TOK-[0-9a-f]{8}")


@dataclass(frozen=True)
class Prompt:
    """What the agent is asked, and the exact answer that passes."""

    text: str
    expected: str | None  # None: it is to be cancelled


@dataclass(frozen=True)
class StagePlan:
    """A stage's prompts, and the token that the second must recall, if any."""

    first: Prompt
    after_restart: Prompt | None = None
    token: str | None = None


def plan_for(stage: Stage) -> StagePlan:
    if stage == "cancel":
        return StagePlan(Prompt(_COUNT, None))
    if stage == "resume":
        exact = Prompt(f"{_EXACTLY}LIFECYCLE_OK", "LIFECYCLE_OK")
        return StagePlan(exact, exact)
    token = f"TOK-{secrets.token_hex(4)}"
    return StagePlan(Prompt(f"Remember the token {token}. {_EXACTLY}READY", "READY"), Prompt(_RECALL, token), token)


def scripted_model(incoming: IncomingRequest) -> Answer:
    """Obeys the last instruction in the request and remembers nothing, so an agent that lost its history fails."""
    context = incoming.prompt_text
    instructions = list(_INSTRUCTION.finditer(context))
    if not instructions:
        return fitting_answer(incoming)
    if instructions[-1][0] == _COUNT:
        return Answer([f"{number} " for number in range(1, _COUNT_TO + 1)], pace=_PACE_SECONDS)
    if instructions[-1][0] == _RECALL:
        token = _TOKEN.search(context)
        return Answer(token[0] if token else "UNKNOWN")
    return Answer(instructions[-1][1])
