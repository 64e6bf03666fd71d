"""A script made of steps, which each conversation gets from the start."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .calling import Wanted, resolve, searches
from .director import fitting_answer
from .model import Answer, Asked


@dataclass(slots=True, frozen=True)
class Step:
    """An answer, with calls that are resolved against the request when the step is played."""

    calls: Sequence[Wanted] = ()
    answer: Answer = field(default_factory=Answer)


class Steps:
    """Deferred tools cost a search before the step that needs them. After the last step comes a short text."""

    def __init__(self, *steps: Step | Answer | Wanted | str) -> None:
        self._steps = [_as_step(step) for step in steps]
        self._played = Counter[int]()
        self._searched: set[tuple[int, int]] = set()

    def __call__(self, asked: Asked) -> Answer:
        position = self._played[asked.conversation]
        if position >= len(self._steps):
            return fitting_answer(asked)
        step = self._steps[position]
        if (asked.conversation, position) not in self._searched and searches(asked, step.calls):
            self._searched.add((asked.conversation, position))
            return Answer(calls=searches(asked, step.calls))
        self._played[asked.conversation] += 1
        return replace(step.answer, calls=[*step.answer.calls, *(resolve(asked, call) for call in step.calls)])


def _as_step(step: Step | Answer | Wanted | str) -> Step:
    if isinstance(step, Wanted):
        return Step([step])
    return step if isinstance(step, Step) else Step(answer=Answer(step) if isinstance(step, str) else step)
