"""The life of each flow in the addon: screened on its way in, then sealed, tagged and saved when it ends."""

import json
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.connection import ConnectionState

from .. import dialects
from ..formats import tags
from ..wire import flows
from ..wire.credentials import Credential
from ..wire.exchange import Exchange
from .guard import GuardedFlow, Secrets
from .labels import Labeller
from .outbox import Deliver, Ended, Outbox
from .passage import Passage
from .routing import is_loopback
from .settings import Settings
from .turns import Turn, Turns

_STRAYS_KEPT = 16  # on a socket that has shown no model request yet

_REFUSAL = json.dumps(
    {"error": {"type": "footprint_blocked", "message": "The request carries a credential and footprint_auth is block."}}
)


class Session:
    def __init__(self, secrets: Secrets, settings: Settings | None) -> None:
        self._secrets = secrets
        self._settings = settings or Settings(capture="")
        self._labeller = Labeller()
        self._passages: dict[str, Passage] = {}
        self._outbox = Outbox(self._labeller)
        self.on_finish: Deliver = lambda flow, is_model: None

    @property
    def busy(self) -> bool:
        return any(passage.turns is None or passage.turns.open for passage in self._passages.values())

    def get(self, flow: http.HTTPFlow) -> Passage | None:
        return self._passages.get(flow.id)

    def leaves_out(self, flow: http.HTTPFlow) -> bool:
        """Whether it is plain by now that this flow will not be saved, so that a download need not be kept."""
        return self._settings.model_only and flow.request.method in ("GET", "HEAD")

    def notice(self, flow: GuardedFlow, message: http.Request | http.Response) -> list[Credential]:
        found = flow.learn(message)
        self._secrets.remember(flow.secrets)
        return found

    def begin(self, flow: GuardedFlow) -> None:
        mode = ctx.options.footprint_auth
        if mode == "allow" and self._settings.flag_loopback and is_loopback(flow.request.host):
            mode = "flag"
        self._passages[flow.id] = Passage(flow, mode, set(self.notice(flow, flow.request)))

    def screen(self, passage: Passage) -> None:
        flow = passage.flow
        passage.credentials.update(self.notice(flow, flow.request))
        if passage.auth_mode == "block" and passage.has_real_credential:
            passage.blocked = True
            flow.response = http.Response.make(403, _REFUSAL, {"content-type": "application/json"})

    def upgrade(self, passage: Passage) -> None:
        passage.turns = Turns(passage.flow.request.path)
        passage.flow.metadata[tags.METADATA_KEY] = passage.tag()

    def read_ahead(self, flow_id: str) -> None:
        # By path only: a request at any other path may be known by its reply.
        if (passage := self._passages.get(flow_id)) and dialects.by_path(passage.flow.request.path):
            passage.request_seal = passage.seal_request()  # now, so that the end of the reply need not wait for it
            passage.read = self._labeller.read(_exchange(passage.flow))
            passage.read.start()

    async def relay(self, passage: Passage) -> None:
        """Saves each WebSocket turn as it ends. mitmproxy alone would hold them all until the socket closes."""
        turns, websocket = passage.turns, passage.flow.websocket
        assert turns and websocket
        ended = turns.add(websocket.messages[-1], passage.message_received)
        if turns.seen_any or self._settings.model_only:
            del websocket.messages[:-1]  # later addons still read the last one
        if self._settings.model_only and not turns.seen_any:
            del turns.strays[:-_STRAYS_KEPT]
        if ended:
            await self._outbox.send([self._end_turn(passage, turn, stopped=False) for turn in ended])

    async def finish(self, passage: Passage) -> None:
        """The end of the reply waits for this, so a stream that the client has seen end is already on disk."""
        await self._outbox.send(self._end(passage, stopped=False))

    def stop(self) -> None:
        passages = list(self._passages.values())
        self._outbox.send_now([ended for passage in passages for ended in self._end(passage, stopped=True)])

    def _end(self, passage: Passage, *, stopped: bool) -> list[Ended]:
        flow, turns = passage.flow, passage.turns
        del self._passages[flow.id]
        if turns is None:
            seals = {"request": passage.request_seal or passage.seal_request(), "response": passage.seal_response()}
            flow.metadata[tags.METADATA_KEY] = self._tag(passage, stopped, _client_left(flow)) | seals
            exchange = _exchange(flow)
            return [Ended(flow, exchange, passage.read or self._labeller.read(exchange), self.on_finish)]
        assert flow.websocket
        flow.websocket.messages = turns.strays
        if not turns.seen_any:
            self.on_finish(flow, False)
        return [self._end_turn(passage, turn, stopped=stopped) for turn in turns.open]

    def _end_turn(self, passage: Passage, turn: Turn, *, stopped: bool) -> Ended:
        flow = passage.flow.copy()
        assert flow.websocket
        flow.websocket.messages = turn.messages
        client_left = turn.abandoned or flow.websocket.closed_by_client is True
        flow.metadata[tags.METADATA_KEY] = self._tag(passage, stopped, client_left) | turn.seals()
        exchange = _exchange(flow)
        return Ended(flow, exchange, self._labeller.read(exchange), self._deliver_turn)

    def _deliver_turn(self, flow: http.HTTPFlow, is_model: bool) -> None:
        for name in ("save", "savehar"):
            ctx.master.addons.get(name).websocket_end(flow)
        if view := ctx.master.addons.get("view"):
            view.add([flow])
        self.on_finish(flow, is_model)

    def _tag(self, passage: Passage, stopped: bool, client_left: bool) -> dict[str, Any]:
        return passage.tag() | {"stopped": stopped, "client_left": client_left, "recording": self._settings.recording}


def _exchange(flow: GuardedFlow) -> Exchange:
    # A turn whose request another addon dropped gives none, and a blank one is no model request.
    return next(flows.exchanges(flow.exchange_state()), None) or Exchange(flow.id, "GET", "", "", {}, None)


def _client_left(flow: http.HTTPFlow) -> bool:
    if flow.error is None:
        return False
    # mitmproxy words an HTTP/2 reset alike for both sides, but only a client cancels.
    return "(CANCEL)" in flow.error.msg or not flow.client_conn.state & ConnectionState.CAN_READ
