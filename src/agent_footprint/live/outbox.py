"""Exchanges that have ended, on their way to being labelled and saved."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mitmproxy import http

from ..escaping import printable
from ..wire import dialects, tags
from ..wire.exchange import Exchange
from ..wire.model import Request
from .labels import Label, Labeller

# Takes a finished flow, and whether it was a model request.
Deliver = Callable[[http.HTTPFlow, bool], None]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class Ended:
    flow: http.HTTPFlow
    exchange: Exchange
    read: Future[Request | None]
    deliver: Deliver


class Outbox:
    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self._waiting: list[Ended] = []

    async def send(self, ended: list[Ended]) -> None:
        """Labels and delivers each one. Other flows go on while a request is still being read."""
        self._waiting += ended
        for one in ended:
            if not one.read.done():
                with suppress(Exception):  # `_deliver` reports it
                    await asyncio.wrap_future(one.read)
            if one in self._waiting:
                self._waiting.remove(one)
                self._deliver(one)

    def send_now(self, ended: list[Ended]) -> None:
        """For a proxy that is stopping, and will not come back to those that wait."""
        ended, self._waiting = self._waiting + ended, []
        for one in ended:
            self._deliver(one)

    def _deliver(self, ended: Ended) -> None:
        try:
            if request := ended.read.result():
                _attach(ended.flow, self._labeller.label(ended.exchange, request))
            is_model = request is not None
        except Exception:
            logger.exception("footprint could not label an exchange. It is saved all the same.")
            is_model = ended.flow.websocket is not None or dialects.by_path(ended.exchange.path) is not None
        ended.deliver(ended.flow, is_model)


def _attach(flow: http.HTTPFlow, label: Label) -> None:
    tag = flow.metadata[tags.METADATA_KEY]
    tag.update(label.fields)
    faults = _faults(tag)
    headline = "; ".join([label.headline, *faults])
    flow.comment = "\n".join(filter(None, [flow.comment, headline, *label.lines]))
    logger.log(logging.WARNING if faults else logging.INFO, "footprint: %s", headline)


def _faults(tag: dict[str, Any]) -> list[str]:
    faults = list(filter(None, [tags.rewrite(tag)]))
    if tag["authorization_present"] and not tag["made_up_key"] and tag["auth_mode"] != "allow":
        action = "blocked" if tag["blocked"] else "forwarded"
        faults.append(f"credential {action} ({printable(', '.join(tag['carriers']))})")
    return faults
