"""From the scenario file of `footprint serve` to a script."""

import re

from ...formats.endpoint_scenario import EndpointScenario, EndpointStep
from .calling import WantedCall
from .model import Answer
from .steps import ScriptStep, StepwiseScript

_WORD = re.compile(r"\S+\s*|\s+")


def script_of(scenario: EndpointScenario) -> StepwiseScript:
    return StepwiseScript(*map(_script_step, scenario.steps))


def _script_step(step: EndpointStep) -> ScriptStep:
    calls = [WantedCall(call.tool, call.arguments, call.server) for call in step.calls]
    if step.tool:
        calls.append(WantedCall(step.tool, step.arguments, step.server))
    answer = Answer(
        text=_WORD.findall(step.text) if step.pace else step.text,
        reasoning=step.reasoning,
        status=step.status,
        delay=step.delay,
        pace=step.pace,
        end=step.end,
        input_tokens=step.input_tokens,
    )
    return ScriptStep(calls, answer)
