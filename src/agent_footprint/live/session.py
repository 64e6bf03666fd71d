"""The life of each flow in the addon: screened on its way in, then sealed, tagged and saved when it ends."""

import json
import logging
import uuid
from collections.abc import Callable
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.connection import ConnectionState

from ..wire import dialects, tags
from ..wire.credentials import Credential
from .guard import GuardedFlow, Secrets
from .labels import Labeller
from .passage import Passage
from .routing import is_loopback
from .settings import Settings
from .turns import Turn, Turns

logger = logging.getLogger(__name__)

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
        # Called with each flow that has ended, and whether it was a model request.
        self.on_finish: Callable[[http.HTTPFlow, bool], None] = lambda flow, is_model: None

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

    def relay(self, passage: Passage) -> None:
        """Saves each WebSocket turn as it ends. mitmproxy alone would hold them all until the socket closes."""
        turns, websocket = passage.turns, passage.flow.websocket
        assert turns and websocket
        for turn in turns.add(websocket.messages[-1], passage.message_received):
            self._finish_turn(passage, turn)
        if turns.seen_any or self._settings.model_only:
            del websocket.messages[:-1]  # later addons still read the last one
        if self._settings.model_only and not turns.seen_any:
            del turns.strays[:-_STRAYS_KEPT]

    def finish(self, passage: Passage, *, stopped: bool = False) -> None:
        flow, turns = passage.flow, passage.turns
        del self._passages[flow.id]
        if turns is None:
            seals = {"request": passage.seal_request(), "response": passage.seal_response()}
            self._tag(flow, passage, seals | {"stopped": stopped, "client_left": _client_left(flow)})
            return
        assert flow.websocket
        for turn in turns.open:
            self._finish_turn(passage, turn, stopped=stopped)
        flow.websocket.messages = turns.strays
        if turns.strays or not turns.seen_any:
            self.on_finish(flow, turns.seen_any)

    def stop(self) -> None:
        for passage in list(self._passages.values()):
            self.finish(passage, stopped=True)

    def _finish_turn(self, passage: Passage, turn: Turn, *, stopped: bool = False) -> None:
        state = passage.flow.get_state()
        state["id"] = str(uuid.uuid4())
        flow = http.HTTPFlow.from_state(state)
        assert isinstance(flow, http.HTTPFlow) and flow.websocket
        flow.websocket.messages = turn.messages
        left = turn.abandoned or flow.websocket.closed_by_client is True
        self._tag(flow, passage, turn.seals() | {"stopped": stopped, "client_left": left})
        for name in ("save", "savehar"):
            ctx.master.addons.get(name).websocket_end(flow)
        if view := ctx.master.addons.get("view"):
            view.add([flow])

    def _tag(self, flow: http.HTTPFlow, passage: Passage, facts: dict[str, Any]) -> None:
        tag = flow.metadata[tags.METADATA_KEY] = passage.tag() | facts | {"recording": self._settings.recording}
        try:
            is_model = self._labeller.label(flow, tag)
        except Exception:
            logger.exception("footprint could not label an exchange. It is saved all the same.")
            is_model = flow.websocket is not None or dialects.by_path(flow.request.path) is not None
        self.on_finish(flow, is_model)


def _client_left(flow: http.HTTPFlow) -> bool:
    if flow.error is None:
        return False
    # mitmproxy words an HTTP/2 reset alike for both sides, but only a client cancels.
    return "(CANCEL)" in flow.error.msg or not flow.client_conn.state & ConnectionState.CAN_READ
