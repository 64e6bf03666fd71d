"""Exchanges that have ended, on their way to being labelled and saved."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mitmproxy import http

from .. import dialects
from ..escaping import printable
from ..formats import tags
from ..wire.exchange import Exchange
from .labels import Label, Labeller
from .reading import Reading, let_streams_pass

# Takes a finished flow, and whether it was a model request.
Deliver = Callable[[http.HTTPFlow, bool], None]

logger = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Ended:
    flow: http.HTTPFlow
    exchange: Exchange
    read: Reading
    deliver: Deliver
    is_model: bool | None = None  # None until it is labelled


class Outbox:
    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self._waiting: list[Ended] = []

    async def send(self, ended: list[Ended]) -> None:
        """Labels and delivers each one. Other flows go on while a request is still being read."""
        self._waiting += ended
        for one in ended:
            await one.read.wait()
            self._label(one)
            await let_streams_pass()  # saving is the longest step, and nothing of ours should add to it
            if one in self._waiting:
                self._waiting.remove(one)
                one.deliver(one.flow, bool(one.is_model))

    def send_now(self, ended: list[Ended]) -> None:
        """For a proxy that is stopping, and will not come back to those that wait."""
        ended, self._waiting = self._waiting + ended, []
        for one in ended:
            self._label(one)
            one.deliver(one.flow, bool(one.is_model))

    def _label(self, ended: Ended) -> None:
        if ended.is_model is not None:
            return
        try:
            if request := ended.read.result():
                _attach(ended.flow, self._labeller.label(ended.exchange, request))
            ended.is_model = request is not None
        except Exception:
            logger.exception("footprint could not label an exchange. It is saved all the same.")
            ended.is_model = ended.flow.websocket is not None or dialects.by_path(ended.exchange.path) is not None


def _attach(flow: http.HTTPFlow, label: Label) -> None:
    tag = flow.metadata[tags.METADATA_KEY]
    tag.update(label.fields)
    faults = _faults(tag)
    headline = "; ".join([label.headline, *faults])
    flow.comment = "\n".join(filter(None, [flow.comment, headline, *label.lines]))
    logger.log(logging.WARNING if faults else logging.INFO, "footprint: %s", headline)


def _faults(tag: dict[str, Any]) -> list[str]:
    faults = list(filter(None, [tags.rewrite(tag)]))
    if tags.is_unexpected(tag["authorization_present"], tag["made_up_key"], tag["auth_mode"]):
        action = "blocked" if tag["blocked"] else "forwarded"
        faults.append(f"credential {action} ({printable(', '.join(tag['carriers']))})")
    return faults
