"""The life of each flow in the addon: screened on its way in, then sealed, tagged and saved when it ends."""

import json
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.connection import ConnectionState

from .. import dialects
from ..formats import tags
from ..wire import flows, mitmproxy_internals
from ..wire.credentials import Credential
from ..wire.exchange import Exchange
from .config import ProxyConfig
from .guard import GuardedFlow, LogFilter
from .labels import Labeller
from .open_flow import OpenFlow
from .outbox import Deliver, FinishedFlow, Outbox
from .routing import is_loopback
from .sockets import SocketExchange, SocketSplitter

_STRAYS_KEPT = 16  # on a socket that has shown no model request yet

_REFUSAL = json.dumps(
    {"error": {"type": "footprint_blocked", "message": "The request carries a credential and footprint_auth is block."}}
)


class FlowObserver:
    """Follows the open flows for the hooks, and hands each to `on_finish` when it ends."""

    def __init__(self, log_filter: LogFilter, config: ProxyConfig | None) -> None:
        self._log_filter = log_filter
        self._config = config or ProxyConfig(capture="")
        self._labeller = Labeller()
        self._open_flows: dict[str, OpenFlow] = {}
        self._outbox = Outbox(self._labeller)
        self.on_finish: Deliver = lambda flow, is_model: None

    @property
    def busy(self) -> bool:
        return any(open_flow.splitter is None or open_flow.splitter.open for open_flow in self._open_flows.values())

    def get(self, flow: http.HTTPFlow) -> OpenFlow | None:
        return self._open_flows.get(flow.id)

    def leaves_out(self, flow: http.HTTPFlow) -> bool:
        """Whether it is plain by now that this flow will not be saved, so that a download need not be kept."""
        return self._config.model_only and flow.request.method in ("GET", "HEAD")

    def notice(self, flow: GuardedFlow, message: http.Request | http.Response) -> list[Credential]:
        found = flow.learn(message)
        self._log_filter.remember(flow.secrets)
        return found

    def begin(self, flow: GuardedFlow) -> None:
        mode = ctx.options.footprint_auth
        if mode == "allow" and self._config.flag_loopback and is_loopback(flow.request.host):
            mode = "flag"
        self._open_flows[flow.id] = OpenFlow(flow, mode, set(self.notice(flow, flow.request)))

    def screen(self, open_flow: OpenFlow) -> None:
        flow = open_flow.flow
        open_flow.credentials.update(self.notice(flow, flow.request))
        if open_flow.auth_mode == "block" and open_flow.has_real_credential:
            open_flow.blocked = True
            flow.response = http.Response.make(403, _REFUSAL, {"content-type": "application/json"})

    def upgrade(self, open_flow: OpenFlow) -> None:
        open_flow.splitter = SocketSplitter(open_flow.flow.request.path)
        open_flow.flow.metadata[tags.METADATA_KEY] = open_flow.tag()

    def parse_ahead(self, flow_id: str) -> None:
        # By path only: a request at any other path may be known by its reply.
        if (open_flow := self._open_flows.get(flow_id)) and dialects.by_path(open_flow.flow.request.path):
            open_flow.request_seal = open_flow.seal_request()  # now, so that the end of the reply need not wait for it
            open_flow.parse_job = self._labeller.read(_exchange(open_flow.flow))
            open_flow.parse_job.start()

    async def relay(self, open_flow: OpenFlow) -> None:
        """Saves each exchange on a WebSocket as it ends. mitmproxy alone would hold them until the socket closes."""
        splitter, websocket = open_flow.splitter, open_flow.flow.websocket
        assert splitter and websocket
        ended = splitter.add(websocket.messages[-1], open_flow.message_received)
        if splitter.seen_any or self._config.model_only:
            del websocket.messages[:-1]  # later addons still read the last one
        if self._config.model_only and not splitter.seen_any:
            del splitter.strays[:-_STRAYS_KEPT]
        if ended:
            await self._outbox.send(
                [self._end_socket_exchange(open_flow, on_socket, stopped=False) for on_socket in ended]
            )

    async def finish(self, open_flow: OpenFlow) -> None:
        """The end of the reply waits for this, so a stream that the client has seen end is already on disk."""
        await self._outbox.send(self._end(open_flow, stopped=False))

    def stop(self) -> None:
        open_flows = list(self._open_flows.values())
        self._outbox.send_now([ended for open_flow in open_flows for ended in self._end(open_flow, stopped=True)])

    def _end(self, open_flow: OpenFlow, *, stopped: bool) -> list[FinishedFlow]:
        flow, splitter = open_flow.flow, open_flow.splitter
        del self._open_flows[flow.id]
        if splitter is None:
            seals = {
                "request": open_flow.request_seal or open_flow.seal_request(),
                "response": open_flow.seal_response(),
            }
            flow.metadata[tags.METADATA_KEY] = self._tag(open_flow, stopped, _client_left(flow)) | seals
            exchange = _exchange(flow)
            return [FinishedFlow(flow, exchange, open_flow.parse_job or self._labeller.read(exchange), self.on_finish)]
        assert flow.websocket
        flow.websocket.messages = splitter.strays
        if not splitter.seen_any:
            self.on_finish(flow, False)
        return [self._end_socket_exchange(open_flow, on_socket, stopped=stopped) for on_socket in splitter.open]

    def _end_socket_exchange(self, open_flow: OpenFlow, on_socket: SocketExchange, *, stopped: bool) -> FinishedFlow:
        flow = open_flow.flow.copy()
        assert flow.websocket
        flow.websocket.messages = on_socket.messages
        client_left = on_socket.abandoned or flow.websocket.closed_by_client is True
        flow.metadata[tags.METADATA_KEY] = self._tag(open_flow, stopped, client_left) | on_socket.seals()
        exchange = _exchange(flow)
        return FinishedFlow(flow, exchange, self._labeller.read(exchange), self._deliver_socket_exchange)

    def _deliver_socket_exchange(self, flow: http.HTTPFlow, is_model: bool) -> None:
        mitmproxy_internals.save_now(ctx.master, flow)
        self.on_finish(flow, is_model)

    def _tag(self, open_flow: OpenFlow, stopped: bool, client_left: bool) -> dict[str, Any]:
        return open_flow.tag() | {"stopped": stopped, "client_left": client_left, "recording": self._config.recording}


def _exchange(flow: GuardedFlow) -> Exchange:
    # An exchange whose request another addon dropped gives none, and a blank one is no model request.
    return next(flows.exchanges(flow.exchange_state()), None) or Exchange(flow.id, "GET", "", "", {}, None)


def _client_left(flow: http.HTTPFlow) -> bool:
    if flow.error is None:
        return False
    return mitmproxy_internals.is_cancel(flow.error.msg) or not flow.client_conn.state & ConnectionState.CAN_READ
