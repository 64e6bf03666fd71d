"""Grok's command-line agent."""

from collections.abc import Mapping

from ..loose import as_name
from ..model import Json, Request
from .base import Client


class Grok(Client):
    name = "grok"
    instruction_prefixes = ("<system-reminder>", "<user_info>")

    def recognises(self, headers: Mapping[str, str], settings: Json) -> bool:
        return "x-grok-client-version" in headers

    def identify(self, request: Request, headers: Mapping[str, str]) -> None:
        request.thread = as_name(headers.get("x-grok-conv-id"))
        if "x-grok-turn-idx" not in headers:
            request.kind = "side"
