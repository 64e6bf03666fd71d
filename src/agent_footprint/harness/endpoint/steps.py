"""A script made of steps, which each conversation gets from the start."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .calling import WantedCall, resolve, searches
from .director import fitting_answer
from .model import Answer, IncomingRequest


@dataclass(slots=True, frozen=True)
class ScriptStep:
    """An answer, with calls that are resolved against the request when the step is played."""

    calls: Sequence[WantedCall] = ()
    answer: Answer = field(default_factory=Answer)


class StepwiseScript:
    """Deferred tools cost a search before the step that needs them. After the last step comes a short text."""

    def __init__(self, *steps: ScriptStep | Answer | WantedCall | str) -> None:
        self._steps = [_as_step(step) for step in steps]
        self._played = Counter[int]()
        self._searched: set[tuple[int, int]] = set()

    def __call__(self, incoming: IncomingRequest) -> Answer:
        position = self._played[incoming.conversation]
        if position >= len(self._steps):
            return fitting_answer(incoming)
        step = self._steps[position]
        place = incoming.conversation, position
        if place not in self._searched and (search_calls := searches(incoming, step.calls)):
            self._searched.add(place)
            return Answer(calls=search_calls)
        self._played[incoming.conversation] += 1
        return replace(step.answer, calls=[*step.answer.calls, *(resolve(incoming, call) for call in step.calls)])


def _as_step(step: ScriptStep | Answer | WantedCall | str) -> ScriptStep:
    if isinstance(step, WantedCall):
        return ScriptStep([step])
    if isinstance(step, Answer):
        return ScriptStep(answer=step)
    if isinstance(step, str):
        return ScriptStep(answer=Answer(step))
    return step
