"""Grok's command-line agent."""

from collections.abc import Mapping

from ...model import Request
from ...wire.values import Json, as_name
from ..base.habits import Habits


class GrokHabits(Habits):
    """What Grok does on the wire."""

    name = "grok"
    instruction_prefixes = ("<system-reminder>", "<user_info>")

    def recognises(self, headers: Mapping[str, str], settings: Json) -> bool:
        return "x-grok-client-version" in headers

    def identify(self, request: Request, settings: Json, headers: Mapping[str, str]) -> None:
        request.thread = as_name(headers.get("x-grok-conv-id"))
        if "x-grok-turn-idx" not in headers:
            request.kind = "side"
