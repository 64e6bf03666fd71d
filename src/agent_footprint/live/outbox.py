"""Exchanges that have ended, on their way to being labelled and saved."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mitmproxy import http

from ..escaping import printable
from ..formats import tags
from ..wire.exchange import Exchange
from .labels import Label, Labeller
from .parse_job import ParseJob, let_streams_pass

# Takes a finished flow, and whether it was a model request.
Deliver = Callable[[http.HTTPFlow, bool], None]

logger = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class FinishedFlow:
    """A flow that has ended, with the parsing of its request and the function that saves it."""

    flow: http.HTTPFlow
    exchange: Exchange
    parse_job: ParseJob
    deliver: Deliver
    is_model: bool | None = None  # None until it is labelled


class Outbox:
    """Holds finished flows until their requests are parsed."""

    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self._waiting: list[FinishedFlow] = []

    async def send(self, finished: list[FinishedFlow]) -> None:
        """Labels and delivers each one. Other flows go on while a request is still being parsed."""
        self._waiting += finished
        for one in finished:
            await one.parse_job.wait()
            self._label(one)
            await let_streams_pass()  # saving is the longest step, and nothing of ours should add to it
            if one in self._waiting:
                self._waiting.remove(one)
                one.deliver(one.flow, bool(one.is_model))

    def send_now(self, finished: list[FinishedFlow]) -> None:
        """For a proxy that is stopping, and will not come back to those that wait."""
        finished, self._waiting = self._waiting + finished, []
        for one in finished:
            self._label(one)
            one.deliver(one.flow, bool(one.is_model))

    def _label(self, finished: FinishedFlow) -> None:
        if finished.is_model is not None:
            return
        try:
            if request := finished.parse_job.result():
                _attach(finished.flow, self._labeller.label(finished.exchange, request))
            finished.is_model = request is not None
        except Exception:
            logger.exception("footprint could not label an exchange. It is saved all the same.")
            finished.is_model = True


def _attach(flow: http.HTTPFlow, label: Label) -> None:
    tag = flow.metadata[tags.METADATA_KEY]
    tag.update(label.fields)
    faults = _faults(tag)
    headline = "; ".join([label.headline, *faults])
    earlier = [flow.comment] if flow.comment else []
    flow.comment = "\n".join([*earlier, headline, *label.lines])
    logger.log(logging.WARNING if faults else logging.INFO, "footprint: %s", headline)


def _faults(tag: dict[str, Any]) -> list[str]:
    faults = []
    if rewrite := tags.rewrite(tag):
        faults.append(rewrite)
    if tags.is_unexpected(tag["authorization_present"], tag["made_up_key"], tag["auth_mode"]):
        action = "blocked" if tag["blocked"] else "forwarded"
        faults.append(f"credential {action} ({printable(', '.join(tag['carriers']))})")
    return faults
