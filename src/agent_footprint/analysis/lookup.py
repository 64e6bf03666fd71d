"""Finds the conversation, request, call or tool that a user names, or says what there is to choose from."""

from collections.abc import Sequence
from typing import NamedTuple

from ..errors import FootprintError
from ..model import Part
from ..phrases import counted, did_you_mean, qualified
from ..session.selection import find_conversation
from ..session.spans import Span
from ..session.tool_call import ToolCall
from ..session.tracker import Step


class CallAndOutputs(NamedTuple):
    """A tool call, the step that issued it, and each of its outputs as the model first read it."""

    call: ToolCall
    step: Step
    outputs: dict[Span, Step]  # with the step that first held each


def conversation_steps(steps: Sequence[Step], name: str | None) -> list[Step]:
    conversation = find_conversation(steps, name)
    return [step for step in steps if step.conversation == conversation]


def find_request(steps: Sequence[Step], ordinal: int | None) -> Step:
    """Without an ordinal, the last one."""
    for step in reversed(steps):
        if ordinal in (None, step.ordinal):
            return step
    raise FootprintError(
        f"no request {ordinal}: {steps[0].conversation} has {_range('request', [step.ordinal for step in steps])}"
    )


def find_call(steps: Sequence[Step], ordinal: int, all_steps: Sequence[Step]) -> CallAndOutputs:
    """The call is one of `steps`, and its outputs may come in any of `all_steps`."""
    issued = [(call, step) for step in steps for call in step.new_calls]
    for call, step in issued:
        if call.ordinal == ordinal:
            return CallAndOutputs(
                call, step, {span: each for each in all_steps for span in each.new_outputs if span.call is call}
            )
    raise FootprintError(
        f"no call {ordinal}: {steps[0].conversation} has {_range('call', [call.ordinal or 0 for call, _ in issued])}"
    )


def _range(noun: str, ordinals: list[int]) -> str:
    if ordinals and ordinals[0] > 1:
        return f"{noun}s {ordinals[0]} to {ordinals[-1]} in the chosen period"
    return counted(len(ordinals), noun)


def find_definitions(steps: Sequence[Step], name: str) -> list[tuple[Part, Step]]:
    """Each version of the tool that each client sent, with the first step that held it.

    `name` is the tool's own, `SERVER/TOOL`, or the one on the wire.
    """
    found: dict[tuple[str | None, bytes], tuple[Part, Step]] = {}
    names = set()
    for step in steps:
        for part in (*step.context.tools, *(span.part for span in step.context.entered_history)):
            if part.category != "tool_definitions" or not part.tool:
                continue
            names.add(part.tool)
            if name in (part.tool, part.name, qualified(part.server, part.tool)):
                found.setdefault((step.request.client, part.key), (part, step))
    if not found:
        raise FootprintError(f"no request defines a tool {name!r}{did_you_mean(name, names)}")
    return list(found.values())
